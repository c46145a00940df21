"""Weighs the evidence against each sensor into a state, a cause and a share of trust.

Arrays are (windows, sensors).
"""

from typing import NamedTuple

import numpy as np

from fusion_node.health.damage import DIAGNOSES, DamageDetector
from fusion_node.health.tracking import Tracker, blame, deadlocked, outvoted
from fusion_node.hidden_space.readings import OK, Readings
from fusion_node.model import FusionModel
from vedette_core.arrays import Bools, Floats, Ints

# The first causes are in the order of DIAGNOSES.
CAUSES = (
    "its signal is unlike anything in training",
    "its signal is too noisy",
    "its signal is flat: stuck, zeroed or covered",
    "its signal is too weak or too strong",
    "its level has drifted",
    "it keeps contradicting the other sensors",
    "it often contradicts the other sensors, so it is trusted less",
    "messages are being lost, so it is trusted less",
    "the scene is unfamiliar to every sensor at once",
    "",
)
_DISSENT, _DOUBT, _LOSS, _SCENE, _NONE = range(len(DIAGNOSES), len(CAUSES))
_FLAT = DIAGNOSES.index("flat")
# From this share of its limit on, dissent is given as the reason of a sensor that is still ok.
_DOUBTED_SHARE = 0.4
# No sensor that is still called ok is silenced altogether.
_LEAST_TRUST = 0.05


class Health(NamedTuple):
    """`trust` is 1 - p_D of eq. 14, and `cause` indexes `CAUSES`."""

    damage: Floats
    damaged: Bools
    cause: Ints
    trust: Floats


class HealthMonitor:
    def __init__(self, model: FusionModel) -> None:
        self._calibration = model.calibration
        sensors = model.calibration.sensors.values()
        self._detector = DamageDetector(model)
        self._threshold = np.array([sensor.damage_threshold for sensor in sensors])
        self._dissent_limit = np.array([sensor.dissent_limit for sensor in sensors])
        calibration = model.calibration
        self._tracker = Tracker(model)
        # The classifiers have learnt from faulty signals, so a familiar fault keeps some say.
        kept = {"noisy": calibration.trust_when_noisy, "flat": calibration.trust_when_flat}
        self._residual_trust = np.array(
            [kept.get(name, calibration.trust_when_miscalibrated) for name in DIAGNOSES]
        )
        self._lossy_below = 0.9 * np.array([sensor.usual_coverage for sensor in sensors])

    def assess(self, readings: Readings, probabilities: Floats) -> Health:
        present = readings.status == OK
        damage, cause, familiar = self._detector.assess(
            readings.hidden, readings.signature, present
        )
        damaged = present & (damage > self._threshold)
        if self._calibration.as_published:
            assert self._calibration.tracking_limit is not None
            voted = outvoted(readings.hidden, present, self._calibration.tracking_limit)
            cause = np.where(damaged, cause, np.where(voted, _DISSENT, _NONE))
            return Health(damage, damaged | voted, cause, (1 - damage) * present)

        sound = (1 - damage) * present
        wrong, dissent = self._tracker.follow(probabilities, sound, readings.fresh)
        trust = sound + damage * familiar * self._residual_trust[cause] * present
        trust *= 1 - wrong * ~deadlocked(probabilities, sound > 0.5)[:, None]
        blamed = blame(dissent, self._dissent_limit)
        doubted = np.where(dissent > _DOUBTED_SHARE * self._dissent_limit, _DOUBT, _NONE)
        cause = np.where(damaged, cause, np.where(blamed > 0.5, _DISSENT, doubted))
        damage = np.maximum(damage, blamed)

        if damaged.any():
            excusable = damaged & (cause != _FLAT)
            lossy = excusable & (readings.coverage < self._lossy_below)
            scene = excusable & self._all_moved(excusable, present & (cause != _FLAT))
            cause = np.where(lossy, _LOSS, np.where(scene, _SCENE, cause))
            damage = np.where(lossy | scene, damage / 2, damage)
        damaged = present & (damage > self._threshold)
        return Health(
            damage, damaged, cause, np.maximum(trust, _LEAST_TRUST * (present & ~damaged))
        )

    @staticmethod
    def _all_moved(suspect: Bools, moving: Bools) -> Bools:
        """Most of the rig turning strange together, with no sensor to say otherwise, is a scene."""
        count = suspect.sum(1, keepdims=True)
        return (count == moving.sum(1, keepdims=True)) & (count > max(1, suspect.shape[1] / 2))
