"""Classical rules for fusing decisions.

Each takes `reports` (..., sensors, classes) and `present` (..., sensors), and gives scores
(..., classes) that are all zero where it has no answer.
"""

import numpy as np

from vedette_core.arrays import Bools, Floats

_TINY = 1e-9


def averaging(reports: Floats, present: Bools) -> Floats:
    return similar_sensors(reports, present, np.ones(present.shape[-1]))


def dempster_shafer(reports: Floats, present: Bools, reliability: Floats) -> Floats:
    """Dempster's rule, after each report is discounted by its sensor's `reliability` (sensors,).

    Masses lie on single classes and on the whole frame, so a class gets every product in which
    each sensor chose it or the frame, less the one in which all chose the frame.
    """
    trust = (present * reliability)[..., None]
    return (trust * reports + 1 - trust).prod(-2) - (1 - trust).prod(-2)


def similar_sensors(reports: Floats, present: Bools, reliability: Floats) -> Floats:
    """The report most consistent with them all: least weighted KL divergence, from their mean."""
    weights = present * reliability
    weights = weights / np.maximum(weights.sum(-1, keepdims=True), _TINY)
    return np.einsum("...sc,...s->...c", reports, weights)


def dissimilar_sensors(reports: Floats, present: Bools, reliability: Floats) -> Floats:
    """Each sensor brings new evidence, so the reports multiply, each raised to its reliability."""
    logs = np.einsum("...sc,...s->...c", np.log(reports + _TINY), present * reliability)
    scores = np.exp(logs - logs.max(-1, keepdims=True))
    return scores / scores.sum(-1, keepdims=True) * present.any(-1, keepdims=True)


def similar_then_dissimilar(
    reports: Floats, present: Bools, reliability: Floats, families: list[list[int]]
) -> Floats:
    """Sensors of one family count as similar, and the families as dissimilar."""
    pooled = [
        similar_sensors(reports[..., members, :], present[..., members], reliability[members])
        for members in families
    ]
    heard = np.stack([present[..., members].any(-1) for members in families], -1)
    best = np.array([reliability[members].max() for members in families])
    return dissimilar_sensors(np.stack(pooled, -2), heard, best)
