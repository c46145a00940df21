"""Whether a face is good enough to recognise, or to enrol."""

import cv2
import numpy as np

from hfr_node.detection.frames import Frame
from hfr_node.detection.upright import NOT_UPRIGHT, is_upright
from hfr_node.detection.yunet import Detection
from hfr_node.imaging.alignment import tilt
from vedette_core.arrays import Array

# The least face size in pixels, and the least sharpness.
_TO_RECOGNISE = (28, 0.028)
_TO_ENROL = (48, 0.048)
_LOW_RESOLUTION = (12, 0.0)
_LEAST_CONTRAST = 4
_MOST_TURN = 0.9
_LEAST_INSIDE = 4


def defect(
    frame: Frame, face: Detection, aligned: Array, roll: float, *, enrolling: bool = False
) -> str:
    """Why the face cannot be used, or nothing.

    `aligned` is `frame.face(face.landmarks)`, and `roll` is from `Detector.roll`.
    """
    if not (is_upright(roll) and is_upright(tilt(face.landmarks))):
        return NOT_UPRIGHT
    smallest, least_sharpness = _TO_ENROL if enrolling else _TO_RECOGNISE
    if frame.modality == "low_resolution":
        smallest, least_sharpness = _LOW_RESOLUTION
    if face.size < smallest:
        return f"too small: the face is {face.size:.0f} pixels, and needs {smallest}"
    points = face.landmarks
    if ((points >= 0) & (points < frame.shape[::-1])).all(axis=1).sum() < _LEAST_INSIDE:
        return "cut off by the edge of the image"
    if turn(face) > _MOST_TURN:
        return "turned too far from the camera"
    middle = cv2.cvtColor(aligned[32:100, 24:88], cv2.COLOR_BGR2GRAY)
    contrast = cv2.meanStdDev(middle)[1].item()
    if contrast < _LEAST_CONTRAST:
        return "too dark, or washed out"
    # Warmth has no fine texture, so a sharp thermal face is smooth too.
    if frame.modality != "thermal" and _detail(middle) / contrast < least_sharpness:
        return "blurred"
    return ""


def turn(face: Detection) -> float:
    """How far the nose is to one side, in eye distances: 0 from the front, over 1 in profile."""
    left, right, nose = face.landmarks[:3]
    across = right - left
    middle = (face.landmarks[:2].sum(0) + face.landmarks[3:].sum(0)) / 4
    return abs(float((nose - middle) @ across)) / max(float(across @ across), 1e-9)


def _detail(grey: Array) -> float:
    """Curvature along the weaker axis, so that motion blur counts. Smoothing leaves noise out."""
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (5, 5), 1.0)
    curvatures = (cv2.Sobel(smooth, -1, x, 2 - x, ksize=1) for x in (0, 2))
    return min(cv2.meanStdDev(curvature)[1].item() for curvature in curvatures)
