"""Cameras: what stands out and moves, at full resolution, beside a small copy of the whole view."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from fusion_node.front_ends.layout import Layout
from fusion_node.front_ends.pictures.peaks import Pyramid, find_peaks
from fusion_node.front_ends.pictures.tracks import (
    TRACK_FEATURES,
    Sighting,
    Track,
    best_tracks,
    describe,
)
from fusion_node.front_ends.thumbnails import Thumbnails, as_grey, shrink_image, thumbnail_layout
from vedette_core.arrays import Array, Floats

_GRID = 3
_COLOUR_FEATURES = 3 * _GRID**2
_LARGEST = 1e12  # Its square, summed over a frame, still fits a float32.
_CROP, _VIEW = 64, 128  # The sides of what the encoder is shown.


def camera_layout(example: Array, samples: int) -> Layout:
    """The layout of a window that holds this many frames like `example`, (H, W) or (H, W, 3)."""
    small = thumbnail_layout(example.shape[:2], samples)
    frames, *size = small.shape
    colours = _COLOUR_FEATURES * (example.ndim == 3)
    return small.model_copy(
        update={
            "kind": "camera",
            "shape": (frames + 1, *size),
            "colour": example.ndim == 3,
            "white": 255 if example.dtype == np.uint8 else None,
            "features": TRACK_FEATURES + colours,
            "view_features": colours,
            "encodings": 2,
        }
    )


@dataclass
class Look:
    """One frame. `edge` is the (x, y) of its boldest edge. Only the newest keeps its pyramid."""

    thumbnail: Floats
    edge: tuple[int, int]
    sighting: Sighting
    pyramid: Pyramid | None


class Camera(Thumbnails):
    """The signal is the thumbnails, then a close-up that shows the last frame's focus and noise.

    The features describe the best tracks, then the view's colours. The encoder is shown the
    tracks' crops, then the whole view.
    """

    def look(self, picture: Array, before: Look | None, seconds: float) -> Look:
        """What a window needs of one frame, given the look that was taken `seconds` before."""
        if picture.dtype.kind == "f":
            picture = picture.clip(-_LARGEST, _LARGEST).astype(np.float32, copy=False)
        grey = as_grey(picture)
        if not self.layout.colour:
            picture = grey
        elif picture.ndim == 2:
            picture = np.dstack([grey] * 3)
        pyramid = Pyramid.of(grey.astype(np.float32))
        peaks, motion = find_peaks(pyramid, before.pyramid if before else None)
        if before:
            before.pyramid = None
        sighting = Sighting(picture, pyramid.deviation, peaks, motion, seconds)
        return Look(shrink_image(grey, self.layout), pyramid.boldest_edge(), sighting, pyramid)

    def window(self, samples: Sequence[Look]) -> Floats:
        """A flat window, from looks."""
        last = samples[-1]
        tracks, shares = best_tracks([look.sighting for look in samples])
        parts = [
            super().window([look.thumbnail for look in samples]),
            self._close_up(last),
            shares @ np.array([describe(track) for track in tracks]),
        ]
        view = self._view(last.sighting.picture) if self.layout.colour or self.encoder else None
        if view is not None and self.layout.colour:
            parts.append(_colours(view))
        if view is not None and self.encoder:
            parts.append(shares @ np.array([self._encode(track) for track in tracks]))
            parts.append(self.encoder(_as_rgb(view)[None]))
        return np.concatenate([part.ravel() for part in parts], dtype=np.float32)

    def _close_up(self, look: Look) -> Array:
        (height, width), picture = self.layout.shape[1:], look.sighting.picture
        x = min(max(look.edge[0] - width // 2, 0), picture.shape[1] - width)
        y = min(max(look.edge[1] - height // 2, 0), picture.shape[0] - height)
        return as_grey(picture[y : y + height, x : x + width])

    def _view(self, picture: Array) -> Floats:
        """The whole picture as (side, side, channels), its brightest value scaled to 1."""
        side = self.encoder.size[0] if self.encoder and self.encoder.size else _VIEW
        step = max(1, min(picture.shape[:2]) // (2 * side))
        small: Array = picture[::step, ::step].astype(np.float32)
        small = cv2.resize(small, (side, side), interpolation=cv2.INTER_AREA)
        if self.layout.white is None:  # Temperatures and depths lie far from zero.
            small -= small.min()
        return small.reshape(side, side, -1) / (small.max() + 1e-6)

    def _encode(self, track: Track) -> Floats:
        """The mean encoding of its crops. Overlapping windows share the work."""
        assert self.encoder
        side = self.encoder.size[0] if self.encoder.size else _CROP
        for sighting, peak in track:
            if peak not in sighting.encodings:
                crop = 0.5 + sighting.region(peak)[0].crop(side) / 2
                sighting.encodings[peak] = self.encoder(_as_rgb(crop)[None])[0]
        return np.mean([sighting.encodings[peak] for sighting, peak in track], 0)


def _as_rgb(image: Floats) -> Floats:
    return np.broadcast_to(image[..., ::-1], (*image.shape[:2], 3))


def _colours(view: Floats) -> Floats:
    """The shares of blue, green and red in each cell of a grid, which exposure does not change."""
    cells = cv2.resize(view, (_GRID, _GRID), interpolation=cv2.INTER_AREA) + 0.01
    return cells / cells.sum(2, keepdims=True)
