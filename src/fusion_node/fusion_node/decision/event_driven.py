"""Event-driven fusion with the uncertain event (Roheda et al., eq. 9 to 13).

Arrays are (windows, reports, classes) for probabilities and (windows, reports) for degrees of
confidence. The joint distribution has (classes + 1)^reports cells, and is never built.
"""

from typing import NamedTuple

import numpy as np

from vedette_core.arrays import Floats

_TINY = 1e-300


class Fused(NamedTuple):
    """`probabilities` sum to 1. `conflict` is the mass that eq. 12 gives to no class."""

    probabilities: Floats
    doc: Floats
    conflict: Floats


def fuse(probabilities: Floats, doc: Floats, rho: float = 0.0) -> Fused:
    """Mix the couplings of least and of most mutual information, by eq. 11."""
    doc = doc.astype(np.float64)
    certain = doc[..., None] * probabilities
    log_mass, uncertain = _independent(certain, 1 - doc)
    if rho:
        coupled, coupled_uncertain = _coupled(certain, 1 - doc)
        log_mass = np.logaddexp(log_mass + np.log(1 - rho + _TINY), np.log(rho * coupled + _TINY))
        uncertain = (1 - rho) * uncertain + rho * coupled_uncertain
    peak = log_mass.max(1, keepdims=True)
    relative = np.exp(log_mass - peak)
    total = relative.sum(1, keepdims=True)
    agreed = (total * np.exp(peak))[:, 0]
    return Fused(relative / total, 1 - uncertain, np.maximum(1 - uncertain - agreed, 0))


def _independent(certain: Floats, uncertain: Floats) -> tuple[Floats, Floats]:
    """Eq. 12 factorises: every report says this class or is uncertain, less all being uncertain.

    It is taken in logarithms, since the mass of agreement vanishes with many sensors.
    """
    allowing = np.log(certain + uncertain[..., None] + _TINY).sum(1)
    none = np.log(uncertain + _TINY).sum(1)
    return allowing + np.log(_TINY - np.expm1(none[:, None] - allowing)), np.exp(none)


def _coupled(certain: Floats, uncertain: Floats) -> tuple[Floats, Floats]:
    """A greedy coupling of least entropy: join every report's likeliest remaining event.

    Each round empties at least one event, so there are at most reports * (classes + 1) rounds.
    """
    left = np.concatenate([certain, uncertain[..., None]], 2)
    windows, reports, events = left.shape
    rows, columns = np.arange(windows), np.arange(reports)
    mass = np.zeros((windows, events))
    for _ in range(reports * events):
        chosen = left.argmax(2)
        weight = left.max(2).min(1)
        if not (weight > 1e-12).any():
            break
        left[rows[:, None], columns, chosen] -= weight[:, None]
        said = chosen.min(1)
        agree = ((chosen == said[:, None]) | (chosen == events - 1)).all(1)
        mass[rows, said] += weight * agree
    return mass[:, :-1], mass[:, -1]
