"""Chooses a model's rules of decision by trying them on validation windows."""

from collections.abc import Callable, Iterable

import numpy as np

from fusion_node.decision.decider import Decider, Verdicts
from fusion_node.hidden_space.readings import Readings
from fusion_node.model import FusionModel
from vedette_core.arrays import Ints
from vedette_training.fusion.calibration.probing import mix


class Trials:
    """Labelled validation windows as they are, and with some sensors faulty or missing."""

    def __init__(self, healthy: Readings, faulty: Readings, labels: Ints, seed: int) -> None:
        chance = np.random.default_rng(seed).random(healthy.status.shape)
        broken, missing = chance < 0.3, chance > 0.9
        broken[(broken | missing).all(1)] = missing[(broken | missing).all(1)] = False
        self._labels = labels
        self._readings = [healthy, mix(healthy, faulty, broken, missing)]

    def accuracy(self, model: FusionModel) -> float:
        """The share of right labels."""
        return float(np.mean([one.labels == self._labels for one in self._verdicts(model)]))

    def log_likelihood(self, model: FusionModel) -> float:
        """The mean logarithm of the right class's probability."""
        right = np.arange(len(self._labels)), self._labels
        chances = [one.probabilities[right] for one in self._verdicts(model)]
        return float(np.log(np.array(chances) + 1e-3).mean())

    def _verdicts(self, model: FusionModel) -> list[Verdicts]:
        return [Decider(model).weigh(readings) for readings in self._readings]


def choose(
    model: FusionModel,
    key: str,
    values: Iterable[float],
    score: Callable[[FusionModel], float],
    *,
    clear_gain: float = 0.005,
) -> FusionModel:
    """The model with the best of one setting's `values`. It moves only for a `clear_gain`."""
    best = score(model)
    for value in values:
        candidate = model.with_settings(**{key: value})
        if (gained := score(candidate)) > best + clear_gain:
            model, best = candidate, gained
    return model
