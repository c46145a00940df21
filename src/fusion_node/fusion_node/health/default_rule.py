"""Weighs the evidence against each sensor into a state, a cause and a share of trust.

Arrays are (windows, sensors).
"""

import numpy as np

from fusion_node.health.detector import CAUSES, DIAGNOSES, DamageDetector
from fusion_node.health.rule import Cause, Health
from fusion_node.health.tracking import Tracker, blame, deadlocked
from fusion_node.hidden_space.readings import OK, Readings
from fusion_node.model import FusionModel
from vedette_core.arrays import Bools, Floats

# From this share of its limit on, dissent is given as the reason of a sensor that is still ok.
_DOUBTED_SHARE = 0.4
# No sensor that is still called ok is silenced altogether.
_LEAST_TRUST = 0.05


class DefaultRule:
    """Combines each signal's own damage with its lasting disagreement with the others."""

    def __init__(self, model: FusionModel) -> None:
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
        damage, diagnosis, familiar = self._detector.assess(
            readings.hidden, readings.signature, present
        )
        damaged = present & (damage > self._threshold)
        cause = CAUSES[diagnosis]
        sound = (1 - damage) * present
        wrong, dissent = self._tracker.follow(probabilities, sound, readings.fresh)
        trust = sound + damage * familiar * self._residual_trust[diagnosis] * present
        trust *= 1 - wrong * ~deadlocked(probabilities, sound > 0.5)[:, None]
        blamed = blame(dissent, self._dissent_limit)
        doubted = np.where(
            dissent > _DOUBTED_SHARE * self._dissent_limit, Cause.DOUBTED, Cause.NONE
        )
        cause = np.where(damaged, cause, np.where(blamed > 0.5, Cause.CONTRADICTED, doubted))
        damage = np.maximum(damage, blamed)

        if damaged.any():
            suspect = damaged & (cause != Cause.FLAT)
            lossy = suspect & (readings.coverage < self._lossy_below)
            scene = suspect & self._all_moved(suspect, present & (cause != Cause.FLAT))
            cause = np.where(lossy, Cause.LOSSY, np.where(scene, Cause.NEW_SCENE, cause))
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
