"""The default health rule: a sensor is trusted as far as it looks healthy and agrees with others.

For a sensor with suspicion s, prior DoC a, and a report p over C classes:

    L(c) = a C p(c) + 1 - a                     the report's likelihood; 1 if flat or absent
    q(c) ~ the product of the others' L(c)      what its peers believe
    g <- min(0.95 g + 0.3 log sum L q, 4)       its agreement with them, window after window
    t ~ sigmoid(4 (1 - s) + g)                  scaled so that the most trusted sensor has 1
    DoC = t (a + (max a - a) sigmoid(-max g))   skill counts only while some sensors agree

Of two sensors, each agrees exactly as much as the other, so disagreement alone moves no weight
between them and blames neither. Arrays are (windows, sensors, ...).
"""

from dataclasses import dataclass, replace

import numpy as np

from fusion_node.health.detector import DamageDetector, sigmoid
from fusion_node.health.fading import FadingSum
from fusion_node.health.rule import LOSSY_SHARE, Cause, Health
from fusion_node.hidden_space.classifiers import softmax
from fusion_node.hidden_space.readings import OK, Readings
from fusion_node.model import FusionModel
from vedette_core.arrays import Bools, Floats

# A new scene changes a signal's level. It does not make it noisy, flat or distorted.
_LEVEL_CAUSES = (Cause.UNFAMILIAR, Cause.GAIN, Cause.DRIFT)


@dataclass(frozen=True)
class TrustSettings:
    """The constants of the equations above, and the dissent at which a sensor is damaged."""

    healthy_log_odds: float = 4.0
    memory: float = 0.95
    step: float = 0.3
    dissent_limit: float = 14.0

    def at_pace(self, pace: float) -> "TrustSettings":
        """For a hop `pace` times as long: agreement settles as soon, and at the same level."""
        memory = self.memory**pace
        return replace(self, memory=memory, step=self.step * ((1 - memory) / (1 - self.memory)))


class DefaultRule:
    """Remembers each sensor's agreement from call to call, until a window is `fresh`."""

    def __init__(self, model: FusionModel, settings: TrustSettings | None = None) -> None:
        sensors = model.calibration.sensors.values()
        self._settings = (settings or TrustSettings()).at_pace(model.calibration.pace)
        self._detector = DamageDetector(model)
        self._prior_doc = model.prior_doc
        self._lossy_below = LOSSY_SHARE * np.array([sensor.usual_coverage for sensor in sensors])
        self._agreement = FadingSum(self._settings.memory, self._settings.healthy_log_odds)

    def assess(self, readings: Readings, probabilities: Floats) -> Health:
        """Each sensor's health, from its readings and its reports (windows, sensors, classes)."""
        present, settings = readings.status == OK, self._settings
        suspicion, cause = self._detector.assess(readings.hidden, readings.signature, present)
        suspect = suspicion > 0.5
        heard = present & ~(suspect & (cause == Cause.FLAT))
        support = _support(probabilities, self._prior_doc * heard)
        agreement = self._agreement.follow(settings.step * support, readings.fresh)
        trust = heard * sigmoid(settings.healthy_log_odds * (1 - suspicion) + agreement)
        trust /= trust.max(1, keepdims=True) + 1e-300
        discord = sigmoid(-np.where(heard, agreement, -np.inf).max(1, keepdims=True))
        doc = trust * (self._prior_doc + (self._prior_doc.max() - self._prior_doc) * discord)

        # When several sensors' levels move and none stays put, the scene may be what changed.
        moved = suspect & np.isin(cause, _LEVEL_CAUSES)
        scene = moved & ((moved.sum(1) > 1) & (suspect == present).all(1))[:, None]
        dissent = _dissent(agreement, heard) / settings.dissent_limit
        damage = np.maximum(suspicion / (1 + scene), 1 - 1 / (1 + dissent**4))
        lossy = readings.coverage < self._lossy_below
        cause = np.select(
            [scene, suspect & ~(lossy & (cause == Cause.UNFAMILIAR)), dissent > 1, lossy],
            [Cause.NEW_SCENE, cause, Cause.CONTRADICTED, Cause.LOSSY],
            np.where(dissent > 0.5, Cause.DOUBTED, Cause.NONE),
        )
        return Health(damage, damage > 0.5, cause, trust, doc)


def _support(probabilities: Floats, doc: Floats) -> Floats:
    """The log odds that each report tells of the scene that the others see, and is not chance."""
    likelihood = 1 + doc[..., None] * (probabilities * probabilities.shape[2] - 1)
    logarithm = np.log(likelihood)
    peers = softmax(logarithm.sum(1, keepdims=True) - logarithm)
    return np.log((likelihood * peers).sum(2))


def _dissent(agreement: Floats, heard: Bools) -> Floats:
    """How far each agreement lies below the (lower) median, so that only a minority can dissent."""
    ordered = np.sort(np.where(heard, agreement, np.inf))
    median = np.take_along_axis(ordered, (heard.sum(1, keepdims=True) - 1) // 2, 1)
    return np.where(heard, np.maximum(median - agreement, 0), 0)
