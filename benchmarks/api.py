"""Feeding arrays to `vedette.Feed` against replaying a bag of the same samples."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import harness
import numpy as np
from replay import imu_rig, trained, write_bag

import vedette
from fusion_node.simulation import PERIMETER
from fusion_node.simulation.bags import write_data_set
from vedette_core.bags import Bag
from vedette_core.messages.samples import sample_reader, stamp_ns
from vedette_core.resources import DEMO_MODEL


def compare(work, model, path):
    names = {sensor.bag_topic: name for name, sensor in model.rig.sensors.items()}
    readers = {name: sample_reader(sensor) for name, sensor in model.rig.sensors.items()}
    with Bag(path) as bag:
        samples = [
            (names[topic], stamp_ns(message), np.array(readers[names[topic]](message)))
            for topic, _, message in bag.messages(names)
        ]
    arrays = []
    for name, sensor in model.rig.sensors.items():
        _, stamps, values = zip(*(one for one in samples if one[0] == name), strict=True)
        if sensor.kind == "waveform":
            arrays.append((name, stamps[0], np.concatenate(values)))
        else:
            arrays.append((name, np.array(stamps), np.array(values)))

    def feed(pushes, eager):
        feed = vedette.Feed(model, unit="ns")
        for push in pushes:
            feed.push(*push)
            if eager:
                feed.advance()
        feed.finish()

    whole, singly, replayed = harness.interleaved(
        lambda: feed(arrays, False),
        lambda: feed(samples, True),
        lambda: list(vedette.replay(model, path)),
        repeats=3,
    )
    return [
        harness.Row(f"feeding {how}, {work}", "replay", cost, replayed, "s of CPU")
        for how, cost in (("whole arrays", whole), ("each message", singly))
    ]


def import_row():
    def run(code):
        return lambda: subprocess.run([sys.executable, "-c", code], check=True)

    ours, bare = harness.interleaved(run("import vedette"), run(""), clock=time.perf_counter)
    return harness.Row("import vedette", "starting Python", ours, bare, "s")


def main():
    rows = [import_row()]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        labels = write_data_set(PERIMETER, scratch / "demo", runs=1, seconds=60, seed=7)
        rows += compare("the demo rig, 1 minute", vedette.load_model(DEMO_MODEL), labels[0].bag)
        model = trained(scratch / "imus", rig := imu_rig(2, 100))
        for seconds in (5, 180):
            bag = write_bag(scratch / f"imus{seconds}", rig, seconds)
            rows += compare(f"2 IMUs at 100 Hz, {seconds} s", model, bag)
    harness.save("api", rows)


if __name__ == "__main__":
    main()
