"""Five-point alignment to the 112x112 crop that ArcFace-style backbones expect."""

import cv2
import numpy as np

from vedette_core.arrays import Array, Floats

SIDE = 112
TEMPLATE = np.array(
    [
        [38.2946, 51.6963],
        [73.5318, 51.5014],
        [56.0252, 71.7366],
        [41.5493, 92.3655],
        [70.7299, 92.2041],
    ]
)


def similarity(source: Floats, target: Floats) -> Floats:
    """The least-squares turn, scale and shift (2x3) that takes points (n, 2) onto others."""
    a, b = source @ (1, 1j), target @ (1, 1j)
    a_mean, b_mean = a.sum() / len(a), b.sum() / len(b)
    a = a - a_mean
    turn = np.vdot(a, b) / max(np.vdot(a, a).real, 1e-9)
    shift = b_mean - turn * a_mean
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def placement(centre: Floats, scale: float, degrees: float, to: float | Floats) -> Floats:
    """The 2x3 matrix that turns and scales about `centre`, and takes it to `to`."""
    matrix: Array = cv2.getRotationMatrix2D(centre.tolist(), degrees, scale)
    matrix[:, 2] += to - centre
    return matrix


def tilt(landmarks: Floats) -> float:
    """The degrees by which five landmarks lean clockwise, from -180 to 180."""
    cosine, sine = similarity(TEMPLATE, landmarks)[:, 0]
    return float(np.degrees(np.arctan2(sine, cosine)))


def warp(image: Array, matrix: Floats, side: int, border: float | None = None) -> Array:
    """A square crop through a 2x3 matrix, without the aliasing of a plain shrinking warp.

    Outside the image it is `border`, or else repeats the image's edge.
    """
    samples = min(4, int(0.6 / max(np.hypot(*matrix[0, :2]), 1e-3)) + 1)
    finer = matrix * samples
    finer[:, 2] += (samples - 1) / 2
    mode = cv2.BORDER_REPLICATE if border is None else cv2.BORDER_CONSTANT
    size = (side * samples, side * samples)
    crop = cv2.warpAffine(image, finer, size, borderMode=mode, borderValue=[border or 0])
    return crop if samples == 1 else cv2.resize(crop, (side, side), interpolation=cv2.INTER_AREA)


def align(image: Array, landmarks: Floats) -> Array:
    """The aligned face, (112, 112) with the image's own channels."""
    return warp(image, similarity(landmarks, TEMPLATE), SIDE)
