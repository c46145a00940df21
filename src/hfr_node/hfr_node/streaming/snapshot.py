"""Tells whether a face still looks as it did, for a small fraction of an embedding's cost."""

import cv2
import numpy as np

from hfr_node.detection.frames import Frame
from hfr_node.detection.yunet import Detection
from hfr_node.imaging.alignment import placement, warp
from vedette_core.arrays import Array

_SIDE, _FACE, _REACH = 32, 36, 4


class Snapshot:
    """It keeps its own scale and searches for its place, so landmark jitter does not move it."""

    def __init__(self, frame: Frame, face: Detection) -> None:
        self._scale = _FACE / face.size
        self._detail = self._cut(frame, face)[_REACH:-_REACH, _REACH:-_REACH]

    def correlation(self, frame: Frame, face: Detection) -> float:
        """About 0.9 for a face that has only moved, and 0.5 for another's."""
        scores = cv2.matchTemplate(self._cut(frame, face), self._detail, cv2.TM_CCORR_NORMED)
        return float(scores.max())

    def _cut(self, frame: Frame, face: Detection) -> Array:
        side = _SIDE + 2 * _REACH
        patch = warp(
            frame.pixels, placement(face.landmarks.mean(0), self._scale, 0, side / 2), side
        )
        if patch.ndim == 3:
            patch = cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY)
        grey = patch.astype(np.float32)
        return cv2.GaussianBlur(grey, (3, 3), 0) - cv2.blur(grey, (9, 9))
