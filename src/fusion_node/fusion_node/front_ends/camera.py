"""Cameras, and other sensors whose samples are pictures."""

import numpy as np

from fusion_node.front_ends.front_end import FrontEnd
from fusion_node.front_ends.layout import Layout
from fusion_node.front_ends.series import fit_length
from vedette_core.arrays import Array, Floats

IMAGE_FRAMES = 10
IMAGE_PIXELS = 1024


def camera_layout(example: Array, samples: int) -> Layout:
    """The layout of a window that holds this many frames like `example`."""
    scale = min(1.0, (IMAGE_PIXELS / example.size) ** 0.5)
    size = tuple(max(1, round(side * scale)) for side in example.shape)
    shape = (min(samples, IMAGE_FRAMES), *size)
    return Layout(kind="image", shape=shape, samples=samples, source=example.shape)


class Camera(FrontEnd):
    """A few small, grey frames of the whole view."""

    def window(self, samples: Floats) -> Floats:
        """(frames, height, width), from frames that `shrink_image` made."""
        return fit_length(samples[-self.layout.shape[0] :], self.layout.shape[0])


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
