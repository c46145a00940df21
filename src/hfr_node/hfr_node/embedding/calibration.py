"""From how alike different people score, to the similarity that a name needs.

With z the normal quantile: threshold = tanh(mean + spread z(1 - rate / max(gallery size, 10))).
"""

import math
from statistics import NormalDist

import numpy as np
from pydantic import Field

from vedette_core.arrays import Floats, Ints
from vedette_core.config.settings import Settings

MIN_PEOPLE = 5
# A track is looked at many times, so even the smallest gallery is treated as this large.
_SMALLEST_GALLERY = 10
_NORMAL = NormalDist()
_ONE_SIDED_95 = _NORMAL.inv_cdf(0.95)


class Calibration(Settings):
    """A normal bound on atanh(similarity) between different people, from real images."""

    mean: float
    spread: float = Field(gt=0)
    people: int = Field(ge=MIN_PEOPLE)

    @classmethod
    def fit(cls, scores: Floats, probes: Ints, gallery: Ints) -> "Calibration | None":
        """`scores` (probes, gallery), with each side's person numbers. None with too few people.

        Images of one person are not independent, so the margins for error count people.
        """
        people = len(np.intersect1d(probes, gallery))
        if people < MIN_PEOPLE:
            return None
        values = np.arctanh(np.clip(scores[probes[:, None] != gallery], -0.999, 0.999))
        mean, spread = float(values.mean()), float(values.std())
        for tail in (0.01, 0.001, 0.0001):  # Real tails can be heavier than a normal one.
            if tail == 0.01 or tail * math.comb(people, 2) >= 3:
                reach = float(np.quantile(values, 1 - tail)) - mean
                spread = max(spread, reach / _NORMAL.inv_cdf(1 - tail))
        margin = _ONE_SIDED_95 / math.sqrt(math.comb(people, 2))
        return cls(
            mean=mean + margin * spread,
            spread=max(spread * (1 + margin / math.sqrt(2)), 0.01),
            people=people,
        )

    def threshold(self, rate: float, gallery_size: int) -> float:
        """The similarity that about `rate` of strangers reach with any of the gallery's entries."""
        deviations = -_NORMAL.inv_cdf(_rate_for_one_entry(rate, gallery_size))
        return math.tanh(self.mean + deviations * self.spread)

    def caveat(self, rate: float, gallery_size: int) -> str:
        """Empty if there were enough pairs of people to see such rare errors (the rule of 3)."""
        needed = 3 / _rate_for_one_entry(rate, gallery_size)
        if math.comb(self.people, 2) >= needed:
            return ""
        return (
            f"too little data to confirm {100 * rate:g}% of strangers wrongly named with a gallery "
            f"of {gallery_size}: that takes about {math.ceil(math.sqrt(2 * needed)) + 1} "
            f"calibration people, not {self.people}, so the threshold is extrapolated"
        )


def _rate_for_one_entry(rate: float, gallery_size: int) -> float:
    return rate / max(gallery_size, _SMALLEST_GALLERY)
