"""Thermal images of any depth and palette as one thing: float32 in which warmer is higher."""

from functools import cache

import cv2
import numpy as np

from vedette_core.arrays import Array, Floats
from vedette_core.config.cameras import Palette

_NEIGHBOURS = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)
_COLOUR_MAPS = {
    "hot": cv2.COLORMAP_HOT,
    "inferno": cv2.COLORMAP_INFERNO,
    "jet": cv2.COLORMAP_JET,
    "magma": cv2.COLORMAP_MAGMA,
    "plasma": cv2.COLORMAP_PLASMA,
    "turbo": cv2.COLORMAP_TURBO,
}
# Compression leaves a little colour in a grey image.
_GREY_TOLERANCE = 8
_HUGE = 1e12


def sample(image: Array) -> Array:
    """A few thousand evenly spread pixels, which is enough for a statistic."""
    step = max(1, int((image.shape[0] * image.shape[1] / 3000) ** 0.5))
    return image[::step, ::step]


def quantiles(image: Array, *shares: float) -> list[float]:
    """The value at each share from 0 to 1, estimated from `sample`."""
    ordered = np.sort(sample(image), axis=None)
    return [float(ordered[int(share * (len(ordered) - 1))]) for share in shares]


def has_colour(image: Array) -> bool:
    """Whether an 8-bit image's channels differ by more than compression explains."""
    if image.ndim == 2 or image.dtype != np.uint8:
        return False
    return bool(np.ptp(sample(image), axis=2).mean() > _GREY_TOLERANCE)


def as_floats(image: Array) -> Floats:
    """A float32 copy. Holes, which drivers mark as NaN or a huge value, take the median."""
    if image.dtype.kind == "f" and not (real := np.abs(image) < _HUGE).all():
        image = np.where(real, image, np.median(image[real]) if real.any() else 0)
    return image.astype(np.float32)


def warmth(image: Array, palette: Palette) -> Floats:
    """(H, W) in arbitrary units, with lone hot, dead and NaN pixels mended."""
    if image.ndim == 3 and palette in _COLOUR_MAPS and has_colour(image):
        image = _levels(palette)[tuple(np.moveaxis(image >> 2, 2, 0))]
    elif image.ndim == 3:
        # Iron palettes differ between makers, but each grows steadily brighter with warmth.
        image = cv2.cvtColor(as_floats(image), cv2.COLOR_BGR2GRAY)
    values = as_floats(image)
    if values.size > 1:
        np.minimum(values, cv2.dilate(values, _NEIGHBOURS), out=values)
        np.maximum(values, cv2.erode(values, _NEIGHBOURS), out=values)
    return -values if palette == "black_hot" else values


@cache
def _levels(palette: str) -> Array:
    """The palette's nearest level for each colour of a 64x64x64 cube."""
    ramp = np.arange(256, dtype=np.uint8)[None]
    colours = cv2.applyColorMap(ramp, _COLOUR_MAPS[palette])[0].astype(np.float32)
    cube = np.indices((64, 64, 64), np.float32).transpose(1, 2, 3, 0) * 4 + 1.5
    lengths = (colours**2).sum(1)
    return np.array([(lengths - 2 * plane @ colours.T).argmin(-1) for plane in cube], np.uint8)


def stretch(values: Array, low: float, high: float) -> Array:
    """As bytes, with `low` black and `high` white."""
    gain = 255 / max(high - low, 1e-12)
    return cv2.addWeighted(values, gain, values, 0, -low * gain, dtype=cv2.CV_8U)


def local_contrast(values: Array) -> Array:
    """Bytes (H, W) with warm parts dark, which is what a visible-light detector needs.

    Warm eye sockets then look like eyes, and no hot object elsewhere can flatten a face.
    """
    low, high = quantiles(values, 0.1, 0.9)
    detail: Array = values - cv2.blur(values, (33, 33))
    spread: Array = cv2.blur(np.abs(detail), (33, 33))
    spread += max(0.07 * (high - low), 1e-3 * float(sample(spread).max()), 1e-12)
    detail /= spread
    return cv2.addWeighted(detail, -60, detail, 0, 150, dtype=cv2.CV_8U)
