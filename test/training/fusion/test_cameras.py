"""A fixed camera, trained on two shapes that cross its view."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

import vedette
from support.sky import HEIGHT, WIDTH, film, landscape
from vedette_core.bags import BagWriter, new_message
from vedette_core.config.rig import IMAGE, Rig
from vedette_core.datasets.labels import LabelRow
from vedette_core.units import SECOND
from vedette_training.fusion.recipes import RECIPES
from vedette_training.fusion.trainer import train

SIZES = {"wide": (10, 3), "tall": (3, 10)}
RATE, FRAMES, START_NS = 4, 20, 1_700_000_000 * SECOND
SCENE = landscape(0)


def crossing(label, seed, scene=SCENE, **keys):
    start = np.random.default_rng(seed).integers(5, 35, 2)
    return film(scene, FRAMES, size=SIZES[label], start=start, seed=seed, **keys)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("camera"), []
    for run in range(12):
        label, message = list(SIZES)[run % 2], new_message(IMAGE)
        message.height, message.width, message.step = HEIGHT, WIDTH, WIDTH
        message.encoding = "mono8"
        with BagWriter(folder / f"run{run}") as writer:
            for at, frame in enumerate(crossing(label, run)):
                stamp = START_NS + at * SECOND // RATE
                message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp, SECOND)
                message.data = frame.ravel()
                writer.write("/camera", IMAGE, stamp, message)
        split = "train" if run < 8 else "validation"
        rows.append(LabelRow(folder / f"run{run}", None, None, label, str(run), split))
    sensors = {"camera": {"topic": "camera", "type": IMAGE, "rate": RATE}}
    rig = Rig(classes=list(SIZES), sensors=sensors)
    return train(rig, rows, folder / "model", replace(RECIPES["default"], epochs=12))


def decisions(model, frames):
    feed = vedette.Feed(model)
    feed.push("camera", 100 + np.arange(len(frames)) / RATE, np.array(frames))
    return feed.finish()[3:]


@pytest.mark.parametrize("label", SIZES)
@pytest.mark.parametrize("gain", [1, 0.15], ids=["day", "dusk"])
def test_the_target_is_named_and_nightfall_is_no_fault(model, label, gain):
    found = decisions(model, crossing(label, 50, gain=gain))
    assert {max(one.probabilities, key=one.probabilities.get) for one in found} == {label}
    assert {one.sensors["camera"].state for one in found} == {"ok"}


FAULTS = {
    "covered": lambda frames: np.random.default_rng(0).integers(8, 14, frames.shape, np.uint8),
    "blurred": lambda frames: [cv2.GaussianBlur(frame, (0, 0), 4) for frame in frames],
    "frozen": lambda frames: [frames[0]] * len(frames),
    "turned away": lambda frames: crossing("wide", 51, landscape(1, 3 * WIDTH, HEIGHT).T),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_picture_is_flagged(model, fault):
    found = decisions(model, FAULTS[fault](crossing("wide", 51)))
    assert {one.sensors["camera"].state for one in found} == {"damaged"}
