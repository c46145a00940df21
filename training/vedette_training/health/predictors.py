"""What a sensor's statistics are expected to be, and the residuals on time that was held out."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans

from fusion_node.health.residuals import nearest_centres
from vedette_core.arrays import Bools, Floats

MOST_CLUSTERS = 64
_WINDOWS_IN_A_CLUSTER = 20
_MOST_CLUSTERED = 4000
_BLOCKS, _FOLDS = 15, 5
_RIDGE = 0.003
# A prediction is used if it leaves less than this share of the held-out error that the mean does.
_MOST_UNEXPLAINED = 0.7


class Regression(NamedTuple):
    """`weights` (inputs, outputs) are 0 for the outputs that are not `useful`."""

    weights: Floats
    offsets: Floats
    useful: Bools
    residuals: Floats


def cluster(points: Floats, seed: int) -> tuple[Floats, Floats]:
    """MOST_CLUSTERS centres, with repeats if there are few points, and the held-out residuals."""

    def centres(rows: Bools) -> Floats:
        some = points[rows][:: -(-rows.sum() // _MOST_CLUSTERED)]
        distinct = len(np.unique(some.round(3), axis=0))
        count = min(MOST_CLUSTERS, len(some) // _WINDOWS_IN_A_CLUSTER + 1, distinct)
        return np.asarray(KMeans(count, n_init=1, random_state=seed).fit(some).cluster_centers_)

    expected = _held_out(points, lambda fit, rest: nearest_centres(points[rest], centres(fit)))
    found = centres(np.ones(len(points), bool))
    return np.resize(found, (MOST_CLUSTERS, points.shape[1])), points - expected


def regress(inputs: Floats, outputs: Floats, *, from_others: bool = False) -> Regression:
    """Ridge regression. `from_others` is for a sensor by itself: no output sees its own input."""

    def solve(rows: Bools) -> tuple[Floats, Floats]:
        x, y = inputs[rows], outputs[rows]
        centred = x - x.mean(0)
        ridge = _RIDGE * len(x) + x.shape[1]
        inverse = np.linalg.inv(centred.T @ centred + ridge * np.eye(x.shape[1]))
        if from_others:
            weights = np.eye(len(inverse)) - inverse / inverse.diagonal()
        else:
            weights = inverse @ centred.T @ y
        return weights, y.mean(0) - x.mean(0) @ weights

    def predict(fit: Bools, rest: Bools) -> Floats:
        weights, offsets = solve(fit)
        return inputs[rest] @ weights + offsets

    residuals = outputs - _held_out(outputs, predict)
    plain = outputs - _held_out(outputs, lambda fit, _: outputs[fit].mean(0))
    useful = np.abs(residuals).sum(0) < _MOST_UNEXPLAINED * np.abs(plain).sum(0)
    weights, offsets = solve(np.ones(len(inputs), bool))
    offsets = np.where(useful, offsets, outputs.mean(0))
    return Regression(weights * useful, offsets, useful, np.where(useful, residuals, plain))


def _held_out(like: Floats, predict: Callable[[Bools, Bools], Floats]) -> Floats:
    """Each block of time as `predict(fitted rows, other rows)` gives it, when not fitted to it."""
    folds = np.arange(len(like)) * _BLOCKS // len(like) % _FOLDS
    expected = np.empty_like(like)
    for fold in range(_FOLDS):
        expected[folds == fold] = predict(folds != fold, folds == fold)
    return expected
