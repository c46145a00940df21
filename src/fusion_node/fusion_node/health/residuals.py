"""How a window's statistics are compared with healthy ones. Training and the rule share this."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from fusion_node.hidden_space.statistics import Statistic
from vedette_core.arrays import Array, Bools, Floats, Ints
from vedette_core.config.rig import Rig

# A lasting residual is a fading mean over about this many window lengths.
_LASTING_WINDOWS = 10


@dataclass(frozen=True)
class Norms:
    """What healthy looks like: the arrays of a model with no classes.

    Each runs over the sensors first and over their statistics last, padded to the longest.
    `weights` is (sensors, sources, source's statistics, statistics), `offsets` has no third axis,
    and `centres` is (sensors, clusters, statistics). The `limits` and `lasting_limits` are
    (sensors, sources + 1, statistics), with the clusters last, and infinite for what is untested.
    `usual_errors`, shaped alike, are the mean sizes of the residuals from peers, and else 0.
    `flat_limits` are in seconds.
    """

    kinds: Ints
    floor: Floats
    mean: Floats
    scale: Floats
    lowest: Floats
    highest: Floats
    centres: Floats
    weights: Floats
    offsets: Floats
    limits: Floats
    lasting_limits: Floats
    usual_errors: Floats
    flat_limits: Floats

    @classmethod
    def of(cls, arrays: Mapping[str, Array]) -> "Norms":
        """From a model's arrays."""
        return cls(**{one.name: arrays[one.name] for one in fields(cls)})

    @cached_property
    def predicted(self) -> Bools:
        """(sensors, peers, statistics): what each peer predicts of a sensor."""
        return np.isfinite(self.limits[:, :-1]) & ~np.eye(len(self.kinds), dtype=bool)[..., None]

    @property
    def related(self) -> Bools:
        """(sensors, sensors): the pairs in which either predicts something of the other."""
        return np.asarray((self.predicted | self.predicted.transpose(1, 0, 2)).any(2))


def is_size(kinds: Ints) -> Bools:
    """Which statistics are never negative, and are compared by their logarithms."""
    return ~np.isin(kinds, (Statistic.NONE, Statistic.LEVEL, Statistic.PATTERN))


def compress(signature: Floats, floor: Floats) -> Floats:
    """The statistics, with log(value + floor) for those that have a floor."""
    return np.where(floor > 0, np.log(np.abs(signature) + floor + 1e-300), signature)


def nearest_centres(points: Floats, centres: Floats) -> Floats:
    """For each of (windows, statistics), the nearest of (clusters, statistics)."""
    return centres[(np.square(centres).sum(1) - 2 * points @ centres.T).argmin(1)]


def lasting_memory(rig: Rig) -> float:
    """The share of a lasting residual that is kept from one window to the next."""
    return 1 - min(rig.hop / rig.window, 1) / _LASTING_WINDOWS


class FlatRuns:
    """Counts the windows in a row for which a spread has been 0, or a level has not changed."""

    def __init__(self, kinds: Ints) -> None:
        self._is_level = kinds == Statistic.LEVEL
        self._last, self._runs = np.full(kinds.shape, np.nan), np.zeros(kinds.shape, int)

    def follow(self, signature: Floats, present: Bools, fresh: Bools) -> Ints:
        """The counts after each row of (windows, sensors, statistics), from call to call."""
        values = np.where(present[..., None], signature, np.nan)
        before = np.concatenate([self._last[None], values[:-1]])
        flat = values == np.where(self._is_level, before, 0)
        rows = np.arange(len(values))[:, None, None]
        began = np.where(flat, np.where(fresh[:, None, None], rows - 1, -1 - self._runs), rows)
        runs = rows - np.maximum.accumulate(began)
        self._last, self._runs = values[-1], runs[-1]
        return runs
