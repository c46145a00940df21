"""How the camera itself moved between two frames."""

import cv2
import numpy as np

from vedette_core.arrays import Array, Floats

_WIDTH = 160
_CORNERS, _FEWEST_CORNERS = 40, 8


def guide(grey: Floats) -> Array:
    """A small 8-bit copy of a frame (H, W), of standard contrast, to follow corners in."""
    factor = max(1, round(max(grey.shape) / _WIDTH))
    small = cv2.resize(grey, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    mean, deviation = (float(one[0, 0]) for one in cv2.meanStdDev(small))
    return np.clip((small - mean) * (40 / (deviation or 1)) + 128, 0, 255).astype(np.uint8)


def ego_motion(before: Array, after: Array, width: int) -> Floats:
    """The (2, 3) shift, turn and zoom from one guide to the next, in a frame this many pixels wide.

    A view with too few corners, such as a clear sky, is taken to stand still.
    """
    still = np.eye(2, 3)
    corners = cv2.goodFeaturesToTrack(before, _CORNERS, 0.02, 8)
    if corners is None or len(corners) < _FEWEST_CORNERS:
        return still
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, corners, corners.copy(), winSize=(11, 11), maxLevel=2
    )
    followed = found[:, 0] == 1
    if followed.sum() < _FEWEST_CORNERS:
        return still
    motion, agree = cv2.estimateAffinePartial2D(
        corners[followed], moved[followed], ransacReprojThreshold=0.7, maxIters=100
    )
    if motion is None or agree.sum() < _FEWEST_CORNERS:
        return still
    return motion * [1, 1, width / before.shape[1]]
