"""A drawn face, on which a network's reduced precision is checked against its full precision."""

import cv2
import numpy as np

from hfr_node.imaging.alignment import SIDE, TEMPLATE
from vedette_core.arrays import Array

_FINER = 4
_WALL, _HAIR, _SKIN, _SHADE = (150, 130, 110), (30, 35, 50), (135, 160, 205), (95, 115, 165)
_WHITE, _LIPS = (215, 215, 220), (85, 85, 160)


def drawn_face(side: int = SIDE, margin: float = 0.0) -> Array:
    """BGR, (side, side, 3): an aligned face, with `margin` of its width added on every side."""
    border = margin * SIDE
    canvas = np.full((round(_FINER * (SIDE + 2 * border)),) * 2 + (3,), _WALL, np.uint8)

    def oval(x: float, y: float, width: float, height: float, colour: tuple[int, ...]) -> None:
        centre = _FINER * (x + border), _FINER * (y + border)
        cv2.ellipse(canvas, (centre, (_FINER * width, _FINER * height), 0), colour, cv2.FILLED)

    left_eye, right_eye, (nose_x, nose_y), *lips = TEMPLATE.tolist()
    oval(56, 42, 98, 100, _HAIR)
    oval(56, 120, 52, 60, _SHADE)
    oval(56, 63, 82, 106, _SKIN)
    for x, y in (left_eye, right_eye):
        oval(x, y - 1, 23, 14, _SHADE)
        oval(x, y - 10, 22, 4, _HAIR)
        oval(x, y, 15, 6, _WHITE)
        oval(x, y, 7, 7, _HAIR)
    oval(nose_x, nose_y + 4, 19, 8, _SHADE)
    oval(nose_x, nose_y - 1, 11, 11, _SKIN)
    mouth_x, mouth_y = np.mean(lips, 0).tolist()
    oval(mouth_x, mouth_y, 30, 9, _LIPS)
    oval(mouth_x, mouth_y, 28, 1.5, _HAIR)
    soft = cv2.GaussianBlur(canvas, (0, 0), _FINER)
    face = cv2.resize(soft, (side, side), interpolation=cv2.INTER_AREA)
    # Flat colour would leave the filters that respond to texture unchecked.
    grain = np.random.default_rng(0).normal(0, 3, (side, side, 1))
    return (face + grain).clip(0, 255).astype(np.uint8)
