"""How large a residual may be, and how long a signal may be flat, before it is a fault."""

import numpy as np
from scipy import fft, special

from fusion_node.front_ends.layout import Layout
from fusion_node.health.fading import FadingSum
from fusion_node.hidden_space.statistics import Statistic
from vedette_core.arrays import Bools, Floats, Ints
from vedette_core.config.rig import Rig

_QUANTILE = 0.995
_MARGIN = 1.8
_CONFIDENCE = 0.999
_MOST_WIDENING = 2.5  # So that gross faults show however little was seen.
_WANDERING = 20  # Deviations.
# A signal that was flat for this many seconds rests by nature, as a wheel does, and may for ever.
_REST = 10
_FLAT_MARGIN = 3
# Fewer equal samples than this can be chance, in a sensor with coarse steps.
_FEWEST_FLAT = 16


def residual_limits(
    residuals: Floats, fresh: Bools, memory: float, usual: Floats | None = None
) -> Floats:
    """(2, statistics): the limits of one window's residuals, and of what lasts of them.

    Of a peer's residuals, what lasts is their size above the `usual`.
    """
    steps = residuals if usual is None else np.abs(residuals) - usual
    lasting = FadingSum(memory).follow((1 - memory) * steps, fresh)
    return np.array([_limit(residuals), _limit(lasting)])


def unseen_range(points: Floats) -> Floats:
    """How much further levels (windows, statistics) may wander than the recording has shown.

    A temperature that crept one way all through it has shown little of its range.
    """
    return _WANDERING * points.std(0) * (_widening(points) - 1) ** 2


def _limit(residuals: Floats) -> Floats:
    seen = np.maximum(np.quantile(np.abs(residuals), _QUANTILE, axis=0), 2 * residuals.std(0))
    return _MARGIN * seen * _widening(residuals)


def _widening(series: Floats) -> Floats:
    """Student's t over the normal quantile, which is large if there are few independent values."""
    freedom = np.maximum(_independent_values(series) - 1, 1)
    widening = special.stdtrit(freedom, _CONFIDENCE) / special.ndtri(_CONFIDENCE)
    return np.minimum(widening, _MOST_WIDENING)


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
    """The most seconds of flat windows, given training's counts of them (windows, statistics)."""
    longest, sensor = runs.max(0) * rig.hop, rig.sensors[name]
    missing = 0 if layout.is_picture else max(_FEWEST_FLAT - layout.samples, 0)
    chance = missing / sensor.rate
    is_detector = bool(sensor.reading and sensor.reading.class_ids is not None)
    rests = (longest >= _REST + chance) | is_detector
    return np.where(rests, np.inf, _FLAT_MARGIN * longest + chance)
