"""Links peaks from frame to frame, and describes how the thing that they follow looks and moves.

A track is the choice of one peak in each frame that has the highest (by Viterbi's algorithm)

    sum of scores - sum of log(1 + step / 16 pixels)

A step is measured in the picture or against the scene, whichever is shorter, since a camera may
stand still or follow its target.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from fusion_node.front_ends.pictures.peaks import Peak
from fusion_node.front_ends.pictures.regions import LOOKS, Region, measure
from vedette_core.arrays import Array, Floats

TRACK_FEATURES = 2 * LOOKS + 13
_EASY_STEP = 16
_MOST_TRACKS = 3
_LEAST_SHARE = 0.15
_SILHOUETTE = 16


@dataclass
class Sighting:
    """A frame's peaks, and the camera's (2, 3) `motion` in the `seconds` since the frame before."""

    picture: Array
    deviation: float
    peaks: list[Peak]
    motion: Floats
    seconds: float
    _regions: dict[Peak, tuple[Region, Floats]] = field(default_factory=dict)
    encodings: dict[Peak, Floats] = field(default_factory=dict)

    def region(self, peak: Peak) -> tuple[Region, Floats]:
        """The region at a peak, and a small crop of it. Overlapping windows share the work."""
        if peak not in self._regions:
            region = measure(self.picture, peak, self.deviation)
            self._regions[peak] = region, region.crop(_SILHOUETTE)
        return self._regions[peak]

    def moved(self, places: Floats) -> Floats:
        """Where the scene's (..., 2) places in the frame before lie in this one."""
        return places @ self.motion[:, :2].T + self.motion[:, 2]


Track = list[tuple[Sighting, Peak]]


def best_tracks(sightings: Sequence[Sighting]) -> tuple[list[Track], Floats]:
    """Up to three tracks with no peak in common, and shares that sum to 1 and follow their scores.

    A track that is far fainter than the best is left out.
    """
    places = [np.array([(peak.x, peak.y) for peak in one.peaks], float) for one in sightings]
    scores = [np.array([peak.score for peak in one.peaks]) for one in sightings]
    costs = []
    for now, (before, after) in zip(sightings[1:], pairwise(places), strict=True):
        steps = after[:, None] - np.stack([before, now.moved(before)])[:, None]
        costs.append(np.log1p(np.linalg.norm(steps, axis=3).min(0) / _EASY_STEP))
    tracks: list[Track] = []
    totals = []
    while len(tracks) < _MOST_TRACKS:
        path, total = _viterbi(scores, costs)
        totals.append(total / len(sightings))
        if not totals[-1] > totals[0] + np.log(_LEAST_SHARE):
            break
        tracks.append([(one, one.peaks[at]) for one, at in zip(sightings, path, strict=True)])
        for own, at in zip(scores, path, strict=True):
            own[at] = -np.inf
    shares = np.exp(np.array(totals[: len(tracks)]) - totals[0])
    return tracks, shares / shares.sum()


def _viterbi(scores: Sequence[Floats], costs: Sequence[Floats]) -> tuple[list[int], float]:
    totals, origins = scores[0], []
    for own, cost in zip(scores[1:], costs, strict=True):
        reached = totals - cost
        origins.append(reached.argmax(1))
        totals = reached.max(1) + own
    path = [int(totals.argmax())]
    for origin in reversed(origins):
        path.append(int(origin[path[-1]]))
    return path[::-1], float(totals.max())


def describe(track: Track) -> Floats:
    """(TRACK_FEATURES,): its looks, how they flicker, and its motion against the scene.

    They are medians, so a few frames in which the track strays do not count.
    """
    regions, silhouettes = zip(*(one.region(peak) for one, peak in track), strict=True)
    looks, shapes = np.array([region.looks for region in regions]), np.array(silhouettes)
    usual = np.median(looks, 0)
    flicker = [
        *_typical(np.abs(np.diff(looks, axis=0))),
        _typical(np.abs(np.diff(shapes, axis=0)).mean((1, 2, 3))),
        np.abs(shapes - np.median(shapes, 0)).mean(),
    ]
    velocities = np.array(
        [
            (after.centre - now.moved(before.centre)) / now.seconds
            for (now, _), (before, after) in zip(track[1:], pairwise(regions), strict=True)
        ]
    ).reshape(-1, 2)
    course = _typical(velocities)
    speed, swerve, jerk = (
        _typical(np.linalg.norm(np.diff(velocities, order, 0), axis=1)) for order in range(3)
    )
    least = 0.25  # Pixels a second: slower is the outline's own jitter.
    motion = [speed, swerve, jerk, *np.abs(course), *_typical(np.abs(velocities - course))]
    ratios = [speed / np.exp(usual[0]), swerve / (speed + 2 * least)]
    return np.array(
        [
            *usual,
            *np.log(np.array(flicker) + 0.005),
            *np.log(np.array(motion) + least),
            *np.log(np.array(ratios) + 0.05),
            np.linalg.norm(course) / (speed + least),
            np.median([peak.score for _, peak in track]),
        ]
    )


def _typical(values: Floats) -> Floats:
    """The median along the first axis, or zero if a window has too few frames to give any."""
    return np.median(values, 0) if len(values) else np.zeros(values.shape[1:])
