"""`vedette replay` against only reading the same bags with rosbags, as rigs and bags grow."""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import harness
import numpy as np
from rosbags.highlevel import AnyReader

from fusion_node.model import FusionModel
from fusion_node.simulation import SCENARIOS
from fusion_node.simulation.bags import write_data_set
from vedette_core.bags import BagWriter, new_header, new_message
from vedette_core.config.rig import Rig
from vedette_core.datasets.labels import LabelRow
from vedette_core.resources import DEMO_MODEL
from vedette_core.units import SECOND
from vedette_tools.replay.output import find_writer
from vedette_tools.replay.steps import Replayer
from vedette_training.fusion.recipes import RECIPES
from vedette_training.fusion.trainer import train

IMU, IMAGE = "sensor_msgs/msg/Imu", "sensor_msgs/msg/Image"
START = 1_700_000_000 * SECOND
AGAINST = "reading with rosbags"
# Runs a command and prints its peak memory. A child of this process would inherit our own peak.
PEAK = """import os, sys
print(os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)[2].ru_maxrss)"""


def imu_rig(sensors, rate, classes=3):
    imus = {f"s{i}": {"topic": f"s{i}", "type": IMU, "rate": rate} for i in range(sensors)}
    return Rig(window=1, hop=0.5, classes=[f"c{i}" for i in range(classes)], sensors=imus)


def write_bag(path, rig, seconds):
    random = np.random.default_rng(seconds)
    [(kind, rate)] = {(sensor.type, round(sensor.rate)) for sensor in rig.sensors.values()}
    if kind == IMAGE:
        rows = np.linspace(0, 200, 1920 * 3) + random.normal(20, 5, (1080, 1))
        size = {"height": 1080, "width": 1920, "step": 1920 * 3, "encoding": "bgr8"}
        pool = [
            new_message(IMAGE, data=(rows + i).astype(np.uint8).ravel(), **size) for i in (0, 9)
        ]
    else:
        vectors = [dict(zip("xyz", row, strict=True)) for row in random.normal(size=(997, 3))]
        pool = [new_message(IMU, linear_acceleration=one, angular_velocity=one) for one in vectors]
    with BagWriter(path) as bag:
        for step in range(seconds * rate):
            stamp = START + step * SECOND // rate
            header = new_header(stamp)
            for index, sensor in enumerate(rig.sensors.values()):
                message = pool[(step + 31 * index) % len(pool)]
                message.header = header
                bag.write(sensor.bag_topic, kind, stamp, message)
    return path


def trained(folder, rig):
    """Only the model's size matters here, so it is trained for one epoch on noise."""
    count = len(rig.classes)
    bag = write_bag(folder / "train", rig, 2 * count + 4)
    rows = [
        LabelRow(bag, 2 * i, 2 * i + 2, name, "a", "train") for i, name in enumerate(rig.classes)
    ]
    rows.append(LabelRow(bag, 2 * count, None, rig.classes[0], "b", "validation"))
    return train(rig, rows, folder / "model", replace(RECIPES["default"], epochs=1, batch=8))


def compare(work, model, bags, out, repeats=3):
    def read():
        for bag in bags:
            with AnyReader([bag]) as reader:
                for connection, _, data in reader.messages():
                    reader.deserialize(data, connection.msgtype)

    def replay():
        replayer = Replayer(model, model.rig)
        results = ((str(bag), *result) for bag in bags for result in replayer.results(bag))
        find_writer(out)(out, model.rig, results)

    ours, theirs = harness.interleaved(replay, read, repeats=repeats)
    return harness.Row(f"replay, {work}", AGAINST, ours, theirs, "s of CPU")


def peak_megabytes(*arguments):
    command = [sys.executable, "-c", PEAK, sys.executable, "-m", "vedette_tools.cli", *arguments]
    return int(subprocess.check_output(command).split()[-1]) / 1024


def help_row():
    def run(*command):
        return lambda: subprocess.run([sys.executable, *command], check=True, capture_output=True)

    jobs = run("-m", "vedette_tools.cli", "--help"), run("-c", "")
    ours, bare = harness.interleaved(*jobs, clock=time.perf_counter)
    return harness.Row("vedette --help", "starting Python", ours, bare, "s")


def main():
    camera = {"camera": {"topic": "camera", "type": IMAGE, "rate": 30}}
    cases = {
        "2 IMUs at 100 Hz, 6 minutes": (imu_rig(2, 100), 360),
        "5 IMUs at 400 Hz, 1 minute": (imu_rig(5, 400), 60),
        "8 IMUs at 100 Hz, 1 minute": (imu_rig(8, 100), 60),
        "64 IMUs at 100 Hz, 1 minute": (imu_rig(64, 100), 60),
        "2 IMUs, 100 classes, 6 minutes": (imu_rig(2, 100, 100), 360),
        "1080p colour at 30 Hz, 10 s": (Rig(classes=["a", "b"], sensors=camera), 10),
    }
    rows = [help_row()]
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / "out.jsonl"
        labels = write_data_set(
            SCENARIOS["perimeter"], Path(scratch) / "demo", runs=6, seconds=60, seed=7
        )
        bags = sorted({row.bag for row in labels})
        rows.append(compare("the demo rig, 6 minutes", FusionModel.load(DEMO_MODEL), bags, out))
        for index, (work, (rig, seconds)) in enumerate(cases.items()):
            folder = Path(scratch) / str(index)
            model, bag = trained(folder, rig), write_bag(folder / "usual", rig, seconds)
            rows.append(compare(work, model, [bag], out, repeats=1 if len(rig.sensors) > 8 else 3))
            if index == 0:
                hour = write_bag(folder / "hour", rig, 3600)
                rows.append(compare("2 IMUs at 100 Hz, 1 hour", model, [hour], out, repeats=1))
                peaks = [
                    peak_megabytes("replay", folder / "model", one, "--out", out)
                    for one in (hour, bag)
                ]
                rows.append(harness.Row("replay's memory, 1 hour", "6 minutes", *peaks, "MB"))
    harness.save("replay", rows)


if __name__ == "__main__":
    main()
