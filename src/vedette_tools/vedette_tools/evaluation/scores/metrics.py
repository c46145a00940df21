"""Scores. Labels are class indices, and a prediction of -1 is unknown, which counts as wrong."""

from typing import Any

import numpy as np

from vedette_core.arrays import Array, Bools, Floats, Ints

CALIBRATION_BINS = 10
_RESAMPLES = 2000


class Bootstrap:
    """95% intervals from resampling whole groups, since one group's windows are not independent."""

    def __init__(self, groups: int, seed: int) -> None:
        chances = np.full(groups, 1 / groups)
        self._draws = np.random.default_rng(seed).multinomial(groups, chances, _RESAMPLES)

    def interval(self, counts: Array, totals: Array) -> list[float] | None:
        """For sum(counts) / sum(totals), given both by group. One group gives no interval."""
        if np.count_nonzero(totals) < 2:
            return None
        drawn = self._draws @ totals
        ratios = (self._draws @ counts)[drawn > 0] / drawn[drawn > 0]
        return np.percentile(ratios, [2.5, 97.5]).tolist()


def share(count: Any, total: Any) -> float | None:
    return float(count / total) if total else None


def confusion(truth: Ints, predicted: Ints, classes: int) -> Ints:
    """Rows are true classes. Columns are predicted classes, and then unknown."""
    cells = truth * (classes + 1) + predicted % (classes + 1)
    return np.bincount(cells, minlength=classes * (classes + 1)).reshape(classes, -1)


def balanced_accuracy(right: Array, windows: Array) -> float:
    """The mean accuracy of the classes that have windows, given both counts by class."""
    return float(np.mean(right[windows > 0] / windows[windows > 0]))


def macro_f1(matrix: Ints) -> float:
    """The mean F1 over the classes that are true or predicted at least once."""
    both = matrix.sum(1) + matrix[:, :-1].sum(0)
    return float(np.mean(2 * matrix.diagonal()[both > 0] / both[both > 0]))


def calibration_counts(confidence: Floats, right: Bools) -> Floats:
    """(3, bins): windows, summed confidence and right answers. Those of two sets add up."""
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(np.intp), CALIBRATION_BINS - 1)
    sums = [np.bincount(bins, weights, CALIBRATION_BINS) for weights in (None, confidence, right)]
    return np.array(sums, np.float64)


def calibration(counts: Floats) -> dict[str, Any]:
    windows, confidence, right = counts
    return {
        "expected_error": share(np.abs(confidence - right).sum(), windows.sum()),
        "bins": [
            {"windows": int(count), "confidence": sure / count, "accuracy": hits / count}
            for count, sure, hits in counts.T.tolist()
            if count
        ],
    }


def auroc(healthy: Floats, faulty: Floats) -> float | None:
    """The chance that a faulty window scores above a healthy one. A tie counts half."""
    ordered = np.sort(healthy)
    below = np.searchsorted(ordered, faulty, "left") + np.searchsorted(ordered, faulty, "right")
    return share(below.sum() / 2, len(healthy) * len(faulty))


def windows_until(happened: Bools) -> float:
    """1 if it happens in the first window, and infinity if it never does."""
    return float(happened.argmax() + 1) if happened.any() else np.inf


def count_onsets(flags: Bools) -> Ints:
    """How many separate stretches are true along the first axis."""
    return (np.diff(flags.astype(np.int8), axis=0, prepend=0) > 0).sum(0)
