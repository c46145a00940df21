"""The perimeter site's geophone and microphone."""

import numpy as np

from fusion_node.simulation.signals import (
    band_noise,
    harmonics,
    knocks,
    log_uniform,
    ringing,
    wander,
)
from fusion_node.simulation.site import Passer, Weather
from vedette_core.arrays import Floats

SPEED_OF_SOUND = 343.0


def geophone(
    rng: np.random.Generator, weather: Weather, passer: Passer | None, seconds: int, rate: float
) -> Floats:
    """Vertical ground velocity in micrometres a second, (samples, 1)."""
    count = round(seconds * rate)
    times = np.arange(count) / rate
    signal = 0.5 * band_noise(rng, count, rate, 4, 70)
    signal += 1.6 * weather.wind * _gusts(rng, times) * band_noise(rng, count, rate, 4, 20)
    signal += 1.6 * weather.rain * _patter(rng, 12, ringing(70, 0.012, rate), count, rate)
    if rng.random() < 0.3:  # A pump, or lorries on a far road.
        rumble = band_noise(rng, count, rate, 7, 18)
        hum = harmonics(rng, np.full(count, rng.uniform(12, 30)), rate, 2)
        signal += log_uniform(rng, 0.3, 1.2) * (rumble + rng.random() * hum)
    if rng.random() < 0.25:  # A loose gate, or falling branches.
        shape = ringing(rng.uniform(20, 45), 0.04, rate)
        signal += log_uniform(rng, 2, 6) * _patter(rng, 0.8, shape, count, rate)
    if passer:
        ranges = passer.ranges(times)
        # Surface waves spread over a circle, and the soil absorbs them.
        reach = passer.weight * np.exp(-weather.damping * ranges) / np.sqrt(ranges)
        if passer.kind == "vehicle":
            engine = harmonics(rng, _revs(rng, passer, times), rate, 2)
            source: Floats = 24 * band_noise(rng, count, rate, 8, 22) + 11 * engine
        else:
            source = 36 * _steps(rng, passer, ringing(rng.uniform(22, 42), 0.04, rate), count, rate)
        signal += reach * source * _fade(times)
    return signal[:, None]


def microphone(
    rng: np.random.Generator, weather: Weather, passer: Passer | None, seconds: int, rate: float
) -> Floats:
    """Sound pressure in pascals, (samples, 1)."""
    count = round(seconds * rate)
    times = np.arange(count) / rate
    signal = (0.5 + 1.2 * weather.rain) * band_noise(rng, count, rate, 30, 900)
    signal += 9 * weather.wind**2 * _gusts(rng, times) * band_noise(rng, count, rate, 8, 60)
    signal += 3 * weather.rain * _patter(rng, 20, ringing(700, 0.004, rate), count, rate)
    if rng.random() < 0.25:  # An aircraft, or a generator next door.
        hertz = rng.uniform(35, 90) * (1 + 0.01 * wander(rng, times, 2))
        signal += log_uniform(rng, 0.2, 1) * harmonics(rng, hertz, rate, 6)
    if rng.random() < 0.3:  # Birds, and twigs on the fence.
        shape = ringing(rng.uniform(400, 900), 0.03, rate)
        signal += log_uniform(rng, 1, 5) * _patter(rng, 1.2, shape, count, rate)
    if passer:
        ranges = passer.ranges(times)
        if passer.kind == "vehicle":
            doppler = 1 / (1 + np.gradient(ranges, times) / SPEED_OF_SOUND)
            engine = harmonics(rng, _revs(rng, passer, times) * doppler, rate, 8)
            tyres = abs(passer.speed) * band_noise(rng, count, rate, 150, 700)
            source = 45 * passer.loudness * engine + 2.5 * tyres
        else:
            scuff = np.exp(-np.arange(round(0.2 * rate)) / (0.05 * rate))
            crunch = band_noise(rng, count, rate, 150, 800)
            source = 24 * passer.loudness * _steps(rng, passer, scuff, count, rate) * crunch
        signal += source / ranges * _fade(times)
    return 0.005 * signal[:, None]


def _gusts(rng: np.random.Generator, times: Floats) -> Floats:
    return np.exp(0.5 * wander(rng, times, 1.2))


def _revs(rng: np.random.Generator, passer: Passer, times: Floats) -> Floats:
    return passer.beat * (1 + 0.04 * wander(rng, times, 1.5))


def _patter(
    rng: np.random.Generator, per_second: float, shape: Floats, count: int, rate: float
) -> Floats:
    moments = rng.uniform(0, count / rate, rng.poisson(per_second * count / rate))
    return knocks(moments, rng.exponential(1, len(moments)), shape, count, rate)


def _steps(
    rng: np.random.Generator, passer: Passer, shape: Floats, count: int, rate: float
) -> Floats:
    # Footfalls follow the passer's own clock, so that both sensors hear the same steps.
    moments = np.arange(passer.closest_at % (1 / passer.beat), count / rate, 1 / passer.beat)
    return knocks(moments, rng.lognormal(0, 0.25, len(moments)), shape, count, rate)


def _fade(times: Floats) -> Floats:
    """Passers come from behind cover and go behind it again, so scenes join with no click."""
    return np.clip(np.minimum(times, times[-1] - times) / 0.3, 0, 1)
