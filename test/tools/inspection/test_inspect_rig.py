"""Whatever a bag holds, the written rig trains, and accounts for every topic."""

import json

import numpy as np
import pytest

from vedette_core.bags import BagWriter, message_type, new_header, new_message
from vedette_core.config.rig import COMPRESSED_IMAGE, Rig, load_rig
from vedette_core.datasets.labels import LabelRow
from vedette_core.errors import VedetteError
from vedette_core.units import to_ns
from vedette_training.fusion.data.cutting import cut_windows
from vedette_training.fusion.data.survey import survey

START, SECONDS = 1_700_000_000, 24
HEAT, JOINTS = "sensor_msgs/msg/Temperature", "sensor_msgs/msg/JointState"
ARRAY, VIDEO = "std_msgs/msg/Float32MultiArray", "foxglove_msgs/msg/CompressedVideo"


def every(rate):
    return np.arange(0, SECONDS, 1 / rate)


def bursts(rate, pause):
    times = every(rate)
    return times // pause * pause + times % pause / 100


def write_mixed_bag(path, seed):
    rng = np.random.default_rng(seed)
    rows = []

    def send(topic, type_name, times, fields, stamp=lambda time: START + time, frame_id=""):
        for at, time in enumerate(times):
            header = {"header": new_header(to_ns(stamp(time)))} if stamp else {}
            if stamp:
                header["header"].frame_id = frame_id
            message = new_message(type_name, **header, **fields(at))
            rows.append((time, topic, type_name, message_type(type_name).encode(message)))

    def heat(_):
        return {"temperature": rng.normal()}

    def joints(*names):
        return lambda _: {"name": list(names), "position": rng.normal(size=len(names))}

    send("/burst", HEAT, bursts(100, rng.uniform(0.15, 0.24)), heat)
    send("/batch", HEAT, bursts(50, 1.0), heat)
    send("/outages", HEAT, every(20)[every(20) % 4 < 3], heat)
    send("/joints", JOINTS, every(5), joints("arm.1", "7"))
    send("/joints", JOINTS, every(20), joints("grip"))
    send("/joints", JOINTS, every(2), joints("arm.1", "wrist"))
    send("/joints", JOINTS, every(0.5) + 1.9, joints("mast"))
    send("/shared", HEAT, every(10), heat, frame_id="left")
    send("/shared", HEAT, every(4) + 0.01, heat, lambda time: START + time - 60)
    send("/renamed", HEAT, every(10)[:100], heat, frame_id="old")
    send("/renamed", HEAT, every(10)[100:], heat, frame_id="new")
    send("/null", HEAT, every(0.2), heat)
    send("/Null/data", HEAT, every(10), heat, lambda _: 0)
    send("/stuck", HEAT, every(10), heat, lambda _: START)
    send("/some_zero", HEAT, every(10), heat, lambda time: (START + time) * (rng.random() > 0.2))
    send("/slow", HEAT, every(0.05), heat)
    send("/once", HEAT, [3.0], heat)
    send("/nan", HEAT, every(10), lambda _: {"temperature": np.nan})
    send("/flaky", HEAT, every(10), lambda at: {"temperature": np.nan if at % 8 == 7 else 1.0})
    send("/bad-name", HEAT, every(5), heat)
    send("/ragged", ARRAY, every(5), lambda _: {"data": np.ones(rng.integers(1, 9))}, None)
    send("/wide", ARRAY, every(1), lambda _: {"data": np.ones(5000)}, None)
    send("/h264", COMPRESSED_IMAGE, every(5), lambda _: {"format": "h264", "data": b"\0\0\1"})
    send("/damaged", HEAT, every(10), heat)
    rows[-3] = (*rows[-3][:3], rows[-3][3][:20])
    rows += [(time, "/video", VIDEO, b"\0\1\0\0\0\0\0\0") for time in every(2)]
    with BagWriter(path) as writer:
        writer.define(VIDEO, "uint8[] data")
        for time, topic, type_name, cdr in sorted(rows, key=lambda row: row[0]):
            writer.write_raw(topic, type_name, to_ns(START + time), cdr)


def cut(rig, bag):
    rows = [
        LabelRow(bag, 0, 18, "a", "a", "train"),
        LabelRow(bag, 18, SECONDS, "a", "b", "validation"),
    ]
    return cut_windows(rig, rows, bag.parent, lambda *_: None)


@pytest.mark.parametrize("seed", range(2))
def test_each_topic_gives_a_sensor_that_trains_or_a_reason(vedette, tmp_path, seed):
    bag, file = tmp_path / "bag", tmp_path / "rig.yaml"
    write_mixed_bag(bag, seed)
    left_out = json.loads(vedette("inspect", bag, "--json", "--write-rig", file).out)["left_out"]
    rig = load_rig(file).model_copy(update={"classes": ("a",)})
    assert {name: sensor.rate for name, sensor in rig.sensors.items()} == pytest.approx(
        {"burst": 100, "batch": 50, "outages": 20, "renamed": 10, "shared_left": 10, "shared": 4}
        | {"joints_7": 5, "joints_arm_1": 7, "joints_grip": 20, "joints_wrist": 2}
        | {"joints_mast": 0.5, "Null": 10, "null_2": 0.2, "stuck": 10, "some_zero": 10},
        rel=0.01,
    )
    reasons = {"/slow": "too few", "/once": "too few", "/nan": "NaN", "/flaky": "NaN"}
    reasons |= {"/bad-name": "not a ROS topic", "/ragged": "differ in size", "/wide": "4096"}
    reasons |= {"/h264": "is video", "/video": "is video", "/damaged": "are not a"}
    assert left_out.keys() == reasons.keys()
    for topic, words in reasons.items():
        assert words in left_out[topic]
        assert f"# Left out {topic}: {left_out[topic]}" in file.read_text()
    store = cut(rig, bag)
    (warning,) = (text for text in survey(store).warnings if text.startswith("sensors."))
    assert warning.startswith("sensors.outages: it reaches its `rate`, but most windows lack")
    assert store.present.mean(0).min() > 0.8


@pytest.mark.parametrize(
    ("sensor", "cause"),
    [
        ({"topic": "ragged", "type": ARRAY, "rate": 5}, "a sample has . values"),
        ({"topic": "some_zero", "type": HEAT, "rate": 30}, "stamps are zero"),
        ({"topic": "burst", "type": HEAT, "rate": 5}, "over 4 times its `rate`"),
        ({"topic": "renamed", "type": HEAT, "rate": 40}, "delivers about 10 Hz"),
    ],
)
def test_training_names_why_a_sensor_is_unusable(tmp_path, sensor, cause):
    write_mixed_bag(tmp_path / "bag", 0)
    sound = {"topic": "renamed", "type": HEAT, "rate": 10}
    rig = Rig(window=2, classes=["a"], sensors={"sound": sound, "other": sensor})
    with pytest.raises(VedetteError, match=cause):
        survey(cut(rig, tmp_path / "bag"))


@pytest.mark.parametrize(
    "name", [VIDEO, "theora_image_transport/Packet", "ffmpeg_image_transport_msgs/FFMPEGPacket"]
)
def test_a_rig_names_video_as_video(name):
    with pytest.raises(ValueError, match="is video"):
        Rig(sensors={"camera": {"topic": "camera", "type": name, "rate": 30}})
    with pytest.raises(ValueError, match="is video"):
        Rig(faces={"cameras": {"front": {"topic": "camera", "type": name}}})
