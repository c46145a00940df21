"""The check that comes before bfloat16 is used. Rounded weights play the reduced precision here."""

import subprocess
import sys

import numpy as np
import pytest

from hfr_node.detection import yunet
from hfr_node.embedding import backbone
from hfr_node.networks.graphs import read_graph
from support.faces import needs_models, save
from vedette_core.models.engine import Engine
from vedette_tools.demo.portrait import portrait

pytestmark = needs_models

BFLOAT16_BITS = 8
WITHOUT_MATPLOTLIB = """
import pathlib, sys
def hide(event, arguments):
    if event == "open" and "/matplotlib" in str(arguments[0]):
        raise FileNotFoundError(arguments[0])
sys.addaudithook(hide)
sys.modules["matplotlib"] = None
from hfr_node.embedding import model
from hfr_node.identity import enrolment, gallery, recogniser
from hfr_node.streaming import feed, snapshot, stream
photograph = pathlib.Path(sys.argv[1])
people = gallery.Gallery(photograph.with_name("gallery.db"))
enrolment.enrol("Grace", [photograph], people, model.FaceModel())
recogniser.Recogniser(model.FaceModel(), people, ["visible", "thermal"])
print(people.people())
"""


def check_of(module, build, monkeypatch):
    """The graph, the probe and the test of agreement that `build` hands to the engine."""
    handed = []
    with monkeypatch.context() as patch:
        patch.setattr(module, "convolution_engine", lambda *check, **_: handed.extend(check))
        build()
    return handed


def rounded(content, bits):
    graph = read_graph(content)
    for name, weights in graph.constants.items():
        if weights.ndim == 4:
            fraction, exponent = np.frexp(weights)
            graph.constants[name] = np.ldexp(np.round(fraction * 2**bits), exponent - bits)
    return graph.to_bytes()


def test_the_detector_finds_a_face_in_its_probe(monkeypatch):
    _, probe, _ = check_of(yunet, yunet.YuNet, monkeypatch)
    assert len(yunet.YuNet().find(probe[0].astype(np.uint8), min_score=0.85)) == 1


@pytest.mark.parametrize(
    ("module", "build", "too_few_bits"),
    [
        (yunet, yunet.YuNet, 3),
        (backbone, lambda: backbone.Embedder(backbone.Backbone().graph()), 4),
    ],
    ids=["detector", "backbone"],
)
def test_fine_rounding_passes_and_coarse_rounding_does_not(
    module, build, too_few_bits, monkeypatch
):
    graph, probe, agree = check_of(module, build, monkeypatch)
    exact = Engine(graph).run(probe)
    assert agree(Engine(rounded(graph, BFLOAT16_BITS)).run(probe), exact)
    assert not agree(Engine(rounded(graph, too_few_bits)).run(probe), exact)


def test_faces_need_neither_matplotlib_nor_its_files(tmp_path):
    photograph = save(tmp_path / "grace.png", portrait())
    command = [sys.executable, "-c", WITHOUT_MATPLOTLIB, photograph]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert ended.stdout == "{'Grace': 1}\n", ended.stderr
