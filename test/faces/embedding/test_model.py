import json
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest

from hfr_node.embedding.backbone import Backbone, Embedder, unit
from hfr_node.embedding.caim import with_adapter
from hfr_node.embedding.model import FaceModel
from hfr_node.imaging.alignment import align
from hfr_node.networks.pretrained import SFACE, MissingPretrainedError
from support.face_scenes import FIXTURES, untrained_model
from support.faces import needs_models
from vedette_core.errors import VedetteError
from vedette_core.models.engine import Engine
from vedette_tools.demo.portrait import LANDMARKS, portrait, portrait_path

FACE = align(portrait(), LANDMARKS)


@needs_models
def test_folding_keeps_the_published_networks_output():
    import onnx

    published = onnx.load(SFACE.path())
    del published.graph.input[1:]
    [expected] = Engine(published.SerializeToString()).run(cv2.dnn.blobFromImage(FACE, swapRB=True))
    assert Embedder(Backbone().graph()).embed(FACE) @ unit(expected[0]) > 0.999


@needs_models
def test_gate_0_is_the_untouched_backbone(tmp_path):
    untrained_model(0.2).save(tmp_path)
    model, graph = FaceModel.load(tmp_path), Backbone().graph()
    assert with_adapter(graph, [], {}).to_bytes() == graph.to_bytes()
    adapted = model.embedder("thermal", graph).embed(FACE)
    untouched = Embedder(Backbone().graph()).embed(FACE)
    assert np.array_equal(model.embedder("visible", graph).embed(FACE), untouched)
    assert adapted @ untouched < 0.99


def test_only_calibrated_modalities_can_name():
    assert FaceModel().calibration("visible")
    assert FaceModel().calibration("thermal") is None
    assert FaceModel(Backbone("mine", "0" * 64, "signed", b"graph")).calibration("visible") is None


def test_the_first_format_still_opens():
    model = FaceModel.load(FIXTURES / "model_format_1")
    assert model.backbone == Backbone()
    assert model.calibration("thermal").people == 50
    assert model.arrays["thermal"]["0.first.weight"].shape == (2, 64, 3, 3)


@needs_models
def test_the_first_format_still_runs():
    model, graph = FaceModel.load(FIXTURES / "model_format_1"), Backbone().graph()
    similarity = model.embedder("thermal", graph).embed(FACE) @ Embedder(graph).embed(FACE)
    assert similarity == pytest.approx(0.885, abs=0.01)


def test_damaged_and_newer_models_are_refused_by_name(tmp_path):
    folder = shutil.copytree(FIXTURES / "model_format_1", tmp_path / "faces")
    [arrays] = folder.glob("*.npz")
    arrays.write_bytes(arrays.read_bytes()[:-9])
    with pytest.raises(VedetteError, match=f"{arrays.name} is damaged"):
        FaceModel.load(folder)
    manifest = folder / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 2}))
    with pytest.raises(VedetteError, match=r"manifest\.json has format 2"):
        FaceModel.load(folder)


def test_pretrained_files_are_checked(tmp_path, monkeypatch):
    monkeypatch.setenv("VEDETTE_MODELS", str(tmp_path))
    with pytest.raises(MissingPretrainedError, match=r"does not exist.*set VEDETTE_MODELS"):
        SFACE.path()
    (tmp_path / SFACE.file).write_bytes(b"something else")
    with pytest.raises(MissingPretrainedError, match="not the published file"):
        SFACE.path()


def test_the_hub_is_asked_once_and_a_failure_says_what_to_do(tmp_path, monkeypatch):
    import hashlib
    from dataclasses import replace

    import huggingface_hub

    def unreachable(*_, **__):
        raise ConnectionError

    monkeypatch.delenv("VEDETTE_MODELS", raising=False)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", unreachable)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    with pytest.raises(MissingPretrainedError, match=r"could not be downloaded.*VEDETTE_MODELS"):
        SFACE.path()
    (cached := tmp_path / "cached.onnx").write_bytes(b"graph")
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: str(cached))
    assert replace(SFACE, sha256=hashlib.sha256(b"graph").hexdigest()).path() == cached


def test_a_backbone_must_be_a_graph(tmp_path):
    (path := tmp_path / "weights.pth").write_bytes(b"PK\x03\x04 not onnx")
    with pytest.raises(VedetteError, match=r"weights\.pth is not an ONNX graph"):
        Backbone.from_file(path)


@needs_models
def test_enrolling_opens_no_connection_and_needs_no_torch(tmp_path):
    code = f"""
import os, pathlib, sys
def guard(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto", "os.fork"):
        print(event, arguments, flush=True)
        os._exit(3)
sys.addaudithook(guard)
from hfr_node.identity import enrolment
from hfr_node.identity import gallery
from hfr_node.embedding import model
store = gallery.Gallery(pathlib.Path({str(tmp_path / "gallery.db")!r}))
enrolment.enrol("Grace", [pathlib.Path({str(portrait_path())!r})], store, model.FaceModel())
print(store.people(), [n for n in sys.modules if n == "torch" or "telemetry" in n])
"""
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert ended.stdout == "{'Grace': 1} []\n", ended.stderr
