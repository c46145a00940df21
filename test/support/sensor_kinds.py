"""Simulated bags with every kind of sensor. Each sensor reads higher while the robot is busy."""

import cv2
import numpy as np
import yaml

from vedette_core.bags import BagWriter, message_type, new_header
from vedette_core.datasets.labels import LabelRow, write_labels
from vedette_core.names import topic_token
from vedette_core.units import to_ns

CLASSES = ("calm", "très [busy]")
START_S = 1_700_000_000
CUSTOM_TYPE = "audio_common_msgs/msg/Probe"
CUSTOM_DEFINITION = "std_msgs/Header header\nint16 depth\nfloat32[3] strain\nstring note"


def _vector(draw):
    return dict(zip("xyz", draw(3).tolist(), strict=True))


def _joints(draw):
    order = np.argsort(draw(2))
    return {"name": [("hip", "knee")[i] for i in order], "effort": (draw(2) * [1, -9])[order]}


def _scan(draw):
    ranges = draw(90)
    ranges[::7], ranges[3] = np.inf, np.nan
    return {"ranges": ranges, "range_max": 5.0}


def _pose(draw):
    x, y, tilt, sign = draw(4).tolist()
    rotation = np.array([np.sin(tilt / 9), 0, 0, np.cos(tilt / 9)]) * (-1) ** int(100 * sign)
    orientation = dict(zip("xyzw", rotation.tolist(), strict=True))
    return {"pose": {"position": {"x": 5e6 + x**3, "y": y**3}, "orientation": orientation}}


def _cloud(draw):
    azimuth = np.linspace(-3, 3, 200)
    points = draw(200) * np.array([np.cos(azimuth), np.sin(azimuth), np.resize([-0.1, 0.1], 200)])
    fields = [{"name": name, "offset": 4 * at, "datatype": 7} for at, name in enumerate("xyz")]
    size = {"height": 1, "width": 200, "point_step": 12, "row_step": 2400}
    return {"fields": fields, "data": points.T.astype("<f4").tobytes(), **size}


def _image(encoding, dtype, channels=1, padding=0):
    def fields(draw):
        pixels = (50 * draw(12 * 16 * channels)).astype(dtype).reshape(12, -1)
        if pixels.dtype.kind == "f":
            pixels[0, :3] = np.nan
        rows = np.pad(pixels.view(np.uint8), ((0, 0), (0, padding)))
        size = {"height": 12, "width": 16, "step": rows.shape[1]}
        return {"encoding": encoding, "is_bigendian": dtype[0] == ">", "data": rows, **size}

    return fields


def _jpeg(draw):
    pixels = (50 * draw(16 * 16 * 3)).astype(np.uint8).reshape(16, 16, 3)
    return {"format": "jpeg", "data": cv2.imencode(".jpg", pixels)[1]}


def _pcm(draw, count):
    return (4000 * draw(count) * np.sin(np.arange(count) * np.pi / 10)).astype("<i2")


def _typed_audio(draw):
    info = {"format": 8, "channels": 2, "rate": 48000, "chunk": 4800}
    return {"audio": {"audio_data": {"int16_data": _pcm(draw, 9600)}, "info": info}}


# Name: the sensor's type and rate, and a message's fields given draw(n) -> n readings.
KINDS = {
    "imu": ("sensor_msgs/Imu", 50, lambda draw: {"linear_acceleration": _vector(draw)}),
    "=côté <b>joints</b>": ("sensor_msgs/JointState", 10, _joints),
    "wrench": (
        "geometry_msgs/WrenchStamped",
        10,
        lambda draw: {"wrench": {"force": _vector(draw)}},
    ),
    "odometry": (
        "nav_msgs/Odometry",
        10,
        lambda draw: {"twist": {"twist": {"linear": _vector(draw)}}},
    ),
    "range": (
        "sensor_msgs/Range",
        10,
        lambda draw: {"range": r if (r := draw(1)[0]) < 2 else np.inf, "max_range": 2.0},
    ),
    "scan": ("sensor_msgs/LaserScan", 10, _scan),
    "lidar": ("sensor_msgs/PointCloud2", 10, _cloud),
    "pose": ("geometry_msgs/PoseStamped", 10, _pose),
    "array": ("std_msgs/Float32MultiArray", 10, lambda draw: {"data": draw(5)}),
    "slow": ("sensor_msgs/Temperature", 0.1, lambda draw: {"temperature": draw(1)[0]}),
    "custom": (CUSTOM_TYPE, 10, lambda draw: {"depth": int(99 * draw(1)[0]), "strain": draw(3)}),
    "geophone": (
        "vedette_msgs/SampleBlock",
        200,
        lambda draw: {"rate": 200.0, "channels": 1, "data": draw(20)},
    ),
    "bare_audio": (
        "audio_common_msgs/AudioData",
        16000,
        lambda draw: {"data": _pcm(draw, 1600).tobytes()},
    ),
    "stamped_audio": (
        "audio_common_msgs/AudioDataStamped",
        8000,
        lambda draw: {"audio": {"data": _pcm(draw, 800).tobytes()}},
    ),
    "typed_audio": ("audio_common_msgs/AudioStamped", 48000, _typed_audio),
    "mono": ("sensor_msgs/Image", 5, _image("mono8", "u1", padding=3)),
    "colour": ("sensor_msgs/Image", 5, _image("rgb8", "u1", 3)),
    "bayer": ("sensor_msgs/Image", 5, _image("bayer_rggb8", "u1")),
    "yuv": ("sensor_msgs/Image", 5, _image("yuv422", "u1", 2)),
    "thermal": ("sensor_msgs/Image", 5, _image("mono16", ">u2", padding=2)),
    "depth": ("sensor_msgs/Image", 5, _image("32FC1", "<f4")),
    "jpeg": ("sensor_msgs/CompressedImage", 5, _jpeg),
}


def write_recordings(folder, names, runs=6, seconds=8):
    """The rig and the labels. The last two runs are for test."""
    sensors = {
        name: {"topic": topic_token(name), "type": KINDS[name][0], "rate": KINDS[name][1]}
        for name in names
    }
    rig = {"window": 1, "hop": 0.5, "classes": list(CLASSES), "sensors": sensors}
    (folder / "rig.yaml").write_text(yaml.safe_dump(rig, sort_keys=False))
    rows = []
    for run in range(runs):
        split = {runs // 2 - 1: "test", runs // 2 - 2: "validation"}.get(run // 2, "train")
        rows.append(LabelRow(folder / f"run{run}", None, None, CLASSES[run % 2], split=split))
        _write_bag(rows[-1].bag, names, 1 + run % 2, np.random.default_rng(run), seconds)
    write_labels(folder / "labels.csv", rows)
    return folder / "rig.yaml", folder / "labels.csv"


def _write_bag(path, names, level, rng, seconds):
    messages = []
    for name in names:
        type_name, rate, fields = KINDS[name]
        type_name = type_name.replace("/msg/", "/").replace("/", "/msg/")
        known = message_type(type_name, CUSTOM_DEFINITION if type_name == CUSTOM_TYPE else "")
        period = 0.1 if rate > 100 else 1 / rate
        for time in np.arange(min(period / 2, 0.05), seconds, period):
            content = fields(lambda count: level + 0.1 * rng.standard_normal(count))
            if known.starts_with_header:
                is_block = rate > 100
                jitter = 0 if is_block else rng.uniform(-0.004, 0)
                content["header"] = new_header(
                    to_ns(START_S) + to_ns(time + jitter - period * is_block)
                )
            messages.append((to_ns(START_S) + to_ns(time), name, known, known.new(**content)))
    with BagWriter(path) as bag:
        bag.define(CUSTOM_TYPE, message_type(CUSTOM_TYPE, CUSTOM_DEFINITION).definition)
        for log_ns, name, known, message in sorted(messages, key=lambda item: item[0]):
            bag.write(topic_token(name), known.name, log_ns, message)
