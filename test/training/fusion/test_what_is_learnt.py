"""Which parts of the recordings training reads, and what it takes for healthy."""

from dataclasses import replace

import numpy as np
import pytest

from fusion_node.hidden_space.readings import DAMAGED
from support import cart
from vedette_core.datasets.labels import LabelRow
from vedette_training.fusion.data.cutting import cut_windows
from vedette_training.fusion.data.store import UNLABELLED
from vedette_training.fusion.recipes import RECIPES
from vedette_training.fusion.trainer import train

SENSORS = ["wheels", "motor"]
SCENE = cart.RATE * cart.SCENE_SECONDS


def cut(rows, folder):
    return cut_windows(cart.rig(SENSORS), rows, folder, lambda done, bags: None)


def test_unlabelled_time_is_kept_without_a_class(tmp_path):
    signals = cart.signals(SENSORS, [0, 1, 2], 0)
    store = cut(cart.write_run(tmp_path / "run.mcap", signals, [0, 1], "train"), tmp_path)
    assert np.bincount(store.labels[store.rows("train")]).tolist() == [7, 7]
    assert (store.labels[-7:] == UNLABELLED).all()
    assert store.labels[store.overlaps.sum(1) == 2].tolist() == [UNLABELLED]


def test_test_rows_are_never_read(tmp_path):
    signals, marker = cart.signals(SENSORS, [0, 1, 2], 0), 1000
    signals["motor"][SCENE + 1 : 2 * SCENE] = marker
    rows = cart.write_run(tmp_path / "run.mcap", signals, [0, 1, 2], "train")
    rows[1] = replace(rows[1], split="test")
    (tmp_path / "broken.mcap").write_text("not a bag")
    rows.append(LabelRow(tmp_path / "broken.mcap", None, None, "gravel", "other", "test"))
    store = cut(rows, tmp_path)
    assert set(store.labels.tolist()) == {0, 2}
    assert store.values[1].max() < marker


@pytest.mark.parametrize(
    "share",
    [
        pytest.param(0, id="by the clusters"),
        pytest.param(RECIPES["default"].unlabelled_share, id="by the diagnosis"),
    ],
)
def test_a_sensor_that_is_broken_in_unlabelled_time_is_not_learnt_as_healthy(tmp_path, share):
    random, rows = np.random.default_rng(0), []

    def broken(grounds, seed, start):
        signals = cart.signals(SENSORS, grounds, seed)
        signals["wheels"][start:] = signals["wheels"][start]
        signals["motor"][start:] = random.normal(signals["motor"][start:], 10)
        return signals

    for run, split in enumerate(["train", "train", "validation"]):
        grounds = cart.scenes(run, 24)
        signals = broken(grounds, run, 18 * SCENE)
        rows += cart.write_run(tmp_path / f"run{run}.mcap", signals, grounds[:18], split)
    recipe = replace(RECIPES["default"], epochs=12, unlabelled_share=share)
    model = train(cart.rig(SENSORS), rows, tmp_path / "model", recipe, device="cpu")
    grounds = cart.scenes(9, 10)
    verdicts, _ = cart.weigh(model, broken(grounds, 9, 0), grounds)
    assert (verdicts.states == DAMAGED).mean(0).min() > 0.9
