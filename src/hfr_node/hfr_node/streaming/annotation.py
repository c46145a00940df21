"""A frame with its faces drawn on it."""

import unicodedata
from collections.abc import Iterable

import cv2

from hfr_node.detection.frames import Frame
from hfr_node.identity.records import Face
from vedette_core.arrays import Array

_BGR = {
    "known": (90, 210, 60),
    "stranger": (40, 150, 255),
    "poor_quality": (190, 190, 190),
    "uncalibrated": (255, 190, 90),
}
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def annotate(frame: Frame, faces: Iterable[Face]) -> Array:
    """BGR bytes, the size of the frame."""
    picture = frame.picture()
    scale = max(0.4, picture.shape[0] / 900)
    line = max(1, round(2 * scale))
    for face in faces:
        colour = _BGR[face.verdict.status]
        x, y, width, height = (round(value) for value in face.detection.box.tolist())
        cv2.rectangle(picture, (x, y, width, height), colour, line)
        for point in face.detection.landmarks.round().astype(int).tolist():
            cv2.circle(picture, point, line, colour, cv2.FILLED)
        text = _label(face)
        (across, up), down = cv2.getTextSize(text, _FONT, scale, line)
        x, y = max(0, min(x, picture.shape[1] - across - 4)), max(y, up + down + 4)
        cv2.rectangle(picture, (x, y - up - down - 4), (x + across + 4, y), colour, cv2.FILLED)
        cv2.putText(
            picture, text, (x + 2, y - down - 1), _FONT, scale, (0, 0, 0), line, cv2.LINE_AA
        )
    return picture


def _label(face: Face) -> str:
    verdict = face.verdict
    text = f"{verdict.name} {verdict.similarity:.2f}" if verdict.name else verdict.status
    # OpenCV 4 draws only ASCII, so accents are dropped.
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return f"#{face.track} {plain}" if face.track else plain
