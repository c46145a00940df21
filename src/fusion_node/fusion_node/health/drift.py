"""Tells when a sensor that is not damaged keeps sitting apart from what training saw.

A window is measured against whatever in training is nearest to it, so doing one known thing for a
long time is no drift. A sensor has drifted while most of its last minutes are remote.
"""

import math
from collections import deque
from collections.abc import Sequence
from itertools import compress

import numpy as np

from fusion_node.health.detector import DamageDetector
from fusion_node.health.unlabelled_rule import UnlabelledRule
from fusion_node.hidden_space.readings import Readings
from fusion_node.model import FusionModel
from fusion_node.records import Decision
from fusion_node.windowing.collector import Frame
from vedette_core.arrays import Bools, Floats

DRIFT_SECONDS = 180
DRIFT_ADVICE = (
    "its recent windows keep sitting apart from training's; if the robot, its site or the mount "
    "has changed, record a few healthy minutes and run `vedette calibrate`"
)
_LOOKS = 90
# Healthy validation runs' medians reached 1.7 and 0.65 on three rigs.
_REMOTE_MISFIT, _REMOTE_DISTANCE = 2.0, 0.75


def drift_warning(sensor: str) -> str:
    """What a user is told of a sensor that has drifted."""
    return f"{sensor} has drifted: {DRIFT_ADVICE}"


class Remoteness:
    """How far windows lie from training's. Arrays are (windows, sensors)."""

    def __init__(self, model: FusionModel) -> None:
        self._judge = DamageDetector(model) if model.rig.classes else UnlabelledRule(model)

    def distances(self, readings: Readings) -> Floats:
        """To the nearest healthy cluster, as a share of the distance that means damage."""
        if isinstance(self._judge, UnlabelledRule):
            return self._judge.distances(readings)
        return self._judge.distances(readings.hidden, readings.signature)

    def of(self, readings: Readings) -> Floats:
        """Over 1 where a window is far from every cluster, or from every class."""
        remoteness = self.distances(readings) / _REMOTE_DISTANCE
        if readings.misfit.size:
            return np.maximum(remoteness, readings.misfit.min(2) / _REMOTE_MISFIT)
        return remoteness


class DriftWatch:
    """Looks at a window every two seconds or so. A model of the paper's recipe shows no drift."""

    def __init__(self, model: FusionModel) -> None:
        calibration, hop = model.calibration, model.rig.hop
        can_tell = calibration.finds_damage and not calibration.as_published
        self._model, self._remoteness = model, Remoteness(model) if can_tell else None
        self._every, self._count = max(round(DRIFT_SECONDS / _LOOKS / hop), 1), 0
        self._recent: deque[Bools] = deque(maxlen=math.ceil(DRIFT_SECONDS / hop / self._every))
        self._limits = np.array([sensor.drift_limit for sensor in calibration.sensors.values()])
        self.drifted: list[str] = []
        self.ever_drifted: set[str] = set()

    def follow(self, frames: Sequence[Frame], decisions: Sequence[Decision]) -> None:
        """Take the next frames of estimates and their decisions, and update `drifted`."""
        chosen = slice(-self._count % self._every, None, self._every)
        self._count += len(frames)
        if self._remoteness is None or not frames[chosen]:
            return
        remoteness = self._remoteness.of(Readings.from_frames(frames[chosen], self._model))
        for decision, row in zip(decisions[chosen], remoteness > self._limits, strict=True):
            working = [health.state == "ok" for health in decision.sensors.values()]
            self._recent.append(row & working)
            if len(self._recent) == self._recent.maxlen:
                mostly = np.mean(self._recent, 0) > 0.5
                self.drifted = list(compress(decision.sensors, mostly & working))
                self.ever_drifted.update(self.drifted)
