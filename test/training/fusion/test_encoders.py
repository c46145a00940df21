"""The default encoder, and a user's own."""

import cv2
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from sklearn.datasets import load_sample_images

from fusion_node.front_ends.layout import Layout
from support.faces import needs_models
from vedette_core.config.rig import load_rig
from vedette_core.errors import VedetteError
from vedette_training.fusion.encoders.choice import front_ends_for
from vedette_training.fusion.encoders.mobilenet import MOBILENET, _read_safetensors

LAYOUT = Layout(kind="series", shape=(1, 4), samples=4, source=(1,), encodings=1)


def front_end(folder, encoder, layout=LAYOUT):
    rig = folder / "rig.yaml"
    rig.write_text(f"sensors: {{a: {{topic: a, type: a/B, rate: 4, encoder: {encoder}}}}}")
    front_ends, warnings = front_ends_for(load_rig(rig), {"a": layout})
    return front_ends["a"], warnings


def write_graph(path, shape, operator="GlobalAveragePool", kind=TensorProto.FLOAT):
    ends = [[helper.make_tensor_value_info(name, kind, size)] for name, size in shape.items()]
    graph = helper.make_graph([helper.make_node(operator, ["x"], ["y"])], "g", *ends)
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)


@needs_models
def test_the_default_encoder_is_the_published_network(tmp_path):
    """With the published classifier put back, it takes a Chinese palace for a grand building."""
    encoder = front_end(tmp_path, "auto")[0].encoder
    photograph = cv2.resize(load_sample_images().images[0], (224, 224), interpolation=3)
    weights = _read_safetensors(MOBILENET.path().read_bytes())
    head = weights["conv_head.weight"][:, :, 0, 0] @ encoder(photograph[None] / 255)[0][-576:]
    head += weights["conv_head.bias"]
    logits = weights["classifier.weight"] @ (head * np.clip(head / 6 + 0.5, 0, 1))
    castle, palace, stupa = 483, 698, 832
    assert set(np.argsort(logits + weights["classifier.bias"])[-3:]) == {castle, palace, stupa}
    assert encoder(np.zeros((2, 5, 70, 3))).shape == (2, encoder.features)


def test_without_the_pretrained_file_training_goes_on(tmp_path, monkeypatch):
    monkeypatch.setenv("VEDETTE_MODELS", str(tmp_path))
    plain, (warning,) = front_end(tmp_path, "auto")
    assert (plain.encoder, plain.layout) == (None, LAYOUT)
    assert "goes on without" in warning
    assert "set VEDETTE_MODELS" in warning
    assert front_end(tmp_path, "None") == (plain, [])


@pytest.mark.parametrize("operator", ["GlobalAveragePool", "Identity"])
@pytest.mark.parametrize("shape", [["n", 3, "h", "w"], [1, 3, 8, 6]], ids=["open", "fixed"])
def test_a_users_encoder_lies_beside_the_rig(tmp_path, shape, operator):
    write_graph(tmp_path / "my net.onnx", {"x": shape, "y": None}, operator)
    own = front_end(tmp_path, "my net.onnx")[0]
    (tmp_path / "my net.onnx").unlink()
    colours = np.random.default_rng(0).random((4, 1, 1, 3), "f4")
    assert own.encoder(np.tile(colours, (1, 5, 9, 1))) == pytest.approx(colours[:, 0, 0], abs=1e-5)
    assert own.layout.features == 3


@pytest.mark.parametrize(
    ("shape", "operator", "cause"),
    [
        ([1, 8, 8, 3], "Identity", r"takes \[1, 8, 8, 3\]; an encoder takes"),
        (["n", 3, "h", "w"], "Flatten", "gives"),
        ([1, 3, 64, 64], "Flatten", "over the limit"),
        ([1, 3, 8, 8], "Unknown", "cannot be run as ONNX"),
    ],
)
def test_a_graph_that_is_no_encoder_is_refused(tmp_path, shape, operator, cause):
    write_graph(tmp_path / "e.onnx", {"x": shape, "y": None}, operator)
    with pytest.raises(VedetteError, match=rf"sensors\.a\.encoder: .*e\.onnx .*{cause}"):
        front_end(tmp_path, "e.onnx")


def test_other_mistakes_in_the_key_are_named(tmp_path):
    with pytest.raises(VedetteError, match="is not a file; give auto, none"):
        front_end(tmp_path, "off")
    with pytest.raises(VedetteError, match="cannot be run as ONNX"):
        front_end(tmp_path, "rig.yaml")
    with pytest.raises(VedetteError, match="can use none"):
        front_end(tmp_path, "e.onnx", LAYOUT.model_copy(update={"encodings": 0}))
