"""Windows with features: when training keeps them, and what they may change."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from fusion_node.front_ends.layout import EncoderInfo, Layout
from fusion_node.hidden_space.classifiers import sensor_probabilities
from fusion_node.hidden_space.generator import Encoder
from fusion_node.model import FusionModel
from fusion_node.windowing.windows import Window
from vedette_core.config.rig import Rig
from vedette_tools.evaluation.baselines.trained import load_baselines
from vedette_tools.evaluation.trials.recording import Networks
from vedette_training.fusion.data.store import Mount, WindowStore
from vedette_training.fusion.recipes import RECIPES
from vedette_training.fusion.trainer import Observer, train_on_windows

INFO = EncoderInfo(id="0123", features=20, credit="Somebody's.")
BARE = Layout(kind="series", shape=(2, 10), samples=10, source=(2,), features=5, encodings=2)
LAYOUT = BARE.with_encoder(INFO)
PARTS = {"signal": slice(0, 20), "hand-made": slice(20, 25), "encoder": slice(25, 65)}
WINDOWS = 360


def store_with(telling):
    """Noise, but for one part of the window, in which the three classes differ."""
    random, runs = np.random.default_rng(0), np.arange(WINDOWS) * 6 // WINDOWS
    values = random.normal(size=(WINDOWS, *LAYOUT.window_shape)).astype("f4")
    part = values[:, PARTS[telling]]
    part += 3 * random.normal(size=(3, part.shape[1]))[runs % 3]
    sensor = {"topic": "a", "type": "std_msgs/Float32MultiArray", "rate": 10}
    return WindowStore(
        rig=Rig(classes=["no_target", "b", "c"], sensors={"a": sensor | {"encoder": "/my/e.onnx"}}),
        layouts=[LAYOUT],
        mounts=[Mount([], 0)],
        values=[values],
        present=np.ones((WINDOWS, 1), bool),
        coverage=np.ones((WINDOWS, 1), "f4"),
        labels=runs % 3,
        overlaps=np.eye(3, dtype=bool)[runs % 3],
        splits=np.where(runs < 3, "train", "validation"),
        groups=runs.astype(str),
        runs=runs,
        notes=[],
        stretches={},
        encoders={INFO.id: b"graph"},
    )


def trained(store, folder, recipe="default"):
    quick = replace(RECIPES[recipe], epochs=3, batch=16, hidden=32)
    cpu = torch.device("cpu")
    train_on_windows(store, quick, seed=0, device=cpu, observer=Observer()).save(folder)
    return FusionModel.load(folder)


def encode(model, values):
    windows = [Window("a", "", 0, "ok", values=one) for one in values]
    estimates = Encoder(model, "a").encode(windows)
    return np.array([one.hidden for one in estimates]), np.array(
        [one.signature for one in estimates]
    )


@pytest.mark.parametrize("telling", PARTS)
def test_the_telling_part_is_used_and_only_a_telling_encoder_is_kept(telling, tmp_path):
    store = store_with(telling)
    model, rows = trained(store, tmp_path), store.rows("validation")
    reports = sensor_probabilities(model.arrays, encode(model, store.values[0][rows])[0][:, None])
    assert np.mean(reports[:, 0].argmax(1) == store.labels[rows]) > 0.95
    kept = telling == "encoder"
    assert model.layouts["a"] == (LAYOUT if kept else BARE)
    assert [file.read_bytes() for file in tmp_path.glob("encoder_*")] == [b"graph"] * kept
    manifest = (tmp_path / "manifest.json").read_text()
    assert (INFO.credit in manifest) == kept
    assert "/my/" not in manifest


def test_features_leave_health_alone_and_the_paper_stays_comparable(tmp_path):
    store = store_with("encoder")
    model, paper = (trained(store, tmp_path / name, name) for name in ("default", "paper"))
    windows = store.values[0][:4]
    others = np.concatenate([windows[:, :20], store.values[0][-4:, 20:]], 1)
    (hidden, signature), (other_hidden, other_signature) = (
        encode(model, one) for one in (windows, others)
    )
    assert np.abs(hidden - other_hidden).max() > 0.1
    assert np.array_equal(signature[:, 3:], other_signature[:, 3:])  # After the misfits.

    assert paper.layouts["a"] == BARE
    assert np.array_equal(encode(paper, windows)[0], encode(paper, others)[0])
    assert len(load_baselines([tmp_path / "default"], paper)) == 1
    assert Networks(model.rig, [paper, model]).front_ends["a"].layout == LAYOUT
