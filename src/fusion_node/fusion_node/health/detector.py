"""How likely each sensor is to be damaged, judged from one window alone.

Arrays are (windows, sensors, ...).
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fusion_node.health.clusters import Clusters
from fusion_node.health.cross_check import revision
from fusion_node.health.rule import Cause
from fusion_node.model import FusionModel
from vedette_core.arrays import Array, Bools, Floats, Ints

# What the default generator tells apart. Their logits open its signature.
DIAGNOSES = ("healthy", "noisy", "flat", "gain", "drift")
# The cause that goes with each. A damaged signal that is diagnosed healthy is only unfamiliar.
CAUSES = np.array([Cause.UNFAMILIAR, Cause.NOISY, Cause.FLAT, Cause.GAIN, Cause.DRIFT])
_DISTANCE_SHARPNESS = 10
_DIAGNOSIS_SHARPNESS = 2


def logistic(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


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
        self._healthy = Clusters(model.arrays["healthy_clusters"])
        self._distance_limit = np.array([sensor.distance_limit for sensor in sensors])
        self._diagnosis_limit = np.array([sensor.diagnosis_limit for sensor in sensors])
        self._faulty_limit = np.array([sensor.faulty_distance_limit for sensor in sensors])
        self._faulty = Clusters(model.arrays["faulty_clusters"])
        self._scale = model.arrays["statistic_scale"]

    def assess(self, hidden: Floats, signature: Floats, present: Bools) -> Damage:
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
