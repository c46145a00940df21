"""`calibrate` and drift, on a simulated cart with labels and a pump without."""

import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import vedette as api
from fusion_node.decision.rig_decider import RigDecider
from fusion_node.hidden_space.readings import DAMAGED
from fusion_node.model import FusionModel
from fusion_node.offline.pipeline import Pipeline
from support import cart, pump, toy
from vedette_training.fusion.recipes import RECIPES
from vedette_training.fusion.trainer import train

SENSORS = ("imu", "wheels")
GROUNDS, OTHER_GROUNDS = cart.scenes(7, 24), cart.scenes(8, 48)
ON_ITS_SIDE = Rotation.from_euler("x", 90, degrees=True)
FORMAT_1 = Path(__file__).parents[2] / "fusion/stored_models/format_1"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cart")
    rows = cart.write_runs(folder, SENSORS, 24)
    train(cart.rig(SENSORS), rows, folder / "model", replace(RECIPES["default"], epochs=10))
    return folder / "model"


@pytest.fixture
def record(tmp_path):
    def write(signals):
        cart.write_run(tmp_path / "new.mcap", signals, [], "")
        return tmp_path / "new.mcap"

    return write


@pytest.fixture
def calibrate(tmp_path):
    def run(model, bag, **options):
        return api.calibrate(model, bag, tmp_path / "new", warn=id, **options)

    return run


def healthy(sensors=SENSORS):
    return cart.signals(sensors, GROUNDS, 7)


def unseen(sensors=SENSORS):
    return cart.signals(sensors, OTHER_GROUNDS, 8)


def turned(signals):
    return signals | {"imu": ON_ITS_SIDE.apply(signals["imu"].reshape(-1, 3)).reshape(-1, 6)}


def accuracy(model, signals):
    verdicts, truth = cart.weigh(model, signals, OTHER_GROUNDS)
    return np.mean(verdicts.labels == truth)


def drifted(model, signals):
    decider = RigDecider(model, model.rig)
    decider.decide(cart.frames(model, signals))
    return decider.drift.ever_drifted


def write_rig(folder, rig):
    (folder / "other.yaml").write_text(rig.model_dump_json(exclude_unset=True))
    return folder / "other.yaml"


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_a_turned_imu_is_turned_back_with_no_torch(trained, record, tmp_path):
    before, out = contents(trained), tmp_path / "new"
    code = (
        "import atexit, sys; from vedette_tools.cli import main; "
        "atexit.register(lambda: print('torch' in sys.modules)); main()"
    )
    arguments = ["calibrate", trained, record(turned(healthy())), "--out", out]
    done = subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, timeout=60
    )
    assert "imu: the mount has turned" in done.stdout, done.stderr
    assert done.stdout.endswith("False\n")
    assert contents(trained) == before
    old, new = FusionModel.load(trained), FusionModel.load(out)
    assert new.graphs == old.graphs
    assert accuracy(new, turned(unseen())) > accuracy(old, unseen()) - 0.05
    verdicts, _ = cart.weigh(new, turned(unseen()), OTHER_GROUNDS)
    assert np.mean(verdicts.states == DAMAGED) <= 0.02


def test_an_unturned_imu_is_left_alone_and_a_fault_is_still_found(trained, record, calibrate):
    new = calibrate(trained, record(healthy())).model
    assert new.rig.sensors == FusionModel.load(trained).rig.sensors
    signals = unseen()
    verdicts, _ = cart.weigh(new, signals | {"imu": 0 * signals["imu"]}, OTHER_GROUNDS)
    assert np.mean(verdicts.states[:, 0] == DAMAGED) > 0.95


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda values: 0 * values + values[3], "wheels looks broken"),
        (lambda values: np.random.default_rng(0).normal(values, 4), "wheels looks broken"),
        (lambda values: values * np.nan, "wheels works in only 0%"),
    ],
)
def test_a_broken_sensor_is_not_learnt(trained, record, calibrate, tmp_path, change, words):
    signals = healthy()
    with pytest.raises(api.VedetteError, match=words):
        calibrate(trained, record(signals | {"wheels": change(signals["wheels"])}))
    assert not (tmp_path / "new").exists()


def test_it_says_when_the_bags_show_too_little(trained, record, calibrate, tmp_path):
    with pytest.raises(api.VedetteError, match=r"too little: \d+ s of imu"):
        calibrate(trained, record(cart.signals(SENSORS, GROUNDS[:5], 7)))
    (tmp_path / "new.mcap").unlink()
    result = calibrate(trained, record(cart.signals(SENSORS, 0 * GROUNDS, 7)))
    assert result.model.rig.sensors["imu"].reading.turn is None
    assert any("too little of" in text and "cobbles" in text for text in result.warnings)
    assert accuracy(result.model, unseen()) >= accuracy(FusionModel.load(trained), unseen()) - 0.02


def test_a_format_1_model_is_calibrated_and_only_such_a_result_is_replaced(calibrate, tmp_path):
    model, other = (shutil.copytree(FORMAT_1, tmp_path / name) for name in ("model", "other"))
    bag = toy.write_bag(tmp_path / "run.mcap", toy.messages(2, 1, 64))
    for out in (model, model / "inside", other, tmp_path):
        with pytest.raises(api.VedetteError, match="choose another"):
            api.calibrate(model, bag, out)
    first = calibrate(model, bag).model
    with pytest.raises(api.VedetteError, match="choose another"):
        calibrate(first, bag)
    assert calibrate(model, bag).model.id == first.id
    for label, name in enumerate(toy.CLASSES):
        *_, (_, last) = Pipeline(first, first.rig).decisions(toy.messages(label, 2, 3))
        assert (last.label, {one.state for one in last.sensors.values()}) == (name, {"ok"})


def test_drift_is_reported_until_the_model_is_calibrated(trained, record, calibrate):
    model = FusionModel.load(trained)
    assert not drifted(model, unseen())
    assert not drifted(model, cart.signals(SENSORS, 0 * OTHER_GROUNDS + 1, 8))
    assert drifted(model, turned(unseen())) == {"imu"}
    warnings, bag = [], record(turned(unseen()))
    list(api.Replay(model, warn=warnings.append).decisions(bag))
    feed = api.Feed(model, warn=warnings.append)
    for name, values in turned(unseen()).items():
        feed.push(name, 1000 + np.arange(len(values)) / cart.RATE, values)
    feed.finish()
    assert [text.split()[0] for text in warnings if "vedette calibrate" in text] == ["imu", "imu"]
    assert not drifted(
        calibrate(trained, bag).model, turned(cart.signals(SENSORS, OTHER_GROUNDS, 9))
    )


def test_a_new_sensor_takes_an_old_ones_place(trained, record, calibrate, tmp_path, monkeypatch):
    monkeypatch.setitem(RECIPES, "default", replace(RECIPES["default"], epochs=6))
    bag = record(cart.signals(("imu", "motor"), cart.scenes(9, 60), 9))
    rig = write_rig(tmp_path, cart.rig(("motor", "imu")))
    old, new = FusionModel.load(trained), calibrate(trained, bag, rig=rig).model
    assert list(new.rig.sensors) == ["motor", "imu"]
    assert new.graphs["imu"] == old.graphs["imu"]
    signals = unseen(("motor", "imu"))
    assert accuracy(new, signals | {"imu": signals["imu"] * np.nan}) > 0.7
    pairs = [[one.hidden for one in frame.estimates] for frame in cart.frames(new, signals)]
    assert np.prod(pairs, 1).sum(1).mean() > 0.4
    verdicts, _ = cart.weigh(new, signals | {"motor": 0 * signals["motor"]}, OTHER_GROUNDS)
    assert np.mean(verdicts.states[:, 0] == DAMAGED) > 0.9


def test_a_model_with_no_classes_learns_a_new_level_and_keeps_the_old(calibrate, tmp_path):
    def damaged(model, signals):
        (folder := tmp_path / str(len(list(tmp_path.iterdir())))).mkdir()
        decisions = api.replay(model, pump.write(folder, signals)[1])
        return np.mean([one.sensors["room"].state == "damaged" for one in decisions])

    def warmer(signals):
        return signals | {"room": signals["room"] + 5}

    for name in ("old", "there", "stuck"):
        (tmp_path / name).mkdir()
    rig, bag = pump.write(tmp_path / "old", pump.signals(0))
    old = api.train(rig, bag, tmp_path / "model")
    _, there = pump.write(tmp_path / "there", warmer(pump.signals(1, 90)))
    new, later = calibrate(old, there).model, pump.signals(2, 40)
    assert damaged(old, warmer(later)) > 0.9
    assert max(damaged(new, warmer(later)), damaged(new, later)) < 0.02
    assert damaged(new, later | {"room": later["room"] + 20}) > 0.9
    stuck = pump.signals(1, 90)
    with pytest.raises(api.VedetteError, match="room looks broken"):
        calibrate(old, pump.write(tmp_path / "stuck", stuck | {"room": 0 * stuck["room"] + 25})[1])

    fewer = old.rig.model_copy(update={"sensors": {"room": old.rig.sensors["room"]}})
    alone = calibrate(old, there, rig=write_rig(tmp_path, fewer)).model
    assert damaged(alone, later) < 0.02
    again = api.calibrate(alone, there, tmp_path / "again", rig=rig, warn=id).model
    assert set(again.rig.sensors) == set(pump.SENSORS)
    assert damaged(again, warmer(later)) < 0.02
