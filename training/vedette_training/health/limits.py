"""How large a residual may be, and how long a signal may be flat, before it is a fault."""

import math

import numpy as np
from scipy import fft, special

from fusion_node.front_ends.layout import Layout
from fusion_node.health.fading import FadingSum
from fusion_node.hidden_space.statistics import Statistic
from vedette_core.arrays import Bools, Floats, Ints
from vedette_core.config.rig import Rig

_QUANTILE = 0.995
_MARGIN = 1.5
_CONFIDENCE = 0.999
# A signal that was flat for this many seconds rests by nature, as a wheel does, and may for ever.
_REST = 10
_FLAT_MARGIN = 3
# Fewer equal samples than this can be chance, in a sensor with coarse steps.
_FEWEST_FLAT = 16


def residual_limits(residuals: Floats, fresh: Bools, memory: float) -> Floats:
    """(2, statistics): the limits of one window's residuals, and of what lasts of them."""
    lasting = FadingSum(memory).follow((1 - memory) * residuals, fresh)
    return np.array([_limit(residuals), _limit(lasting)])


def _limit(residuals: Floats) -> Floats:
    """Beyond nearly all of them, and wider by Student's t where they hold few independent values.

    A temperature that crept one way all through the recording has shown little of its range.
    """
    seen = np.maximum(np.quantile(np.abs(residuals), _QUANTILE, axis=0), 2 * residuals.std(0))
    freedom = np.maximum(_independent_values(residuals) - 1, 1)
    return _MARGIN * seen * special.stdtrit(freedom, _CONFIDENCE) / special.ndtri(_CONFIDENCE)


def _independent_values(series: Floats) -> Floats:
    """The length over the autocorrelation's sum, as far as its first zero."""
    length = fft.next_fast_len(2 * len(series))
    power = np.abs(fft.rfft(series - series.mean(0), length, axis=0)) ** 2
    covariance = fft.irfft(power, length, axis=0)[: len(series)]
    correlation = covariance / (covariance[0] + 1e-300)
    early = np.logical_and.accumulate(correlation > 0)
    return len(series) / np.maximum(2 * (correlation * early).sum(0) - 1, 1)


def shows_flatness(kinds: Ints, layout: Layout) -> Bools:
    """Which statistics tell that a signal is flat. A window of one sample has no spread."""
    telling = (Statistic.SPREAD, Statistic.MOTION) if layout.samples > 1 else (Statistic.LEVEL,)
    return np.isin(kinds, telling)


def flat_limits(runs: Ints, rig: Rig, name: str, layout: Layout) -> Floats:
    """The most flat windows in a row, given training's counts (windows, statistics)."""
    longest, sensor = runs.max(0), rig.sensors[name]
    missing = 0 if layout.is_picture else max(_FEWEST_FLAT - layout.samples, 0)
    chance = math.ceil(missing / sensor.rate / rig.hop)
    is_detector = bool(sensor.reading and sensor.reading.class_ids is not None)
    rests = (longest * rig.hop >= _REST + chance * rig.hop) | is_detector
    return np.where(rests, np.inf, _FLAT_MARGIN * longest + chance)
