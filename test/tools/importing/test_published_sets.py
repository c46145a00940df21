"""The import files in config/, on the sets as they are published."""

from collections import Counter

import pytest

from support.recordings import import_borealtc, import_mex
from vedette_core.bags import Bag
from vedette_core.config.rig import load_rig
from vedette_core.datasets.labels import load_labels
from vedette_core.messages.samples import sample_reader


def first_samples(rig, path):
    with Bag(path) as bag:
        assert bag.check_rig(rig) == []
        return {
            name: sample_reader(sensor)(next(bag.messages([sensor.bag_topic]))[2])
            for name, sensor in rig.sensors.items()
        }


def test_borealtc(data_dir, tmp_path):
    rig_file, labels = import_borealtc(data_dir, tmp_path, runs="00|02")
    rig = load_rig(rig_file)
    rows = load_labels(labels, rig.classes)
    assert Counter(row.split for row in rows) == {"test": 5, "validation": 5}
    samples = first_samples(rig, labels.parent / "ICE/02")
    assert samples["gyroscope"][0] == 0.0860292255395779
    assert samples["accelerometer"][2] == 10.44962311626802
    assert list(samples["motor_current"]) == [14.51, 4.66]


def test_mex(data_dir, tmp_path):
    rig_file, labels = import_mex(data_dir, tmp_path, people="01|23", exercises="01")
    rig = load_rig(rig_file)
    rows = load_labels(labels, rig.classes)
    assert [(row.label, row.group, row.split) for row in rows] == [
        ("knee_rolling", "01", "train"),
        ("knee_rolling", "23", "test"),
    ]
    samples = first_samples(rig, rows[0].bag)
    assert samples["thigh"][0] == pytest.approx(-0.546875 * 9.80665)
    assert (samples["depth_camera"].shape, samples["mat"].shape) == ((12, 16), (32, 16))
    assert samples["mat"][0, :3].tolist() == [20, 3, 2]
