"""The generator of a model with no classes: a few statistics of each window, and no network."""

from enum import IntEnum
from itertools import pairwise

import numpy as np

from fusion_node.front_ends.layout import Layout
from vedette_core.arrays import Array, Floats
from vedette_core.config.rig import Sensor

# More channels than this are pooled with their neighbours, so that an estimate stays small.
_MOST_CHANNELS = 32
_SECTORS = 8
_BANDS = 6
_GRID = 4
# Grain below this share of a picture's contrast is not worth telling from none.
_FAINT_GRAIN = 0.05


class Statistic(IntEnum):
    """What a number in a signature measures. Those from CONTRAST on are a camera's."""

    NONE = 0  # Padding.
    LEVEL = 1  # The mean.
    SPREAD = 2  # The deviation in time, which is exactly 0 for a flat signal.
    ROUGHNESS = 3  # The size of the steps between neighbouring samples or pixels.
    AMPLITUDE = 4  # That of a band of frequencies, or of a small array's pattern.
    CONTRAST = 5  # A ratio that the light does not change, and a cover or a blur lowers.
    GRAIN = 6
    MOTION = 7
    PATTERN = 8  # A cell's brightness, in deviations from the picture's mean.


_Parts = list[tuple[Statistic, Floats]]


class WindowStatistics:
    """Stands in for a generator's engine. `kinds` are the `Statistic`s of its signatures."""

    def __init__(self, layout: Layout, sensor: Sensor) -> None:
        self._layout, reading = layout, sensor.reading
        is_scan = reading and (reading.cloud or (reading.ranger and reading.ranger.beams))
        self._most = _SECTORS if is_scan else _MOST_CHANNELS
        parts = self._parts(np.zeros((1, *layout.window_shape)))
        self.kinds = np.concatenate([np.full(values.size, kind) for kind, values in parts])

    def run(self, batch: Array) -> list[Array]:
        """Empty hidden estimates, and signatures (windows, statistics), from a batch of windows."""
        with np.errstate(all="ignore"):  # The caller reports what is not finite.
            parts = [one.reshape(len(batch), -1) for _, one in self._parts(batch.astype(float))]
            signatures = np.concatenate(parts, 1, dtype=np.float32)
        return [signatures[:, :0], signatures]

    def _parts(self, batch: Floats) -> _Parts:
        if self._layout.kind == "image":
            return _camera(batch, self._layout) if self._layout.features else _pixels(batch)
        parts = _series(batch) if self._layout.kind == "series" else _spectrum(batch)
        most = self._most if self._layout.kind == "series" else _SECTORS
        return [(kind, _pool(values, most, 1)) for kind, values in parts]


def _series(batch: Floats) -> _Parts:
    return [
        (Statistic.LEVEL, batch.mean(2)),
        (Statistic.SPREAD, (batch - batch[..., :1]).std(2)),
        (Statistic.ROUGHNESS, np.abs(np.diff(batch)).sum(2) / max(batch.shape[2] - 1, 1)),
    ]


def _spectrum(batch: Floats) -> _Parts:
    level, spread, _ = _series(batch[:, :, 0])
    power = np.square(batch[:, :, 1:]).mean(3)
    bands = np.sqrt(_pool(power, _BANDS, 2))
    return [
        level,
        (Statistic.SPREAD, np.sqrt(spread[1] ** 2 + power.sum(2))),
        (Statistic.AMPLITUDE, bands[..., :-1]),
        (Statistic.ROUGHNESS, bands[..., -1]),
    ]


def _pixels(frames: Floats) -> _Parts:
    """A mat or a small depth array, whose values are measurements."""
    pixels = frames.reshape(*frames.shape[:2], -1)
    level, spread, roughness = _series(pixels.transpose(0, 2, 1))
    return [
        *((kind, values.mean(1)) for kind, values in (level, spread, roughness)),
        (Statistic.LEVEL, pixels.max(2).mean(1)),
        (Statistic.LEVEL, pixels.min(2).mean(1)),
        (Statistic.AMPLITUDE, pixels.mean(1).std(1)),
        (Statistic.AMPLITUDE, _detail(frames.mean(1))),
    ]


def _camera(batch: Floats, layout: Layout) -> _Parts:
    """Nothing here depends on the brightness but grain and motion, which may fall freely."""
    frames, (grain, edges) = batch[:, :-2].reshape(-1, *layout.shape), batch[:, -2:].T
    picture = np.median(frames, 1)
    level, contrast = picture.mean((1, 2)), picture.std((1, 2))
    unit = contrast + 1e-6 * np.abs(level) + 1e-12
    cells = _pool(_pool(picture, _GRID, 1), _GRID, 2) - level[:, None, None]
    return [
        (Statistic.CONTRAST, contrast / (np.abs(level) + unit)),
        (Statistic.CONTRAST, _detail(picture) / unit),
        (Statistic.CONTRAST, edges / unit),
        (Statistic.GRAIN, grain + _FAINT_GRAIN * contrast),
        (Statistic.MOTION, np.abs(frames - frames[:, :1]).mean((1, 2, 3))),
        (Statistic.PATTERN, cells / unit[:, None, None]),
    ]


def _detail(pictures: Floats) -> Floats:
    steps = sum(np.abs(np.diff(pictures, axis=axis)).sum((1, 2)) for axis in (1, 2))
    return np.asarray(steps) / pictures[0].size


def _pool(values: Floats, most: int, axis: int) -> Floats:
    """The means of at most this many runs of neighbours along an axis."""
    if values.shape[axis] <= most:
        return values
    edges = np.linspace(0, values.shape[axis], most + 1).astype(int)
    return np.stack([values.take(range(*span), axis).mean(axis) for span in pairwise(edges)], axis)
