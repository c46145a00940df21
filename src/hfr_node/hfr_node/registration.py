"""Carries a face from a visible camera into a camera that is registered to it."""

import numpy as np

from hfr_node.yunet import Detection
from vedette_core.cameras import Registration


def carry(
    face: Detection, registration: Registration, source: tuple[int, int], target: tuple[int, int]
) -> Detection:
    """`source` and `target` are the two images' heights and widths."""
    stretched = ((target[1] / source[1], 0, 0), (0, target[0] / source[0], 0))
    matrix = np.array(registration.matrix or stretched, np.float64)
    matrix[:, 2] += np.array(registration.parallax) * face.size
    return face.moved(matrix)
