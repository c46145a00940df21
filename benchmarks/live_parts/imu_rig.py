"""Simulated IMUs: their bags for training, and their live driver (imu_rig.py COUNT RATE)."""

import struct
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import yaml

from vedette_core.bags import BagWriter, message_type, new_header, new_message
from vedette_core.datasets.labels import LabelRow, write_labels
from vedette_core.units import SECOND

IMU = "sensor_msgs/msg/Imu"
CLASSES = {"smooth": 0.3, "rough": 1.0}
FIELDS = [
    f"{part}.{axis}" for part in ("angular_velocity", "linear_acceleration") for axis in "xyz"
]


def _shaking(rng: np.random.Generator, strength: float, count: int) -> list[bytearray]:
    messages = (
        new_message(
            IMU,
            header=new_header(0, "imu"),
            angular_velocity=dict(zip("xyz", row[:3], strict=True)),
            linear_acceleration=dict(zip("xyz", row[3:], strict=True)),
        )
        for row in rng.normal(0, strength, (count, 6)).tolist()
    )
    return [bytearray(message_type(IMU).encode(message)) for message in messages]


def _stamped(cdr: bytearray, stamp_ns: int) -> bytes:
    struct.pack_into("<iI", cdr, 4, *divmod(stamp_ns, SECOND))
    return bytes(cdr)


def _topics(count: int) -> list[str]:
    return [f"imu{number}/data" for number in range(count)]


def train(folder: Path, count: int, rate: int) -> Path:
    """A model from one epoch, which costs as much to run as a good one."""
    topics, period_ns = _topics(count), SECOND // rate
    rng, rows = np.random.default_rng(0), []
    for split in ("train", "validation"):
        for label, strength in CLASSES.items():
            pool = _shaking(rng, strength, 997)
            rows.append(LabelRow(folder / f"{split}_{label}", None, None, label, split=split))
            with BagWriter(rows[-1].bag) as bag:
                for step in range(10 * rate):
                    stamp = 1000 * SECOND + step * period_ns
                    for topic, index in zip(topics, rng.integers(997, size=count), strict=True):
                        bag.write_raw(topic, IMU, stamp, _stamped(pool[index], stamp))
    sensors = {
        topic.split("/")[0]: {"topic": topic, "type": IMU, "rate": rate, "fields": list(FIELDS)}
        for topic in topics
    }
    rig = {"window": 1.0, "hop": 0.5, "classes": list(CLASSES), "sensors": sensors}
    (folder / "rig.yaml").write_text(yaml.safe_dump(rig))
    write_labels(folder / "labels.csv", rows)
    command = ["train", "rig.yaml", "labels.csv", "--epochs", "1", "--out", "model"]
    vedette = [sys.executable, "-m", "vedette_tools.cli"]
    subprocess.run([*vedette, *command], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return folder / "model"


def drive(count: int, rate: int) -> None:
    """Each sample is sent at the time of its stamp."""
    import rclpy
    from sensor_msgs.msg import Imu

    topics, period_ns = _topics(count), SECOND // rate
    rclpy.init()
    node = rclpy.create_node("imus")
    outputs = [node.create_publisher(Imu, topic, 10) for topic in topics]
    pool = _shaking(np.random.default_rng(1), CLASSES["rough"], 997)
    step = time.time_ns() // period_ns
    while rclpy.ok():
        step += 1
        time.sleep(max(step * period_ns - time.time_ns(), 0) / SECOND)
        for number, output in enumerate(outputs):
            output.publish(_stamped(pool[(step * count + number) % 997], step * period_ns))


if __name__ == "__main__":
    drive(*map(int, sys.argv[1:]))
