"""Finds faces of any size: a scan of the frame, then a closer look at each candidate."""

from collections.abc import Iterator

import cv2
import numpy as np

from hfr_node.detection.frames import Frame
from hfr_node.detection.yunet import CROP, Detection, YuNet, overlap, same_face, strongest
from hfr_node.imaging import thermal
from hfr_node.imaging.alignment import placement, tilt, warp
from vedette_core.arrays import Array, Floats

# Larger frames are scanned at this many pixels, and their faces then refined at full size.
_MOST_SCANNED_PIXELS = 1280 * 720
# The network finds faces from about 10 to about 300 pixels.
_LARGEST_FACE = 300
_FACE_IN_CROP = 64
_SMALL_LEVEL = 200 * 160
_MARGIN = 16
_SURE = 0.8
_ACCEPTED = 0.7
_ACCEPTED_THERMAL = 0.6
_CANDIDATE = 0.5
_CANDIDATE_THERMAL = 0.3
_FOLLOWED = 0.5
MAX_FACES = 64
CROWDED = f"only {MAX_FACES} faces are taken from an image, and there may be more"
_TRIAL_TURNS = range(0, 360, 60)
_MOST_ROLL_REFINEMENTS, _SETTLED_DEGREES = 6, 1.5


class Detector:
    """Takes frames of any modality and size, and gives faces in their pixels."""

    def __init__(self, *, device: str = "cpu", threads: int = 1) -> None:
        self._network = YuNet(device=device, threads=threads)

    def detect(self, frame: Frame, known: list[Detection] | None = None) -> list[Detection]:
        """The frame's faces, best first, leaving out any that are already `known`."""
        accepted = _accepted(frame)
        found: list[Detection] = []
        for candidate in self._scan(frame)[:MAX_FACES]:
            taken = [*(known or ()), *found]
            if any(same_face(candidate, other) for other in taken):
                continue
            face = self._refine(frame, candidate)
            face = face if face and face.score >= accepted else candidate
            if face.score >= accepted and not any(same_face(face, other) for other in taken):
                found.append(face)
        return strongest(found)

    def follow(self, frame: Frame, expected: Detection) -> Detection | None:
        """The face near where it is expected, for a fraction of a scan's cost."""
        face = self._refine(frame, expected)
        return face if face and face.score >= _FOLLOWED else None

    def roll(self, frame: Frame, face: Detection) -> float:
        """The degrees by which the face really leans clockwise, from -180 to 180.

        The network draws upright landmarks on a face that is upside down, but is surest of a face
        that is upright. So it is shown the face at several turns.
        """
        start = tilt(face.landmarks)
        trials = (self._refine(frame, face, start + turn, enough=1) for turn in _TRIAL_TURNS)
        best = max(filter(None, trials), key=lambda hit: hit.score, default=None)
        if not best or best.score < _accepted(frame):
            return start
        # Landmarks understate a lean, so the rest of it shows once the face is turned back.
        lean = tilt(best.landmarks)
        for _ in range(_MOST_ROLL_REFINEMENTS):
            closer = self._refine(frame, best, lean)
            if not closer or closer.score < _accepted(frame):
                break
            best, before, lean = closer, lean, tilt(closer.landmarks)
            if abs(lean - before) < _SETTLED_DEGREES:
                break
        return lean

    def _scan(self, frame: Frame) -> list[Detection]:
        is_thermal = frame.modality == "thermal"
        least = _CANDIDATE_THERMAL if is_thermal else _CANDIDATE
        height, width = frame.shape
        candidates = []
        for level in _pyramid(frame.pixels, is_thermal):
            across, down = width / level.shape[1], height / level.shape[0]
            for view, margin in _scan_views(level, is_thermal):
                back = np.array([[across, 0, -margin * across], [0, down, -margin * down]])
                candidates += [hit.moved(back) for hit in self._network.find(view, least)]
        return strongest(candidates)

    def _refine(
        self, frame: Frame, near: Detection, lean: float | None = None, enough: float = _SURE
    ) -> Detection | None:
        """Detect again in a crop that holds the face upright, at the size the network likes."""
        lean = _evident_lean(frame, near) if lean is None else lean
        to_crop = placement(near.centre, _FACE_IN_CROP / max(near.size, 1), lean, CROP / 2)
        back = cv2.invertAffineTransform(to_crop)
        best = None
        for view in _crop_views(frame, to_crop):
            hits = [hit.moved(back) for hit in self._network.find(view, _CANDIDATE_THERMAL)]
            hit = max(hits, key=lambda hit: overlap(hit.box, near.box), default=None)
            if hit and overlap(hit.box, near.box) > 0.15 and (not best or hit.score > best.score):
                best = hit
            if best and best.score >= enough:
                break
        return best


def _pyramid(pixels: Array, is_thermal: bool) -> Iterator[Array]:
    height, width = pixels.shape[:2]
    scale = min(1.0, (_MOST_SCANNED_PIXELS / (height * width)) ** 0.5)
    if is_thermal and max(height, width) <= 200:
        scale = 2.0
    # Thermal faces are found over a narrower range of sizes, so their steps are finer.
    step, smallest = (2, 100) if is_thermal else (4, _LARGEST_FACE / 2)
    while True:
        size = max(1, round(width * scale)), max(1, round(height * scale))
        pixels = _resized(pixels, size)
        yield pixels
        if min(size) <= smallest:
            return
        scale /= step


def _resized(pixels: Array, size: tuple[int, int]) -> Array:
    """Halving and then interpolating is several times faster than one area resize."""
    while pixels.shape[1] >= 2 * size[0] and pixels.shape[0] >= 2 * size[1]:
        pixels = cv2.resize(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2))
    return pixels if pixels.shape[1::-1] == size else cv2.resize(pixels, size)


def _accepted(frame: Frame) -> float:
    return _ACCEPTED_THERMAL if frame.modality == "thermal" else _ACCEPTED


def _evident_lean(frame: Frame, face: Detection) -> float:
    down = face.landmarks[3:].sum(0) - face.landmarks[:2].sum(0)
    lean = -float(np.degrees(np.arctan2(down[0], down[1])))
    return lean if abs(lean) > 15 and frame.modality != "thermal" else 0.0


def _scan_views(level: Array, is_thermal: bool) -> Iterator[tuple[Array, int]]:
    """Images for the network, each with the margin that was added around it."""
    if not is_thermal:
        yield level, 0
    elif level.size > _SMALL_LEVEL:
        yield thermal.local_contrast(level), 0
    else:
        # A cold margin outlines a head that fills the frame. Glass is opaque to heat, and people
        # who wear glasses are found better with warm parts light.
        margins = (_MARGIN, _MARGIN, _MARGIN, _MARGIN)
        cold = thermal.quantiles(level, 0.01)
        dark = thermal.local_contrast(
            cv2.copyMakeBorder(level, *margins, cv2.BORDER_CONSTANT, value=cold)
        )
        yield dark, _MARGIN
        yield 255 - dark, _MARGIN


def _crop_views(frame: Frame, to_crop: Floats) -> Iterator[Array]:
    if frame.modality != "thermal":
        yield warp(frame.pixels, to_crop, CROP)
        return
    crop = warp(frame.pixels, to_crop, CROP, border=thermal.quantiles(frame.pixels, 0.01)[0])
    middle = crop[CROP // 4 : -CROP // 4, CROP // 4 : -CROP // 4]
    yield 255 - thermal.stretch(crop, *thermal.quantiles(middle, 0.02, 0.99))
    yield (dark := thermal.local_contrast(crop))
    yield 255 - dark
