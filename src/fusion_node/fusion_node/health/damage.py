"""How likely each sensor is to be damaged, judged from one window alone.

Arrays are (windows, sensors, ...).
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fusion_node.health.cross_check import revision
from fusion_node.model import FusionModel
from vedette_core.arrays import Array, Bools, Floats, Ints

# What the default generator tells apart. Their logits open its signature.
DIAGNOSES = ("healthy", "noisy", "flat", "gain", "drift")
_DISTANCE_SHARPNESS = 10
_DIAGNOSIS_SHARPNESS = 2


def logistic(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


class Clusters:
    """Each sensor's clusters, cut in training from an agglomerative tree (Algorithm 2)."""

    def __init__(self, centres: Floats) -> None:
        """`centres` is (sensors, clusters, features), or (1, ...) when the sensors share them."""
        self._doubled = np.ascontiguousarray(2 * centres.transpose(0, 2, 1))
        self._squares = np.square(centres).sum(2)[:, None]

    def distance(self, points: Floats) -> Floats:
        """The height at which each point would join the tree: eq. 16."""
        nearest = np.empty(points.shape[:2], np.float32)
        for start in range(0, len(points), 256):  # Pieces this small stay in the cache.
            scores = points[start : start + 256].transpose(1, 0, 2) @ self._doubled
            scores -= self._squares
            nearest[start : start + 256] = scores.max(2).T
        return np.sqrt(np.maximum(np.square(points).sum(2) - nearest, 0))


def describe(hidden: Floats, signature: Floats, scale: Floats) -> Floats:
    """The point that is clustered: the estimate, and the signal's statistics over their scale."""
    return np.concatenate([hidden, signature[..., len(DIAGNOSES) :] * scale], 2)


def diagnose(arrays: Mapping[str, Array], signature: Floats, present: Bools) -> Floats:
    """The logits of `DIAGNOSES`: each generator's own, revised for what the others sense."""
    own = signature[..., : len(DIAGNOSES)]
    return own + revision(arrays, signature, present) if "check_own" in arrays else own


def fault_log_odds(logits: Floats) -> Floats:
    return np.logaddexp.reduce(logits[..., 1:], axis=2) - logits[..., 0]


class Damage(NamedTuple):
    """`diagnosis` indexes `DIAGNOSES`, with 0 for a signal that is only unfamiliar.

    `familiar` is near 1 for a signal like one that training saw, whether healthy or faulty.
    """

    probability: Floats
    diagnosis: Ints
    familiar: Floats


class DamageDetector:
    def __init__(self, model: FusionModel) -> None:
        sensors = model.calibration.sensors.values()
        self._arrays = model.arrays
        self._published = model.calibration.as_published
        self._healthy = Clusters(model.arrays["healthy_clusters"])
        self._distance_limit = np.array([sensor.distance_limit for sensor in sensors])
        self._diagnosis_limit = np.array([sensor.diagnosis_limit for sensor in sensors])
        self._faulty_limit = np.array([sensor.faulty_distance_limit for sensor in sensors])
        if not self._published:
            self._faulty = Clusters(model.arrays["faulty_clusters"])
            self._scale = model.arrays["statistic_scale"]

    def assess(self, hidden: Floats, signature: Floats, present: Bools) -> Damage:
        if self._published:
            # Eq. 15 passes 1 for an estimate further off than the tree is high.
            share = np.minimum(self._healthy.distance(hidden) / self._distance_limit, 1)
            return Damage(share, np.zeros(share.shape, np.intp), np.zeros_like(share))
        points = describe(hidden, signature, self._scale)
        unfamiliar = _beyond(self._healthy.distance(points), self._distance_limit)
        logits = diagnose(self._arrays, signature, present)
        diagnosed = logistic(
            _DIAGNOSIS_SHARPNESS * (fault_log_odds(logits) - self._diagnosis_limit)
        )
        diagnosis = logits.argmax(2)
        familiar = 1 - unfamiliar
        if unfamiliar.max() > 1e-3:
            familiar = 1 - unfamiliar * _beyond(self._faulty.distance(points), self._faulty_limit)
        return Damage(np.maximum(unfamiliar, diagnosed), diagnosis, familiar)


def _beyond(distance: Floats, limit: Floats) -> Floats:
    return logistic(_DISTANCE_SHARPNESS * np.log(distance / limit + 1e-9))
