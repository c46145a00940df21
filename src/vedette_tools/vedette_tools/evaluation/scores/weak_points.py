"""Where Vedette is weakest: by class, by fault and by sensor."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fusion_node.decision.decider import UNKNOWN_REASONS
from vedette_core.arrays import Floats
from vedette_core.config.rig import Rig
from vedette_tools.evaluation.outcome import ORACLE, UNLABELLED, VEDETTE, Outcome
from vedette_tools.evaluation.scores import metrics
from vedette_tools.evaluation.trials.conditions import Trial

_UNFAMILIAR = UNKNOWN_REASONS.index("unfamiliar")


class WeakPoints:
    """Faults and sensors are ranked by balanced accuracy, so that a rare class counts."""

    def __init__(self, rig: Rig, trials: Sequence[Trial]) -> None:
        self._rig, self._trials = rig, trials
        self._singles = [index for index, trial in enumerate(trials) if len(trial.broken) == 1]
        classes = len(rig.classes)
        self._confusion = np.zeros((classes, classes + 1), np.int64)
        self._unfamiliar = np.zeros(classes, np.int64)
        # By trial and class: windows inside the fault, and those right with it, with its sensor
        # taken away, and with no fault.
        self._windows, self._faulty, self._without, self._healthy = (
            np.zeros((len(trials), classes)) for _ in range(4)
        )

    def add(self, outcome: Outcome) -> None:
        truth, classes = outcome.truth, len(self._rig.classes)
        labelled, ours = truth != UNLABELLED, outcome.predictions[VEDETTE]
        self._confusion += metrics.confusion(truth[labelled], ours[0, labelled], classes)
        refused = truth[labelled & (outcome.reasons[0] == _UNFAMILIAR)]
        self._unfamiliar += np.bincount(refused, minlength=classes)
        inside, tried = labelled & outcome.span.inside, outcome.tried[:, None]
        by_class = np.eye(classes)[truth[inside]]
        self._windows += tried * by_class.sum(0)
        for right, labels in (
            (self._faulty, ours),
            (self._without, outcome.predictions[ORACLE]),
            (self._healthy, ours[:1]),
        ):
            right += tried * ((labels == truth)[:, inside] @ by_class)

    def summary(self) -> dict[str, Any]:
        tried = [index for index in self._singles if self._windows[index].any()]
        faults = [self._fault(index) for index in tried]
        without = {}
        for sensor, name in enumerate(self._rig.sensors):
            if own := [index for index in tried if self._trials[index].broken == (sensor,)]:
                fullest = max(own, key=lambda index: self._windows[index].sum())
                without[name] = self._cost(self._without, fullest)
        comparable = len(without) == len(self._rig.sensors)
        return {
            "by_class": {name: self._class(at) for at, name in enumerate(self._rig.classes)},
            "worst_fault": max(faults, key=lambda one: one["loss"], default=None),
            "without_sensor": without,
            "most_needed_sensor": (
                max(without, key=lambda name: without[name]["loss"]) if comparable else None
            ),
        }

    def _class(self, index: int) -> dict[str, Any]:
        row = self._confusion[index]
        windows, mistakes = int(row.sum()), row[:-1] * (np.arange(len(row) - 1) != index)
        return {
            "windows": windows,
            "accuracy": metrics.share(row[index], windows),
            "unfamiliar": metrics.share(self._unfamiliar[index], windows),
            "confused_with": self._rig.classes[mistakes.argmax()] if mistakes.any() else None,
            "confused": metrics.share(mistakes.max(), windows),
        }

    def _fault(self, index: int) -> dict[str, Any]:
        trial = self._trials[index]
        assert trial.condition
        sensor = list(self._rig.sensors)[trial.broken[0]]
        return {"fault": trial.condition.name, "sensor": sensor} | self._cost(self._faulty, index)

    def _cost(self, right: Floats, index: int) -> dict[str, Any]:
        """The loss is against the same windows with no fault."""
        windows = self._windows[index]
        balanced = metrics.balanced_accuracy(right[index], windows)
        return {
            "accuracy": metrics.share(right[index].sum(), windows.sum()),
            "balanced_accuracy": balanced,
            "loss": metrics.balanced_accuracy(self._healthy[index], windows) - balanced,
        }
