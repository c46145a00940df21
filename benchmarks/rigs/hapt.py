"""HAPT's published files as bags: `python benchmarks/rigs/hapt.py RawData bags/hapt`.

labels.csv gets the six activities, and transitions.csv those and the six changes of posture.
"""

import sys
from pathlib import Path

import numpy as np

from vedette_core.bags import BagWriter, new_message
from vedette_core.config.rig import load_rig
from vedette_core.datasets.labels import LabelRow, write_labels
from vedette_core.resources import CONFIG
from vedette_core.units import SECOND

RIG = load_rig(CONFIG / "hapt.yaml")
TRANSITIONS = (
    "stand_to_sit",
    "sit_to_stand",
    "sit_to_lie",
    "lie_to_sit",
    "stand_to_lie",
    "lie_to_stand",
)
RATE, START_NS, GRAVITY = 50, 1_700_000_000 * SECOND, 9.80665


def write_run(raw: Path, run: int, person: int, bag: Path) -> None:
    name = f"exp{run:02}_user{person:02}.txt"
    columns = [np.loadtxt(raw / f"acc_{name}") * GRAVITY, np.loadtxt(raw / f"gyro_{name}")]
    messages = [new_message(sensor.type) for sensor in RIG.sensors.values()]
    vectors = messages[0].linear_acceleration, messages[1].angular_velocity
    with BagWriter(bag) as writer:
        for index, row in enumerate(np.stack(columns, 1).tolist()):
            time_ns = START_NS + index * SECOND // RATE
            for sensor, message, vector, values in zip(
                RIG.sensors.values(), messages, vectors, row, strict=True
            ):
                message.header.stamp.sec, message.header.stamp.nanosec = divmod(time_ns, SECOND)
                vector.x, vector.y, vector.z = values
                writer.write(sensor.bag_topic, sensor.type, time_ns, message)


def main(raw: Path, out: Path) -> None:
    rows = []
    for run, person, label, first, last in np.loadtxt(raw / "labels.txt", int).tolist():
        if not (bag := out / f"{person:02}" / f"{run:02}").exists():
            write_run(raw, run, person, bag)
        split = "train" if person <= 18 else "validation" if person <= 22 else "test"
        name = (RIG.classes + TRANSITIONS)[label - 1]
        rows.append(LabelRow(bag, (first - 1) / RATE, last / RATE, name, f"{person:02}", split))
    write_labels(out / "transitions.csv", rows)
    write_labels(out / "labels.csv", [row for row in rows if row.label in RIG.classes])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
