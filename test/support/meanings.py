"""Sensors whose reading is learnt from a list of messages, and their windows."""

import numpy as np

from fusion_node.front_ends.choice import choose_layout, make_front_end
from fusion_node.offline.playback import run_until
from fusion_node.windowing.windows import Windower
from vedette_core.bags import new_header, new_message
from vedette_core.config.rig import DETECTIONS, POINT_CLOUD, Rig, Sensor
from vedette_core.messages.learning.reading import learn_reading
from vedette_core.messages.samples import sample_reader
from vedette_core.units import SECOND, to_ns

START, RATE = 1000 * SECOND, 20
TIMES = np.arange(1, 10 * RATE + 1) / RATE


def learnt(type_name, *recordings, **keys):
    sensor = Sensor(topic="a", type=type_name, **{"rate": RATE} | keys)
    return learn_reading(sensor, lambda: recordings, len(recordings))[0]


def windows(sensor, messages, times=TIMES, example=None):
    """The two-second windows from the third second on. The messages are stamped at `times`."""
    rig = Rig(window=2, hop=1, sensors={"a": sensor})
    example = np.asarray(sample_reader(sensor)(example or messages[0]))
    cutter = Windower(rig, "a", make_front_end(choose_layout(sensor, 2 * SECOND, example)))
    closed = []
    for time, message in zip(times, messages, strict=False):
        stamp = START + to_ns(time)
        if hasattr(message, "header"):
            message.header = new_header(stamp)
        closed += [window for _, window in run_until(cutter, stamp)] + cutter.push(message, stamp)
    return [window for window in closed if window.stamp_ns >= START + 3 * SECOND]


def signal(sensor, messages, times=TIMES):
    """(windows, channels, samples)."""
    cut = windows(sensor, messages, times)
    assert {window.reason for window in cut} == {""}
    return np.array([window.values for window in cut])


def room(rng, radius=4.0, count=1500):
    """(count, 3): what a spinning lidar with eight rings sees of a round room."""
    azimuth = rng.uniform(-np.pi, np.pi, count)
    elevation = np.radians(rng.integers(-4, 4, count) * 3)
    ways = [np.cos(azimuth), np.sin(azimuth), np.tan(elevation)]
    return (radius + rng.normal(0, 0.02, (count, 1))) * np.stack(ways, 1)


def cloud(points, *, order="<", rows=1):
    """Intensity comes first, and each point and each row is padded."""
    dtype = np.dtype({"names": [*"xyz"], "formats": [order + "f4"] * 3, "offsets": [4, 8, 12]})
    packed = np.zeros(len(points), dtype)
    packed["x"], packed["y"], packed["z"] = points.T
    data = np.pad(packed.view(np.uint8).reshape(rows, 16 * len(points) // rows), ((0, 0), (0, 8)))
    names = ["intensity", *"xyz"]
    return new_message(
        POINT_CLOUD,
        height=rows,
        width=len(points) // rows,
        fields=[{"name": name, "offset": 4 * at, "datatype": 7} for at, name in enumerate(names)],
        is_bigendian=order == ">",
        point_step=16,
        row_step=data.shape[1],
        data=data,
    )


def detections(*found):
    """From (class id, score, width, height)."""
    boxes = [
        {
            "results": [
                {"hypothesis": {"class_id": "runner-up", "score": score / 2}},
                {"hypothesis": {"class_id": name, "score": score}},
            ],
            "bbox": {"size_x": width, "size_y": height},
        }
        for name, score, width, height in found
    ]
    return new_message(DETECTIONS, detections=boxes)
