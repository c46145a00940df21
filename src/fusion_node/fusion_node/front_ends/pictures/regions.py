"""The thing at a peak: its outline, its colour and its crop, apart from what surrounds it."""

from dataclasses import dataclass

import cv2
import numpy as np

from fusion_node.front_ends.pictures.peaks import Peak
from vedette_core.arrays import Array, Bools, Floats

LOOKS = 15
_PATCH = 24
_CORE = slice(9, 15)
_WIDENINGS = 3
_OUTLINE = 0.3  # Of the region's strongest difference from its surroundings.
_MARGIN, _SMALLEST_CROP = 1.6, 12


@dataclass
class Region:
    """`centre` (x, y) and `size`, its length, are in pixels. `looks` is (LOOKS,)."""

    picture: Array
    centre: Floats
    size: float
    looks: Floats

    def crop(self, side: int) -> Floats:
        """(side, side, channels): its difference from its surroundings, with a peak of 1."""
        patch = _cut(self.picture, self.centre, max(_SMALLEST_CROP, _MARGIN * self.size), side)
        return patch / (np.abs(patch).max() + 1e-6)


def measure(picture: Array, peak: Peak, deviation: float) -> Region:
    """The region at a peak of a picture (H, W) or (H, W, 3), whose grey has this deviation."""
    place = np.array([peak.x, peak.y], float)
    for widening in range(_WIDENINGS):
        pixel = peak.scale * 2**widening
        patch = _cut(picture, place, _PATCH * pixel, _PATCH)
        strength = np.sqrt(np.square(patch).mean(2)) + 1e-3 * deviation
        inside = _outline(strength)
        cut_off = inside[[0, -1]].any() or inside[:, [0, -1]].any()
        if not cut_off:
            break
    strongest = strength[_CORE, _CORE].max()
    moments = cv2.moments(strength * inside / strongest)
    mass, area = moments["m00"], inside.sum()
    middle = np.array([moments["m10"], moments["m01"]]) / mass
    # A tenth of a pixel squared is about a single pixel's own spread.
    wide, tall, tilt = np.array([moments[key] for key in ("mu20", "mu02", "mu11")]) / mass
    wide, tall = wide + 0.1, tall + 0.1
    spread, elongation = wide + tall, np.hypot(wide - tall, 2 * tilt)
    size = 4 * np.sqrt((spread + elongation) / 2) * pixel
    blue, green, red = np.resize(patch[inside].mean(0) / strongest, 3)
    brightness = (blue + green + red) / 3
    fill = area / np.sqrt(max(wide * tall - tilt**2, 0.01))
    looks = [
        *np.log([size, area * pixel**2, fill, strongest / deviation]),
        *np.array([wide - tall, abs(2 * tilt), elongation]) / spread,
        *np.array([moments["nu03"], abs(moments["nu30"]), moments["nu21"]]) * np.sqrt(mass),
        mass / area,
        *(brightness, blue - red, green - brightness),
        cut_off,
    ]
    centre = _corner(place, _PATCH * pixel) + (middle + 0.5) * pixel - 0.5
    return Region(picture, centre, float(size), np.array(looks))


def _outline(strength: Floats) -> Bools:
    """The pixels that are joined to the strongest one near the middle, across small gaps."""
    core = strength[_CORE, _CORE]
    strong = strength >= _OUTLINE * core.max()
    parts = cv2.connectedComponents(cv2.dilate(strong.view(np.uint8), np.ones((3, 3))))[1]
    return strong & (parts == parts[_CORE, _CORE].flat[core.argmax()])


def _corner(centre: Floats, side: int) -> Array:
    return np.rint(centre - side / 2 + 0.5).astype(int)


def _cut(picture: Array, centre: Floats, span: float, side: int) -> Floats:
    """A square of `span` pixels as (side, side, channels), less the median of its border."""
    span = round(span)
    x, y = _corner(centre, span)
    step = max(1, span // (4 * side))  # Bounds the cost of a large region.
    rows = np.arange(y, y + span, step).clip(0, picture.shape[0] - 1)
    columns = np.arange(x, x + span, step).clip(0, picture.shape[1] - 1)
    square = picture[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    square = square.take(rows - rows[0], 0).take(columns - columns[0], 1).astype(np.float32)
    method = cv2.INTER_AREA if span > side else cv2.INTER_CUBIC
    patch = cv2.resize(square, (side, side), interpolation=method).reshape(side, side, -1)
    border = np.concatenate([patch[0], patch[-1], patch[:, 0], patch[:, -1]])
    return patch - np.sort(border, 0)[2 * side]
