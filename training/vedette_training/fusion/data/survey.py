"""What training found in the data, said before any time is spent on it."""

import re
from dataclasses import dataclass

import numpy as np

from vedette_core.config.rig import Sensor
from vedette_core.errors import VedetteError
from vedette_training.fusion.data.store import WindowStore

_FEW_WINDOWS = 100
_HELD_OUT_SHARE = 0.2
_LOW_COVERAGE = 0.8


@dataclass
class Survey:
    """`windows[class]` holds the counts for training and for validation."""

    windows: dict[str, tuple[int, int]]
    warnings: list[str]


def hold_out_if_needed(store: WindowStore) -> list[str]:
    """With no validation group, hold out the end of each class, and say what that costs."""
    if len(store.rows("validation")) or not len(store.rows("train")):
        return []
    overlap = round(store.rig.window / store.rig.hop)
    store.splits = store.splits.astype(object)
    for label in range(len(store.rig.classes)):
        rows = np.flatnonzero(store.labels == label)
        first = len(rows) - round(len(rows) * _HELD_OUT_SHARE)
        if first > overlap and first < len(rows):
            store.splits[rows[first - overlap : first]] = "unused"
            store.splits[rows[first:]] = "validation"
    return [
        "no group is held out, so the last fifth of each class validates. Its accuracy will be "
        "too hopeful and its damage limits too tight; record several separate runs of each class"
    ]


def survey(store: WindowStore) -> Survey:
    """A store's counts and warnings. A VedetteError says why it cannot be trained on."""
    warnings = store.warnings + hold_out_if_needed(store)
    rig, train = store.rig, store.rows("train")
    counts = [
        np.bincount(store.labels[store.rows(split)], minlength=len(rig.classes)).tolist()
        for split in ("train", "validation")
    ]
    windows = dict(zip(rig.classes, zip(*counts, strict=True), strict=True))
    if empty := [name for name, (count, _) in windows.items() if not count]:
        raise VedetteError(
            f"no training window is labelled {', '.join(map(repr, empty))}; label a stretch longer "
            f"than the {rig.window:g} s window in a training group, or take the class off the rig"
        )
    if not sum(counts[1]):
        raise VedetteError(
            f"{len(train)} windows are too few to train and validate on; label more time"
        )
    for label, (name, (count, held_out)) in enumerate(windows.items()):
        groups = len(set(store.groups[train][store.labels[train] == label]))
        if count < _FEW_WINDOWS:
            warnings.append(
                f"too little data: {name!r} has {count} training windows; aim for {_FEW_WINDOWS} "
                f"or more ({_FEW_WINDOWS * rig.hop + rig.window:.0f} s)"
            )
        elif groups == 1:
            warnings.append(f"{name!r} is trained on one group only; record it on other runs too")
        if not held_out:
            warnings.append(f"{name!r} has no validation window, so its accuracy is unchecked")
    for index, (name, sensor) in enumerate(rig.sensors.items()):
        coverage, present = store.coverage[train, index], store.present[train, index]
        if not present.any():
            cause = _commonest_trouble(store.notes, name)
            # A rejected message lowers the coverage too, and says nothing of the rate.
            if cause.endswith("of the window arrived") and coverage.any():
                cause = _too_slow(sensor, float(np.median(coverage[coverage > 0])))
            raise VedetteError(f"sensors.{name} has no usable training window: {cause}")
        warnings += _absences(store, index, name)
        usual, best = np.percentile(coverage[present], [50, 90]).tolist()
        if usual < _LOW_COVERAGE and store.layouts[index].samples > 5:
            warnings.append(
                f"sensors.{name}: {_too_slow(sensor, usual)}; correct the rig"
                if best < _LOW_COVERAGE
                else f"sensors.{name}: it reaches its `rate`, but most windows lack "
                f"{1 - usual:.0%} or more of their messages; `vedette inspect` shows why"
            )
    return Survey(windows, warnings)


def _absences(store: WindowStore, index: int, name: str) -> list[str]:
    """Warnings for the classes, or the whole of validation, in which a sensor never reported."""
    train = store.rows("train")
    seen = set(store.labels[train[store.present[train, index]]].tolist())
    warnings = [
        f"sensors.{name} has no training window of {label!r}, so it will vote against that class; "
        "record the class with this sensor working"
        for number, label in enumerate(store.rig.classes)
        if number not in seen
    ]
    if not store.present[store.rows("validation"), index].any():
        warnings.append(
            f"sensors.{name} has no validation window, so its damage limits are unchecked; "
            "record a validation group with this sensor working"
        )
    return warnings


def _commonest_trouble(notes: list[str], name: str) -> str:
    """The note that accounts for most of a sensor's unusable windows."""
    pattern = re.compile(rf": {re.escape(name)} is \w+ in (\d+) of")
    counted = [(int(match[1]), note) for note in notes if (match := pattern.search(note))]
    return max(counted, default=(0, ""))[1]


def _too_slow(sensor: Sensor, coverage: float) -> str:
    return f"it delivers about {coverage * sensor.rate:.3g} Hz, and its `rate` says {sensor.rate:g}"
