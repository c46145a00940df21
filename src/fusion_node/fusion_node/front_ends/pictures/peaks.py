"""Finds the few places in a frame that stand out and move, at any size.

At each level of a pyramid, d is the band-passed frame, and d' the last frame's with the camera's
own motion undone. Each cell of 4 by 4 pixels is compared with the ring of cells around it:

    contrast(x) = log (max |x| in the cell + floor) - log (mean |x| in the ring + floor)
    score = contrast(d) + contrast(d - d')

Being ratios, scores do not depend on the camera's units or its exposure, and foliage or noise,
which is as busy around a cell as in it, scores little.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from fusion_node.front_ends.pictures.ego_motion import ego_motion, guide
from vedette_core.arrays import Array, Floats

_MOST_PEAKS = 4
_CELL = 4
_LEVELS, _SMALLEST_SIDE = 5, 16
# As a share of the frame's deviation. Fainter detail is rounding.
_FLOOR = 1 / 128


@dataclass
class Pyramid:
    """A frame (H, W) as band-passed levels, each half the size of the last."""

    guide: Array
    details: list[Array]
    deviation: float

    @classmethod
    def of(cls, grey: Array) -> "Pyramid":
        """From a float32 frame."""
        small, level = guide(grey), grey
        details: list[Array] = []
        deviation = float(grey[::_CELL, ::_CELL].std()) + 1e-6
        while len(details) < _LEVELS and min(level.shape) >= _SMALLEST_SIDE:
            details.append(cv2.GaussianBlur(level, (3, 3), 0) - cv2.blur(level, (9, 9)))
            level = cv2.pyrDown(level)
        return cls(small, details, deviation)

    def boldest_edge(self) -> tuple[int, int]:
        """Its (x, y), from a level that blur and noise hardly change."""
        level = min(2, len(self.details) - 1)
        x, y = cv2.minMaxLoc(np.abs(self.details[level]))[3]
        return x * 2**level, y * 2**level


class Peak(NamedTuple):
    """A place (x, y) that stands out, and the size of a pixel at the level that showed it."""

    score: float
    x: int
    y: int
    scale: int


def find_peaks(now: Pyramid, before: Pyramid | None) -> tuple[list[Peak], Floats]:
    """A frame's best few peaks, at least one, and the camera's (2, 3) motion since `before`."""
    width = now.details[0].shape[1]
    motion = ego_motion(before.guide, now.guide, width) if before else np.eye(2, 3)
    floor = now.deviation * _FLOOR
    found: list[Peak] = []
    for level, detail in enumerate(now.details):
        ratio, scale = _contrast(detail, floor), 2**level
        if before:
            earlier = cv2.warpAffine(
                before.details[level],
                motion / [1, 1, scale],
                detail.shape[::-1],
                detail.copy(),
                borderMode=cv2.BORDER_TRANSPARENT,
            )
            ratio *= _contrast(detail - earlier, floor)
        found += _maxima(ratio, detail, scale)
    peaks: list[Peak] = []
    for peak in sorted(found, reverse=True):
        if len(peaks) < _MOST_PEAKS and all(_apart(peak, other) for other in peaks):
            peaks.append(peak)
    return peaks, motion


def _apart(one: Peak, other: Peak) -> bool:
    """Whether two peaks are too far from each other to be of one thing."""
    distance = max(abs(one.x - other.x), abs(one.y - other.y))
    return distance > 2 * _CELL * max(one.scale, other.scale)


def _maxima(ratio: Floats, detail: Floats, scale: int) -> Iterator[Peak]:
    for _ in range(_MOST_PEAKS):
        _, best, _, (column, row) = cv2.minMaxLoc(ratio)
        if best <= 0:
            return
        ratio[max(row - 2, 0) : row + 3, max(column - 2, 0) : column + 3] = 0
        x, y = column * _CELL, row * _CELL
        down, across = divmod(int(np.abs(detail[y : y + _CELL, x : x + _CELL]).argmax()), _CELL)
        yield Peak(math.log(best), (x + across) * scale, (y + down) * scale, scale)


def _contrast(detail: Floats, floor: float) -> Floats:
    rows, columns = (side // _CELL for side in detail.shape)
    size = np.abs(detail[: rows * _CELL, : columns * _CELL])
    peak = cv2.dilate(size, np.ones((_CELL, _CELL)), anchor=(0, 0))[::_CELL, ::_CELL]
    mean = cv2.resize(size, (columns, rows), interpolation=cv2.INTER_AREA)
    outer, inner = (cv2.boxFilter(mean, -1, (side, side), normalize=False) for side in (9, 3))
    return (peak + floor) / (np.maximum(outer - inner, 0) / 72 + floor)
