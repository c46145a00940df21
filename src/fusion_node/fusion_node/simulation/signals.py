"""Building blocks for simulated waveforms and pictures."""

import numpy as np

from vedette_core.arrays import Array, Floats


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """A draw between `low` and `high`, with every order of magnitude equally likely."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def band_noise(
    rng: np.random.Generator, count: int, rate: float, low: float, high: float
) -> Floats:
    """Gaussian noise of unit variance, with second-order roll-offs at `low` and `high` Hz."""
    hertz = np.fft.rfftfreq(count, 1 / rate)
    response = hertz**2 / (hertz**2 + low**2) / (1 + (hertz / high) ** 2)
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(count)) * response, count)
    return noise / noise.std()


def wander(rng: np.random.Generator, times: Floats, period: float) -> Floats:
    """A slow random curve of about unit variance, with a new knot every `period` seconds."""
    knots = np.arange(0, times[-1] + 2 * period, period)
    return np.interp(times, knots, rng.standard_normal(len(knots)))


def knocks(moments: Floats, strengths: Floats, shape: Floats, count: int, rate: float) -> Floats:
    """`count` samples in which `shape` starts at each of `moments` (seconds)."""
    signal = np.zeros(count + len(shape))
    for start, strength in zip((moments * rate).astype(int), strengths, strict=True):
        signal[start : start + len(shape)] += strength * shape
    return signal[:count]


def ringing(hertz: float, decay: float, rate: float) -> Floats:
    """A damped sine that falls to 1/e in `decay` seconds."""
    times = np.arange(round(5 * decay * rate)) / rate
    return np.sin(2 * np.pi * hertz * times) * np.exp(-times / decay)


def harmonics(rng: np.random.Generator, hertz: Floats, rate: float, count: int) -> Floats:
    """A machine's hum of unit variance, whose fundamental follows `hertz` sample by sample."""
    phase = (2 * np.pi * np.cumsum(hertz) / rate).astype(np.float32)
    orders = np.arange(1, min(count, int(rate / 2 / hertz.max())) + 1, dtype=np.float32)
    weights = rng.uniform(0.3, 1, len(orders)) / orders**0.7
    hum = weights @ np.sin(orders[:, None] * phase)
    return hum / hum.std()


def to_frames(levels: Floats) -> Array:
    """Levels from 0 to 1 as an 8-bit camera gives them."""
    return np.clip(levels * 255 + 0.5, 0, 255).astype(np.uint8)
