"""Small arrays of pixels, such as a pressure mat's, which the generator reads whole."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fusion_node.front_ends.front_end import FrontEnd
from fusion_node.front_ends.layout import Layout
from fusion_node.front_ends.series import fit_length
from vedette_core.arrays import Array, Floats

IMAGE_FRAMES = 10
IMAGE_PIXELS = 1024


def thumbnail_layout(size: tuple[int, ...], samples: int) -> Layout:
    """The layout of a window that holds this many frames of this (height, width)."""
    scale = min(1.0, (IMAGE_PIXELS / (size[0] * size[1])) ** 0.5)
    shape = (min(samples, IMAGE_FRAMES), *(max(1, round(side * scale)) for side in size))
    return Layout(kind="image", shape=shape, samples=samples, source=size)


class Thumbnails(FrontEnd):
    """A few small, grey frames of the whole view."""

    def look(self, picture: Array, before: Any, seconds: float) -> Any:
        """What a window needs of one frame, given the look that was taken `seconds` before."""
        return shrink_image(as_grey(picture), self.layout)

    def window(self, samples: Sequence[Any]) -> Floats:
        """(frames, height, width), from looks."""
        frames = self.layout.frames
        return fit_length(np.array(samples[-frames:]), frames)


def as_grey(picture: Array) -> Array:
    """(H, W), from (H, W) or (H, W, 3) BGR."""
    import cv2  # Only cameras pay for OpenCV's memory and start-up.

    return picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)


def shrink_image(image: Array, layout: Layout) -> Floats:
    """A grey (height, width) image at the layout's size, as float32."""
    height, width = layout.shape[1:]
    if image.shape == (height, width):
        return image.astype(np.float32)
    import cv2  # Only cameras pay for OpenCV's memory and start-up.

    # Averaging over areas cannot alias, and is several times faster by a whole factor.
    factor = min(image.shape[0] // height, image.shape[1] // width) // 4
    if factor > 1 and image.dtype in (np.uint8, np.uint16):
        image = cv2.resize(image, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    small = cv2.resize(image.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)
    return small.astype(np.float32, copy=False)
