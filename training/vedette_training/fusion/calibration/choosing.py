"""Chooses a model's rules of decision by trying them on validation windows."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from fusion_node.decision.decider import Decider, Verdicts
from fusion_node.hidden_space.readings import Readings
from fusion_node.model import FusionModel
from vedette_core.arrays import Ints
from vedette_core.config.rig import Rig
from vedette_training.fusion.calibration.probing import mix

# A setting leaves its default only for a clear gain in mean log-likelihood.
_CLEAR_GAIN = 0.005

CHOICES: dict[str, tuple[Any, ...]] = {
    "fused_weight": (0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0),
    "joint_weight": (0.25, 0.4, 0.6, 0.8, 1.0),
    "trust_when_noisy": (0.0, 0.5, 1.0),
    "trust_when_flat": (0.0, 0.5, 1.0),
    "trust_when_miscalibrated": (0.0, 0.5, 1.0),
    "rho": (0.0, 0.25, 0.5, 0.75, 1.0),
    "reconstruct": (False, True),
}
# Tracking that expects a steady scene finds more wrong sensors, but may be late for a real change.
_SCENE_CHANGES = (0.002, 0.02)
_TOLERATED_LOSS = 0.005
# The trials change scene after this many window lengths, and start afresh after this many scenes.
_SCENE_LENGTH, _SCENES_IN_A_RUN = 8, 8


class Trials:
    """The validation windows as they are, and with some sensors faulty or missing.

    They are shuffled into short scenes, because a recording often holds only one class.
    """

    def __init__(
        self, rig: Rig, healthy: Readings, faulty: Readings, labels: Ints, seed: int
    ) -> None:
        random = np.random.default_rng(seed)
        chance = random.random(healthy.status.shape)
        broken, missing = chance < 0.3, chance > 0.9
        broken[(broken | missing).all(1)] = missing[(broken | missing).all(1)] = False
        length = math.ceil(_SCENE_LENGTH * max(rig.window / rig.hop, 1))
        scenes = np.cumsum(healthy.fresh | (np.arange(len(labels)) % length == 0)) - 1
        order = np.argsort(random.permutation(scenes[-1] + 1)[scenes], kind="stable")
        self._labels = labels[order]
        fresh = np.arange(len(labels)) % (length * _SCENES_IN_A_RUN) == 0
        self._readings = [
            replace(one.only(order), fresh=fresh)
            for one in (healthy, mix(healthy, faulty, broken, missing))
        ]

    def accuracy(self, model: FusionModel) -> float:
        return float(np.mean([one.labels == self._labels for one in self._verdicts(model)]))

    def log_likelihood(self, model: FusionModel) -> float:
        right = np.arange(len(self._labels)), self._labels
        chances = [one.probabilities[right] for one in self._verdicts(model)]
        return float(np.log(np.array(chances) + 1e-3).mean())

    def _verdicts(self, model: FusionModel) -> list[Verdicts]:
        return [Decider(model).weigh(readings) for readings in self._readings]


def choose(
    model: FusionModel, key: str, score: Callable[[FusionModel], float], *, climb: bool = False
) -> FusionModel:
    """The model with the best value of one setting. `climb` stops at the first that is no gain."""
    best = score(model)
    for value in CHOICES[key]:
        if value == getattr(model.calibration, key):
            continue
        candidate = model.with_settings(**{key: value})
        if (gained := score(candidate)) > best + _CLEAR_GAIN:
            model, best = candidate, gained
        elif climb:
            break
    return model


def steadiest(model: FusionModel, trials: Trials) -> FusionModel:
    """The longest memory of the scene that costs no accuracy while scenes keep changing."""
    least = trials.accuracy(model) - _TOLERATED_LOSS
    candidates = (model.with_settings(scene_change=chance) for chance in _SCENE_CHANGES)
    return next((one for one in candidates if trials.accuracy(one) >= least), model)
