"""Scores a model with no classes: healthy bags as they are, and with each sensor broken."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fusion_node.decision.decider import Decider
from fusion_node.decision.events import EventTracker
from fusion_node.health.rule import Cause
from fusion_node.hidden_space.readings import DAMAGED, OK
from fusion_node.model import FusionModel
from vedette_core.config.rig import Rig
from vedette_core.datasets.labels import LabelRow
from vedette_tools.evaluation.scores.metrics import share
from vedette_tools.evaluation.trials.conditions import HEALTHY, Condition, Trial
from vedette_tools.evaluation.trials.donors import find_donors
from vedette_tools.evaluation.trials.recording import Networks, Recording


@dataclass
class Findings:
    """One bag's. `faults` count the windows inside each fault on each sensor, by what was found."""

    windows: int = 0
    damaged: Counter[str] = field(default_factory=Counter)
    failures: list[dict[str, Any]] = field(default_factory=list)
    faults: dict[tuple[Condition, str], Counter[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def read_bag(
    model: FusionModel, rig: Rig, bags: Sequence[Path], trials: Sequence[Trial], seed: int, at: int
) -> Recording:
    """The bag at this index, with every trial's fault. The others lend their signals to `wrong`."""
    rows = {bag: [LabelRow(bag, None, None, "")] for bag in bags}
    donors = {}
    if any(trial.condition and trial.condition.kind == "wrong" for trial in trials):
        shapes = {name: layout.source for name, layout in model.layouts.items()}
        donors = find_donors(bags[at], rows, rig, shapes, np.random.default_rng([seed, at]))
    return Recording(bags[at], rows[bags[at]], Networks(rig, [model]), trials, donors, seed + at)


def examine(
    path: Path, recording: Recording, trials: Sequence[Trial], decider: Callable[[], Decider]
) -> Findings:
    """What fresh deciders make of the recording as it is, and of each trial."""
    rig, names = recording.rig, list(recording.rig.sensors)
    found = Findings(len(recording.frames), notes=list(recording.notes))
    if not recording.frames:
        found.notes.append(f"{path} is too short for a window")
        return found
    tracker = EventTracker(rig, {})
    for second, decision in zip(recording.seconds, decider().decide(recording.frames), strict=True):
        found.damaged.update(name for name in names if decision.sensors[name].state == "damaged")
        found.failures += [
            {"bag": str(path), "second": float(second), "sensor": one.subject, "reason": one.reason}
            for one in tracker.update(decision)
            if one.kind == "sensor_failed"
        ]

    inside = recording.span.inside
    well = decider().weigh(recording.gather([HEALTHY])[0][0]).states[inside] == OK
    for trial in filter(recording.can_try, trials):
        if trial.condition:
            [sensor], ([readings], changed, _) = trial.broken, recording.gather([trial])
            verdicts = decider().weigh(readings)
            states, causes = verdicts.states[inside], verdicts.causes[inside]
            # A window proves nothing if the fault left it as it was, or it is flagged anyway.
            telling = well[:, sensor] & changed[inside, sensor]
            blamed = np.delete(well & (states == DAMAGED), sensor, 1).any(1)
            found.faults[trial.condition, names[sensor]] = Counter(
                windows=int(telling.sum()),
                flagged=int((states[telling, sensor] != OK).sum()),
                disputed=int((causes[telling, sensor] == Cause.DISPUTED).sum()),
                blamed=int(blamed[telling].sum()),
            )
    return found


def summarise(rig: Rig, bags: Iterable[Findings]) -> dict[str, Any]:
    """The figures of report.json."""
    total = Findings()
    faults: dict[tuple[Condition, str], Counter[str]] = defaultdict(Counter)
    for one in bags:
        total.windows += one.windows
        total.damaged += one.damaged
        total.failures += one.failures
        total.notes += one.notes
        for key, counts in one.faults.items():
            faults[key] += counts

    def score(conditions: Sequence[Condition]) -> dict[str, Any]:
        counts = {
            name: sum((faults.get((one, name), Counter()) for one in conditions), Counter[str]())
            for name in rig.sensors
        }
        by_sensor = {name: _shares(own) for name, own in counts.items()}
        return _shares(sum(counts.values(), Counter[str]())) | {"by_sensor": by_sensor}

    tried = list(dict.fromkeys(condition for condition, _ in faults))
    hours = total.windows * rig.hop / 3600
    false = sum(one["reason"].startswith("damaged") for one in total.failures)
    return {
        "windows": total.windows,
        "hours": hours,
        "notes": total.notes,
        "healthy": {
            "damaged": {name: share(total.damaged[name], total.windows) for name in rig.sensors},
            "false_failures": false,
            "false_failures_an_hour": share(false, hours),
            "failures": total.failures,
        },
        "severe": score([one for one in tried if one.severe]),
        "detection": {one.name: score([one]) for one in tried},
    }


def _shares(counts: Counter[str]) -> dict[str, Any]:
    return {
        "windows": counts["windows"],
        "windows_flagged": share(counts["flagged"], counts["windows"]),
        "windows_disputed": share(counts["disputed"], counts["windows"]),
        "peers_blamed": share(counts["blamed"], counts["windows"]),
    }
