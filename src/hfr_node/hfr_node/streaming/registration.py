"""Carries a face from a visible camera into a camera that is registered to it."""

import cv2
import numpy as np

from hfr_node.detection.frames import Frame
from hfr_node.detection.yunet import Detection
from vedette_core.arrays import Array
from vedette_core.config.cameras import Registration


def carry(
    face: Detection, registration: Registration, source: tuple[int, int], target: tuple[int, int]
) -> Detection:
    """`source` and `target` are the two images' heights and widths."""
    stretched = ((target[1] / source[1], 0, 0), (0, target[0] / source[0], 0))
    matrix = np.array(registration.matrix or stretched, np.float64)
    matrix[:, 2] += np.array(registration.parallax) * face.size
    return face.moved(matrix)


def between_frames(registration: Registration, source: Frame, target: Frame) -> Registration:
    """A rig's registration, which is between published images, for their upright frames."""
    return _rebased(
        registration, source.to_published, cv2.invertAffineTransform(target.to_published)
    )


def between_published(registration: Registration, source: Frame, target: Frame) -> Registration:
    """The reverse of `between_frames`."""
    return _rebased(
        registration, cv2.invertAffineTransform(source.to_published), target.to_published
    )


def _rebased(registration: Registration, before: Array, after: Array) -> Registration:
    parallax = after[:, :2] @ registration.parallax
    changes = {"parallax": tuple(parallax.tolist())}
    if registration.matrix:
        last_row = (0, 0, 1)
        matrix = after @ np.vstack([registration.matrix, last_row]) @ np.vstack([before, last_row])
        changes["matrix"] = tuple(map(tuple, matrix.round(4).tolist()))
    return registration.model_copy(update=changes)
