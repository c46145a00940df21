"""Cross-sensor tracking: finds a sensor whose signal looks fine but whose peers contradict it.

Arrays are (windows, sensors, ...).
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fusion_node.hidden_space.classifiers import softmax
from fusion_node.model import FusionModel
from vedette_core.arrays import Bools, Floats

SURE = 0.9
# No report is taken at its full word, so one window is bounded evidence.
_SURENESS = 0.95
# Chances in each window: that a sensor goes wrong, and that it recovers.
_ONSET, _RECOVERY = 0.002, 0.01
# A wrong sensor changes the class that it shows this much more often than the scene changes.
_SHOWN_CHANGE = 0.15
# Dissent fades by this factor with every window that does not renew it.
_MEMORY = 0.95
# Dissent stops this far past its limit, so that a sensor that recovers soon rejoins.
_OVERSHOOT = 2.0


def _disagreement(likelihood: Floats, trust: Floats) -> Floats:
    """The log odds that each report has nothing to do with what the others see in its window.

    Zero with fewer than three trusted sensors: of two that disagree, neither can be blamed.
    """
    log_likelihood = np.log(likelihood)
    peers = softmax(log_likelihood.sum(1, keepdims=True) - log_likelihood)
    return -np.log((likelihood * peers).sum(2)) * (trust.sum(1, keepdims=True) > 2.5)


def deadlocked(probabilities: Floats, working: Bools) -> Bools:
    """Half the working sensors are sure of one class and half of another, so none may be doubted.

    In time the filter would side with one half, for the slightest of reasons.
    """
    votes = ((probabilities > SURE) & working[..., None]).sum(1)
    return (2 * votes == working.sum(1, keepdims=True).clip(min=1)).sum(1) == 2


def blame(dissent: Floats, limit: Floats) -> Floats:
    """The probability that each sensor is the one to declare damaged.

    They compete, since a wrong sensor also makes its peers disagree with it.
    """
    odds = np.exp(dissent - limit)
    return odds / (odds.sum(1, keepdims=True) + 1)


class _Belief(NamedTuple):
    """Of several recordings at once: arrays are (recordings, sensors or 1, classes or 1).

    `wrong` is each sensor's chance of being wrong if the scene is of that class, and `shown` is
    the class that it shows if so.
    """

    scene: Floats
    wrong: Floats
    shown: Floats
    dissent: Floats


class Tracked(NamedTuple):
    """The chance that each sensor is wrong, and its lasting disagreement with the others."""

    wrong: Floats
    dissent: Floats


class Tracker:
    """A hidden Markov filter over the scene's class and over which sensors are wrong.

    Given the class, the sensors' chains are independent, so a window costs sensors x classes.
    `scene_change` is the chance of a new class in each window. The lower it is, the more a sensor
    that keeps to what all of them saw before is believed over peers that scatter.
    """

    def __init__(self, model: FusionModel) -> None:
        rig, calibrated = model.rig, model.calibration.sensors.values()
        sensors, classes = len(rig.sensors), len(rig.classes)
        self._change, self._even = model.calibration.scene_change, 1 / classes
        self._shown_change = min(_SHOWN_CHANGE + 3 * self._change, 1)
        self._most_dissent = np.array([[one.dissent_limit + _OVERSHOOT] for one in calibrated])
        # A sensor that is often mistaken anyway is not damaged for being so.
        self._sureness = _SURENESS * np.array([[one.skill] for one in calibrated])
        # Windows that overlap say much the same thing.
        self._novelty = min(rig.hop / rig.window, 1) ** 0.5
        self._belief = self._prior = _Belief(
            np.full((1, 1, classes), self._even),
            np.full((1, sensors, classes), _ONSET),
            np.full((1, sensors, classes), self._even),
            np.zeros((1, sensors, 1)),
        )

    def follow(self, probabilities: Floats, trust: Floats, fresh: Bools) -> Tracked:
        """Go on from the last call. What is known is forgotten where `fresh`, (windows,)."""
        weight = self._sureness * trust[..., None]
        likelihood = weight * probabilities / self._even + 1 - weight
        surprise = _disagreement(likelihood, trust)[..., None]
        evidence = likelihood**self._novelty
        evidence /= evidence.mean(2, keepdims=True)
        wrong, dissent = np.empty(trust.shape), np.empty(trust.shape)

        # The recordings advance side by side, longest first, so that those left are a prefix.
        starts = [0, *(np.flatnonzero(fresh[1:]) + 1).tolist()]
        spans = sorted(pairwise([*starts, len(fresh)]), key=lambda span: span[0] - span[1])
        beliefs = [self._prior if fresh[start] else self._belief for start, _ in spans]
        belief = _Belief(*map(np.concatenate, zip(*beliefs, strict=True)))
        rows, done = np.array([start for start, _ in spans]), 0
        for last, (start, end) in reversed(list(enumerate(spans))):
            for _ in range(end - start - done):
                belief = self._step(belief, evidence[rows], surprise[rows])
                wrong[rows] = (belief.scene * belief.wrong).sum(2)
                dissent[rows] = belief.dissent[..., 0]
                rows += 1
            if end == len(fresh):
                self._belief = _Belief(*(part[last:] for part in belief))
            belief = _Belief(*(part[:last] for part in belief))
            rows, done = rows[:last], end - start
        return Tracked(wrong, dissent)

    def _step(self, last: _Belief, evidence: Floats, surprise: Floats) -> _Belief:
        change, stay = self._change * self._even, 1 - self._change
        shown = (last.shown + self._shown_change * (self._even - last.shown)) * evidence
        predicted = shown.sum(2, keepdims=True)
        # A new class inherits the chance of being wrong that the sensor had over all the old ones.
        joint = last.scene * last.wrong
        scene = stay * last.scene + change
        was_wrong = (stay * joint + change * joint.sum(2, keepdims=True)) / scene

        # A report that has just gone wrong may be anything; one that stays so keeps to its class.
        is_wrong = _ONSET + was_wrong * ((1 - _RECOVERY) * predicted - _ONSET)
        either = is_wrong + (1 - _ONSET - was_wrong * (1 - _ONSET - _RECOVERY)) * evidence
        scene = softmax(np.log(scene) + np.log(either).sum(1, keepdims=True))
        dissent = _MEMORY * last.dissent + surprise
        # Lowering them all together keeps the order, by which the blame goes.
        dissent -= np.maximum((dissent - self._most_dissent).max(1, keepdims=True), 0)
        dissent = np.maximum(dissent, 0)
        return _Belief(scene, is_wrong / either, shown / predicted, dissent)
