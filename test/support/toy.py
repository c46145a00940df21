"""A small rig whose classes are easy to tell apart, for tests of training and replay."""

import numpy as np
import yaml

from vedette_core.bags import BagWriter, new_header, new_message
from vedette_core.datasets.labels import LabelRow, write_labels
from vedette_core.units import SECOND

START = 1_700_000_000 * SECOND
ARRAY, IMAGE = "std_msgs/msg/Float32MultiArray", "sensor_msgs/msg/Image"
CLASSES = ["no_target", "=ånimal [b]", "vehicle"]
RIG = {
    "window": 1.0,
    "hop": 0.5,
    "classes": CLASSES,
    "sensors": {
        **{name: {"topic": name, "type": ARRAY, "rate": 20} for name in ("left", "right", "rear")},
        "camera": {"topic": "camera", "type": IMAGE, "rate": 4},
    },
}


def messages(label, seed, seconds=20, change=lambda topic, second, values: values):
    """(topic, log time, message). `change` alters a message's values, or drops it with None."""
    random = np.random.default_rng(seed)
    for step in range(1, 20 * seconds + 1):
        time, second = START + step * SECOND // 20, step / 20
        for topic in ("/left", "/right", "/rear", "/camera")[: 3 if step % 5 else 4]:
            if topic == "/camera":
                values = random.normal(100, 5, (8, 8))
                values[2 * label : 2 * label + 3] += 60
            else:
                wave = np.sin(2 * np.pi * (2 + 2 * label) * second)
                values = random.normal([wave, 5 + label], 0.2)
            if (values := change(topic, second, values)) is not None:
                yield topic, time, message(topic, time, values)


def message(topic, time, values):
    if topic != "/camera":
        return new_message(ARRAY, data=np.asarray(values, np.float32))
    pixels = values.clip(0, 255).astype(np.uint8)
    size = {"height": len(pixels), "width": pixels.shape[1], "step": pixels.shape[1]}
    return new_message(
        IMAGE, header=new_header(time), encoding="mono8", data=pixels.ravel(), **size
    )


def write_bag(path, stream):
    with BagWriter(path) as bag:
        for topic, time, one in stream:
            bag.write(topic, IMAGE if topic == "/camera" else ARRAY, time, one)
    return path


def write_data_set(folder):
    """The paths of the rig and the labels."""
    rows = []
    for run, split in enumerate(["train", "train", "train", "validation", "test"]):
        for label, name in enumerate(CLASSES):
            bag = write_bag(folder / f"{run}_{label}.mcap", messages(label, 10 * run + label))
            rows.append(LabelRow(bag, None, None, name, f"run{run}", split))
    write_labels(folder / "labels.csv", rows)
    (folder / "rig.yaml").write_text(yaml.safe_dump(RIG, sort_keys=False))
    return folder / "rig.yaml", folder / "labels.csv"
