"""Counts right answers by trial, method and group, and turns them into the report's scores."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fusion_node.decision.decider import UNKNOWN, UNKNOWN_REASONS
from vedette_core.arrays import Floats, Ints
from vedette_core.config.rig import Rig
from vedette_tools.evaluation.outcome import UNLABELLED, VEDETTE, Outcome
from vedette_tools.evaluation.scores import metrics
from vedette_tools.evaluation.trials.conditions import Condition, Trial

Scores = dict[str, dict[str, Any]]


class AccuracyTally:
    """Healthy scores use every labelled window. Scores under faults use those inside the fault."""

    def __init__(
        self, rig: Rig, trials: Sequence[Trial], methods: Sequence[str], groups: int, seed: int
    ) -> None:
        self.methods, self.trials = list(methods), trials
        self._rig, self._sensors, classes = rig, list(rig.sensors), len(rig.classes)
        self._bootstrap = metrics.Bootstrap(groups, seed)
        self._right = np.zeros((len(methods), len(trials), groups))
        self._unknown = np.zeros_like(self._right)
        self._totals = np.zeros((len(trials), groups))
        self._healthy_right = np.zeros((len(methods), groups))
        self.healthy_totals = np.zeros(groups)
        self._confusions = np.zeros((len(methods), classes, classes + 1), np.int64)
        self._faulty_confusions = np.zeros_like(self._confusions)
        self._reasons = np.zeros((2, len(UNKNOWN_REASONS)), np.int64)
        self._calibration = np.zeros((2, 3, metrics.CALIBRATION_BINS))
        self.half = max(1, len(self._sensors) // 2)
        self._half_broken = self.select(lambda one: one.standard, lambda count: count == self.half)

    def add(self, outcome: Outcome) -> None:
        truth, classes = outcome.truth, self._confusions.shape[1]
        labelled = truth != UNLABELLED
        inside = labelled & outcome.span.inside
        predicted = np.array([outcome.predictions[method] for method in self.methods])
        right, unknown = predicted == truth, predicted == UNKNOWN
        for group in np.unique(outcome.groups[labelled]):
            own = outcome.groups == group
            scored = outcome.tried[:, None] & inside & own
            self._right[..., group] += (right & scored).sum(2)
            self._unknown[..., group] += (unknown & scored).sum(2)
            self._totals[:, group] += scored.sum(1)
            self._healthy_right[:, group] += right[:, 0, labelled & own].sum(1)
            self.healthy_totals[group] += (labelled & own).sum()

        healthy = (np.arange(len(self.trials)) == 0)[:, None] & labelled
        faulty = (self._half_broken > 0)[:, None] & inside
        truths, ours = np.broadcast_to(truth, healthy.shape), self.methods.index(VEDETTE)
        for scored, confusions, reasons, bins in zip(
            (healthy, faulty),
            (self._confusions, self._faulty_confusions),
            self._reasons,
            self._calibration,
            strict=True,
        ):
            for matrix, labels in zip(confusions, predicted, strict=True):
                matrix += metrics.confusion(truths[scored], labels[scored], classes)
            reasons += np.bincount(outcome.reasons[scored], minlength=len(reasons))
            answered = scored & ~unknown[ours]
            bins += metrics.calibration_counts(outcome.confidence[answered], right[ours][answered])

    def select(
        self, fault: Callable[[Condition], bool], count: Callable[[int], bool] = lambda _: True
    ) -> Floats:
        """Trials' weights: each chosen fault counts the same, and so does each count within it."""
        cells = [
            (trial.condition, len(trial.broken))
            if trial.condition and fault(trial.condition) and count(len(trial.broken))
            else None
            for trial in self.trials
        ]
        subsets = Counter(cell for cell in cells if cell)
        counts = Counter(condition for condition, _ in subsets)
        return np.array([1 / subsets[cell] / counts[cell[0]] if cell else 0 for cell in cells])

    def only(self, trial: Trial) -> Floats:
        return np.array([float(one == trial) for one in self.trials])

    def scores(self, weights: Floats) -> Scores:
        """Empty where no window was scored."""
        totals = weights @ self._totals
        if not totals.any():
            return {}
        return {
            method: self._score(weights @ right, totals, (weights @ unknown).sum())
            for method, right, unknown in zip(self.methods, self._right, self._unknown, strict=True)
        }

    def accuracies(self, weights: Floats) -> dict[str, float]:
        total = float((weights @ self._totals).sum())
        right = (self._right.sum(2) @ weights).tolist()
        pairs = zip(self.methods, right, strict=True)
        return {method: count / total for method, count in pairs if total}

    def healthy(self) -> Scores:
        scores = {
            method: self._score(right, self.healthy_totals, matrix[:, -1].sum())
            for method, right, matrix in zip(
                self.methods, self._healthy_right, self._confusions, strict=True
            )
        }
        return _in_detail(scores, self._confusions, self._reasons[0])

    def half_broken(self) -> Scores:
        scores = self.scores(self._half_broken)
        return scores and _in_detail(scores, self._faulty_confusions, self._reasons[1])

    def always(self) -> dict[str, Any]:
        """The score for one answer throughout: the background, or else the commonest class."""
        windows, classes = self._confusions[0].sum(1), self._rig.classes
        background = [at for at, name in enumerate(classes) if name in self._rig.background_classes]
        answer = max(background or range(len(classes)), key=lambda at: windows[at])
        right = windows * (np.arange(len(classes)) == answer)
        return {
            "label": classes[answer],
            "is_background": bool(background),
            "accuracy": metrics.share(right.sum(), windows.sum()),
            "balanced_accuracy": metrics.balanced_accuracy(right, windows),
        }

    def summary(self) -> dict[str, Any]:
        conditions = dict.fromkeys(trial.condition for trial in self.trials if trial.condition)
        ours = self.methods.index(VEDETTE)
        healthy, failed = self.healthy(), self._by_count(lambda one: one.standard)
        return {
            "healthy": healthy,
            "always": self.always(),
            "half_broken": {"sensors": self.half, "scores": self.half_broken()},
            "confusion": {
                "healthy": self._confusions[ours].tolist(),
                "half_broken": self._faulty_confusions[ours].tolist(),
            },
            "calibration": {
                "healthy": metrics.calibration(self._calibration[0]),
                "half_broken": metrics.calibration(self._calibration[1]),
            },
            "failed_sensors": {"0": healthy} | failed if failed else {},
            "faults": {one.name: fault for one in conditions if (fault := self._fault(one))},
        }

    def _fault(self, condition: Condition) -> dict[str, Any] | None:
        by_count = self._by_count(condition.__eq__)
        if not by_count:
            return None
        return {
            "kind": condition.kind,
            "amount": condition.amount,
            "left_out_of_training": condition.left_out,
            "in_the_mean": condition.standard,
            "by_count": by_count,
            "by_sensors": [
                {"sensors": [self._sensors[index] for index in trial.broken], "accuracy": found}
                for trial in self.trials
                if trial.condition == condition and (found := self.accuracies(self.only(trial)))
            ],
        }

    def _by_count(self, fault: Callable[[Condition], bool]) -> dict[str, Scores]:
        counts = sorted({len(trial.broken) for trial in self.trials[1:]})
        scores = {str(count): self.scores(self.select(fault, count.__eq__)) for count in counts}
        return {count: found for count, found in scores.items() if found}

    def _score(self, right: Floats, totals: Floats, unknown: float) -> dict[str, Any]:
        return {
            "accuracy": metrics.share(right.sum(), totals.sum()),
            "interval": self._bootstrap.interval(right, totals),
            "unknown": metrics.share(unknown, totals.sum()),
        }


def _in_detail(scores: Scores, confusions: Ints, reasons: Ints) -> Scores:
    """With what each method's confusion matrix tells, and why Vedette's label was unknown."""
    for score, matrix in zip(scores.values(), confusions, strict=True):
        score["balanced_accuracy"] = metrics.balanced_accuracy(matrix.diagonal(), matrix.sum(1))
        score["macro_f1"] = metrics.macro_f1(matrix)
    shares = zip(UNKNOWN_REASONS, (reasons / reasons.sum()).tolist(), strict=True)
    scores[VEDETTE]["unknown_by_reason"] = {reason: share for reason, share in shares if reason}
    return scores
