"""How far `calibrate` undoes turned mounts, what it refuses, and when drift is reported.

    python benchmarks/rigs/calibration.py MODEL BAGS [SPLIT]

The split's groups are dealt into sets. Each set in turn calibrates the model, with its labels
unused, and the other sets are scored. Every sensor that reads vectors is turned, or else none.
"""

import csv
import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from fusion_node.decision.decider import Decider
from fusion_node.health.drift import DRIFT_SECONDS, DriftWatch
from fusion_node.hidden_space.readings import DAMAGED, OK, STATES, Readings
from fusion_node.model import FusionModel
from fusion_node.records import Estimate
from fusion_node.windowing.collector import Frame
from vedette_core.arrays import Floats, Ints
from vedette_core.datasets.labels import LabelRow, load_labels
from vedette_core.errors import VedetteError
from vedette_training.recalibration.calibrator import refit
from vedette_training.recalibration.recording import Recording, Turntable, read_bags

TURNS = {"none": [0, 0, 0], "x": [90, 0, 0], "y": [0, 90, 0], "z": [0, 0, 90]}
FAULTS: dict[str, Callable[[Floats], Floats]] = {
    "noise": lambda x: np.random.default_rng(0).normal(x, np.sqrt(np.square(x).mean())),
    "stuck": lambda x: 0 * x + x[len(x) // 2, :, :1],
    "gain": lambda x: 5 * x,
    "dead axis": lambda x: x * (np.arange(x.shape[1]) > 0)[:, None],
}
MODEL = FusionModel.load(sys.argv[1])
Labelled = tuple[Recording, Ints]


def read(rows: list[LabelRow], classes: list[str]) -> Labelled:
    bags = list(dict.fromkeys(row.bag for row in rows))
    recording = read_bags(MODEL, bags)
    labels, ends = np.full(len(recording.ends), -2), recording.ends
    for row in rows:
        inside = (ends - MODEL.rig.window >= row.span[0]) & (ends <= row.span[1])
        labels[inside & (recording.bags == bags.index(row.bag))] = classes.index(row.label)
    return recording, labels


def turned(recording: Recording, rotations: dict[str, Rotation]) -> Recording:
    rows, readings = np.arange(len(recording.ends)), recording.readings
    mounted = dict(recording.mounted)
    for name, rotation in rotations.items():
        table = Turntable(MODEL, recording, name)
        readings = table.read(readings, rotation, rows)
        mounted[name] = replace(mounted[name], samples=table.samples(rotation, rows))
    return replace(recording, readings=readings, mounted=mounted)


def score(model: FusionModel, labelled: Labelled) -> list[float]:
    """Accuracy, and the share of the sensors' windows that are called damaged, in %."""
    readings, labels = labelled[0].readings, labelled[1]
    verdicts = Decider(model).weigh(readings)
    right, alarms = verdicts.labels == labels, verdicts.states == DAMAGED
    return [100 * right[labels >= 0].mean(), 100 * alarms[readings.status == OK].mean()]


def drifts(model: FusionModel, readings: Readings) -> bool:
    """With the windows end to end, as one recording."""
    whole = np.concatenate([readings.misfit, readings.signature], 2)
    frames = [Frame(0, [], bool(fresh)) for fresh in readings.fresh]
    for row, frame in enumerate(frames):
        for at, name in enumerate(model.rig.sensors):
            one = Estimate(name, "", 0, STATES[readings.status[row, at]], coverage=1.0)
            one.hidden, one.signature = readings.hidden[row, at], whole[row, at]
            frame.estimates.append(one)
    watch = DriftWatch(model)
    watch.follow(frames, Decider(model).decide(frames))
    return bool(watch.ever_drifted)


def stored_turn(model: FusionModel, name: str) -> Rotation:
    reading = model.rig.sensors[name].reading
    return Rotation.from_rotvec(reading.turn.degrees if reading.turn else [0, 0, 0], degrees=True)


def turns(sets: list[Labelled], axis: str) -> None:
    rotation, names = Rotation.from_rotvec(TURNS[axis], degrees=True), list(sets[0][0].mounted)
    moved = [(turned(one, dict.fromkeys(names, rotation)), labels) for one, labels in sets]
    uncalibrated = [[score(MODEL, one) for one in own] for own in (sets, moved)]
    figures, refused, turned_back, still_drifts = [], 0, 0, 0
    for at, (recording, _) in enumerate(moved):
        others = moved[:at] + moved[at + 1 :]
        try:
            model = refit(MODEL, recording)[0].model
        except VedetteError:
            model, refused = MODEL, refused + 1
        found = {name: stored_turn(model, name) for name in names}
        found = {name: one for name, one in found.items() if one.magnitude()}
        mended = [(turned(one, found), labels) for one, labels in others]
        turned_back += len(found)
        still_drifts += drifts(model, mended[at % len(mended)][0].readings)
        before = [np.delete(scores, at, 0).mean(0) for scores in uncalibrated]
        figures.append([*before, np.mean([score(model, one) for one in mended], 0)])
    accuracy, alarms = np.transpose(figures, (2, 1, 0))
    print(
        f"{axis:>4}: accuracy {accuracy.mean(1).round(1)} as recorded, turned and calibrated, "
        f"worst loss {(accuracy[0] - accuracy[2]).max():.1f}; alarms {alarms.mean(1).round(2)}, "
        f"worst {alarms[2].max():.2f}; {turned_back} of {len(sets) * len(names)} sensors turned "
        f"back; {refused} refused; drift in {sum(drifts(MODEL, one.readings) for one, _ in moved)} "
        f"of {len(sets)} sets, and after calibration in {still_drifts}",
        flush=True,
    )


def refusals(recording: Recording) -> None:
    for name, mounted in recording.mounted.items():
        learnt = []
        for fault, change in FAULTS.items():
            samples = change(mounted.samples).astype(np.float32)
            broken = {**recording.mounted, name: replace(mounted, samples=samples)}
            try:
                refit(
                    MODEL, turned(replace(recording, mounted=broken), {name: Rotation.identity()})
                )
                learnt.append(fault)
            except VedetteError:
                continue
        print(f"{name}: {len(FAULTS) - len(learnt)} of {len(FAULTS)} faults refused", *learnt)


def one_thing(sets: list[Labelled]) -> None:
    """Each set's windows of one class, repeated for longer than drift takes to show."""
    count = round(1.5 * DRIFT_SECONDS / MODEL.rig.hop)
    reports = [
        drifts(MODEL, recording.readings.only(np.resize(np.flatnonzero(labels == label), count)))
        for recording, labels in sets
        for label in np.unique(labels[labels >= 0])
    ]
    print(f"drift in {sum(reports)} of {len(reports)} long stretches of one class")


def main() -> None:
    path, split = Path(sys.argv[2]) / "labels.csv", sys.argv[3] if sys.argv[3:] else "test"
    names = sorted({row["label"] for row in csv.DictReader(path.read_text().splitlines())})
    classes = list(MODEL.rig.classes or names)
    rows = [row for row in load_labels(path, classes) if row.split == split]
    groups = list(dict.fromkeys(sorted(row.group for row in rows)))
    # Where a group holds one class only, a set takes every second group.
    has_one = len({(row.group, row.label) for row in rows}) == len(groups)
    dealt = defaultdict(list)
    for row in rows:
        dealt[groups.index(row.group) % (2 if has_one else len(groups))].append(row)
    sets = [read(own, classes) for own in dealt.values()]
    print("minutes:", [round(len(labels) * MODEL.rig.hop / 60, 1) for _, labels in sets])
    for axis in TURNS:
        turns(sets, axis)
    one_thing(sets)
    refusals(sets[0][0])


if __name__ == "__main__":
    main()
