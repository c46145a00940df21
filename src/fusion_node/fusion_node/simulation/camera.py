"""The perimeter site's camera: a pinhole on a pole, looking across a field."""

import numpy as np

from fusion_node.simulation.signals import to_frames, wander
from fusion_node.simulation.site import Passer, Weather
from vedette_core.arrays import Array, Floats

HEIGHT, WIDTH = 48, 64
FOCAL = 44.0  # Pixels: 72 degrees across.
HORIZON = 16.0
POLE = 3.0  # Metres above the ground.
HAZE = 0.7

_ROWS = np.arange(HEIGHT, dtype=np.float32)[:, None] + 0.5
_COLUMNS = np.arange(WIDTH, dtype=np.float32) + 0.5
_DEPTHS = np.minimum(FOCAL * POLE / np.maximum(_ROWS - HORIZON, 1e-3), 120)


def _field() -> Floats:
    """The same view in every run: sky, a line of trees, and rough grass."""
    rng = np.random.default_rng(0)
    treetops = HORIZON - 4 - 1.5 * wander(rng, _COLUMNS, 4)
    land = np.where(_ROWS < HORIZON, 0.25, 0.42) + 0.025 * rng.standard_normal((HEIGHT, WIDTH))
    return np.where(treetops > _ROWS, 0.85, land).astype(np.float32)


_FIELD = _field()


def camera(
    rng: np.random.Generator, weather: Weather, passer: Passer | None, seconds: int, rate: float
) -> Array:
    """Grey frames, (frames, 48, 64) uint8."""
    times = (np.arange(round(seconds * rate)) + 0.5) / rate
    clouds = 1 + 0.06 * np.sin(_COLUMNS / 14 + rng.uniform(0, 7) + weather.wind * _each(times))
    view = _through_air(_FIELD * clouds, _DEPTHS, weather)
    for across, row, radius in ((9, 22, 3.0), (47, 20, 2.2), (58, 27, 3.5)):  # Bushes.
        sway = 1.5 * weather.wind * _each(wander(rng, times, 0.4))
        cover = _box(across + sway, row - radius, 1.6 * radius, 1.4 * radius)
        view += cover * (_through_air(0.22, FOCAL * POLE / (row - HORIZON), weather) - view)
    if passer:
        shade = _through_air(passer.shade, passer.distance, weather)
        view += _outline(passer, times) * (shade - view)
    # Automatic gain keeps the picture bright as the light goes, and photon noise grows with it.
    exposure = min(1.0, 0.45 + 3 * weather.light) * (1 + 0.02 * _each(wander(rng, times, 1)))
    grain = 0.008 / np.sqrt(weather.light) + 0.02 * weather.rain
    return to_frames(view * exposure + grain * rng.standard_normal(view.shape, np.float32))


def _each(values: Floats) -> Floats:
    """One value for each frame, shaped to broadcast over its pixels."""
    return values.astype(np.float32)[:, None, None]


def _through_air(shade: Floats | float, depth: Floats | float, weather: Weather) -> Floats:
    """Koschmieder's law: contrast falls to 5% at the visibility."""
    return HAZE + (shade - HAZE) * np.exp(-3 * depth / weather.visibility)


def _box(middle: Floats, top: float, width: Floats | float, height: float) -> Floats:
    """The share of each pixel that a box covers, (frames, height, width)."""
    across = np.clip(width / 2 + 0.5 - np.abs(_COLUMNS - middle), 0, np.minimum(width, 1))
    down = np.clip(height / 2 + 0.5 - np.abs(_ROWS - top - height / 2), 0, min(height, 1))
    return across * down


def _outline(passer: Passer, times: Floats) -> Floats:
    scale = FOCAL / passer.distance
    middle = WIDTH / 2 + scale * _each(passer.along(times))
    length, height = scale * passer.length, scale * passer.height
    top = HORIZON + scale * POLE - height
    if passer.kind == "vehicle":
        cabin = _box(middle, top, 0.55 * length, 0.45 * height)
        return np.minimum(cabin + _box(middle, top + 0.45 * height, length, 0.55 * height), 1)
    stride = 0.4 * length * _each(np.sin(np.pi * passer.beat * (times - passer.closest_at)))
    parts = [
        _box(middle, top, 0.45 * length, 0.15 * height),
        _box(middle, top + 0.15 * height, length, 0.42 * height),
        *(
            _box(leg, top + 0.57 * height, 0.35 * length, 0.43 * height)
            for leg in (middle - stride, middle + stride)
        ),
    ]
    return np.minimum(np.sum(parts, axis=0), 1)
