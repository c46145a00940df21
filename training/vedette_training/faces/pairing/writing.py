"""Writes pairs of faces as a data set: crops, their landmarks, and a contact sheet."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from hfr_node.detection.frames import Frame
from hfr_node.detection.yunet import Detection
from hfr_node.imaging import thermal
from hfr_node.imaging.alignment import SIDE
from vedette_core.arrays import Array, Floats
from vedette_training.faces.data import landmarks
from vedette_training.faces.data.layout import OVERVIEW

_OVERVIEW_PAIRS = 5
# A person's index, the pair's index among theirs, and its visible and target views.
Pair = tuple[int, int, list[tuple[Frame, Detection]]]


def write_pairs(folder: Path, names: list[str], pairs: Iterable[Pair]) -> None:
    """Fill `folder` with a subfolder for each name. The pairs may come in any order."""
    overview = np.full((len(names), SIDE, 1 + 2 * _OVERVIEW_PAIRS, SIDE, 3), 255, np.uint8)
    points = {}
    for person, number, views in pairs:
        for side, (frame, face) in enumerate(views):
            file = f"{names[person]}/{frame.modality}/{number + 1:03}.png"
            crop, points[file] = _cut_out(frame, face)
            _save(folder / file, crop)
            if number < _OVERVIEW_PAIRS:
                overview[person, :, 1 + 2 * number + side] = frame.face(face.landmarks)
    landmarks.write_landmarks(folder / landmarks.FILE, dict(sorted(points.items())))
    sheet = overview.reshape(len(names) * SIDE, -1, 3)
    for row, name in enumerate(names):
        cv2.putText(sheet, name, (4, row * SIDE + 60), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (0, 0, 0))
    _save(folder / OVERVIEW, sheet)


def _cut_out(frame: Frame, face: Detection) -> tuple[Array, Floats]:
    """The head and its landmarks. Thermal becomes 16-bit and white-hot."""
    left, top = np.maximum(face.centre - face.size, 0).astype(int)
    right, bottom = np.ceil(face.centre + face.size).astype(int)
    crop = frame.pixels[top:bottom, left:right]
    if frame.modality == "thermal":
        low, high = thermal.quantiles(crop, 0, 1)
        crop = ((crop - low) * (65535 / max(high - low, 1e-12))).clip(0, 65535).astype(np.uint16)
    return crop, face.landmarks - (left, top)


def _save(path: Path, image: Array) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".png", image)[1].tobytes())
