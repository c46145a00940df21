"""Finds how two cameras' views lie on each other, from the faces that both see.

With pixels as complex numbers: target = turn * visible + shift + parallax * face size.
"""

import itertools
from dataclasses import dataclass

import cv2
import numpy as np

from hfr_node.detection.frames import Frame
from hfr_node.detection.yunet import Detection
from hfr_node.imaging.alignment import placement, similarity, warp
from vedette_core.arrays import Array, Floats
from vedette_core.config.cameras import Registration
from vedette_core.errors import VedetteError

_PATCH, _REACH, _FACE = 72, 12, 44
_SCALES = np.geomspace(0.8, 1.25, 9)
_ANGLES = (-6, -3, 0, 3, 6)
_LEAST_MATCHES = 3
_MOST_GUESSES = 100
# In face sizes. A first guess knows no parallax, so it is judged loosely.
_TOLERANCES = (0.4, 0.25, 0.15, 0.1)


@dataclass(frozen=True)
class Match:
    """A visible face, and where its landmarks (5, 2) lie in the target image, if it is one face."""

    moment: int
    face: Detection
    points: Floats


@dataclass(frozen=True)
class Fit:
    """`error` is the median distance left, in face sizes, among the `matches` that agree."""

    registration: Registration
    matches: int
    error: float


def locate(visible: Frame, face: Detection, target: Frame, other: Detection) -> Floats:
    """The visible face's landmarks in the target image, by lining up the two heads' edges.

    Landmarks found in a thermal image are rough and biased, so they give only the first guess.
    """
    to_patch = placement(face.centre, _FACE / face.size, 0, _PATCH / 2)
    wanted = _edges(visible, to_patch, _PATCH)
    guess = similarity(face.landmarks, other.landmarks)
    roll = float(np.degrees(np.arctan2(guess[1, 0], guess[0, 0])))
    side = _PATCH + 2 * _REACH
    best: tuple[float, Array] = (-np.inf, np.eye(2, 3))
    for scale, angle in itertools.product(_SCALES, _ANGLES):
        turn = angle + (roll if abs(roll) > 15 else 0)
        matrix = placement(other.centre, scale * _FACE / other.size, turn, side / 2)
        agreement = cv2.matchTemplate(_edges(target, matrix, side), wanted, cv2.TM_CCORR_NORMED)
        _, peak, _, shift = cv2.minMaxLoc(agreement)
        if peak > best[0]:
            matrix[:, 2] -= shift
            best = peak, matrix
    return face.moved(to_patch).moved(cv2.invertAffineTransform(best[1])).landmarks


def _edges(frame: Frame, matrix: Floats, side: int) -> Array:
    """Each edge's direction at twice its angle, so that light-to-dark equals dark-to-light."""
    patch: Array = warp(frame.pixels, matrix, side).astype(np.float32)
    if patch.ndim == 3:
        patch = cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY)
    patch = cv2.GaussianBlur(patch, (5, 5), 1.0)
    across, down = cv2.Sobel(patch, -1, 1, 0), cv2.Sobel(patch, -1, 0, 1)
    energy = across**2 + down**2
    energy += 0.3 * energy.mean() + 1e-12
    return cv2.merge([(across**2 - down**2) / energy, 2 * across * down / energy])


def fit_registration(matches: list[Match], camera: str) -> Fit:
    """The turn, scale, shift and parallax that most matches agree on. Others are two people."""
    source = np.array([match.face.landmarks @ (1, 1j) for match in matches]).reshape(-1, 5)
    found = np.array([match.points @ (1, 1j) for match in matches]).reshape(-1, 5)
    sizes = np.array([match.face.size for match in matches])
    design = np.stack(np.broadcast_arrays(source, 1, sizes[:, None]), axis=-1)

    def errors(model: Array) -> Floats:
        return np.abs(design @ model - found).mean(1) / (sizes * max(abs(model[0]), 1e-9))

    def solve(rows: Array) -> Array:
        # Where everyone stood at one distance, parallax cannot be told from shift, and stays 0.
        ridge = [[0, 0, 0.1 * sizes[rows].mean() * (5 * len(rows)) ** 0.5]]
        equations = np.vstack([design[rows].reshape(-1, 3), ridge])
        return np.linalg.lstsq(equations, np.append(found[rows], 0), rcond=None)[0]

    agreeing, model = np.empty(0, int), np.zeros(3, complex)
    for row in range(0, len(matches), 1 + len(matches) // _MOST_GUESSES):
        rows = np.array([row])
        for tolerance in _TOLERANCES:
            if len(rows):
                rows = np.flatnonzero(errors(solve(rows)) < tolerance)
        if len(rows) > len(agreeing):
            agreeing, model = rows, solve(rows)
    moments = len({match.moment for match in matches})
    if len(agreeing) < max(_LEAST_MATCHES, moments / 2):
        raise VedetteError(
            f"the two views cannot be registered: both showed a face in {moments} frames, and "
            f"{len(agreeing)} faces agree. The cameras must be fixed to each other, neither "
            "mirrored, and see faces at the same time; check --palette too"
        )
    turn, shift, parallax = np.round(model, 4).tolist()
    registration = Registration(
        camera=camera,
        matrix=((turn.real, -turn.imag, shift.real), (turn.imag, turn.real, shift.imag)),
        parallax=(parallax.real, parallax.imag),
    )
    return Fit(registration, len(agreeing), float(np.median(errors(model)[agreeing])))
