"""A real face for the demo: the US Navy's public-domain portrait of Grace Hopper."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from matplotlib.cbook import get_sample_data

from hfr_node.imaging.photographs import read_image
from vedette_core.arrays import Array

NAME = "Grace Hopper"
LANDMARKS = np.array([[228, 194], [308, 196], [267, 240], [229, 268], [302, 270]], np.float64)


def portrait_path() -> Path:
    """Matplotlib ships the file, and knows where: Debian keeps it outside the package."""
    return Path(str(get_sample_data("grace_hopper.jpg", asfileobj=False)))


def portrait() -> Array:
    """BGR, (600, 512, 3)."""
    return read_image(portrait_path())


def passing_portrait(seconds: float) -> Array:
    """A 320x240 BGR frame in which the portrait drifts about, as a camera's never stand still."""
    scale = 0.45 + 0.04 * np.sin(0.5 * seconds)
    shift = 45 + 40 * np.sin(0.8 * seconds), 5 * np.cos(1.3 * seconds) - 5
    matrix = np.array([[2 * scale, 0, shift[0]], [0, 2 * scale, shift[1]]])
    return cv2.warpAffine(_half_size(), matrix, (320, 240), borderValue=(60, 50, 45))


@cache
def _half_size() -> Array:
    return cv2.pyrDown(portrait())
