"""Which training windows an epoch shows."""

import numpy as np

from vedette_core.arrays import Floats, Ints
from vedette_training.fusion.data.store import WindowStore
from vedette_training.fusion.recipes import Recipe

# The error that a background window is taken to have before it has been shown.
_UNSEEN_ERROR = 0.15


class Sampler:
    """For a `balanced` recipe, classes are equally common and long runs count less.

    Fusion multiplies the sensors' probabilities, and with them any leaning to a common class.
    Background is many things, few of which resemble a target, so its windows are drawn in
    proportion to their last error (hard negative mining).
    """

    def __init__(self, store: WindowStore, recipe: Recipe, random: np.random.Generator) -> None:
        self._recipe, self._random = recipe, random
        self._rows = rows = store.rows("train")
        self._unlabelled = np.setdiff1d(store.all_rows("train"), rows)
        self._labels = store.labels[rows]
        begins = (np.diff(store.runs[rows], prepend=-1) != 0) | (np.diff(rows, prepend=0) > 1)
        runs = np.cumsum(begins)
        self._weights = np.bincount(runs)[runs] ** -0.5
        self._is_background = np.isin(store.rig.classes, store.rig.background_classes)[self._labels]
        self._errors = np.full(len(store.labels), _UNSEEN_ERROR)

    def draw(self, count: int) -> Ints:
        """The store's rows for one epoch."""
        random = self._random
        if not self._recipe.balanced:
            return np.resize(random.permutation(self._rows), count)
        weights = self._weights * np.where(self._is_background, self._errors[self._rows] + 1e-3, 1)
        weights /= np.bincount(self._labels, weights)[self._labels]
        # Evenly spaced draws repeat fewer windows than independent ones.
        marks = (np.arange(count) + random.random()) / count * weights.sum()
        rows = self._rows[np.searchsorted(weights.cumsum()[:-1], marks)]
        if len(self._unlabelled):
            swapped = random.random(count) < self._recipe.unlabelled_share
            rows[swapped] = random.choice(self._unlabelled, swapped.sum())
        return random.permutation(rows)

    def note(self, rows: Ints, errors: Floats) -> None:
        """Take the chance of a wrong class that the network gave these rows."""
        self._errors[rows] = errors
