"""Cameras whose health alone is judged: thumbnails, and how grainy and how sharp the picture is."""

from collections.abc import Sequence

import numpy as np

from fusion_node.front_ends.layout import Layout
from fusion_node.front_ends.thumbnails import Thumbnails, as_grey, thumbnail_layout
from vedette_core.arrays import Array, Floats

_ROWS = 48  # Of the full picture, which are enough to measure its grain and its edges.
_EDGE_QUANTILE = 0.99


def overview_layout(camera: Layout) -> Layout:
    """The layout that takes the place of a camera's own."""
    return thumbnail_layout(camera.source, camera.samples).model_copy(update={"features": 2})


class Overview(Thumbnails):
    """The features are the median second difference between pixels, and the steepest edges."""

    def look(self, picture: Array, before: object, seconds: float) -> tuple[Floats, Floats]:
        """One frame's thumbnail and features."""
        grey = as_grey(picture)
        steps = np.diff(grey[:: max(1, len(grey) // _ROWS)].astype(np.float32))
        features = np.median(np.abs(np.diff(steps))), np.quantile(np.abs(steps), _EDGE_QUANTILE)
        return super().look(grey, before, seconds), np.array(features)

    def window(self, samples: Sequence[tuple[Floats, Floats]]) -> Floats:
        """A flat window, from looks."""
        thumbnails, features = zip(*samples, strict=True)
        parts = super().window(thumbnails).ravel(), np.median(features, 0)
        return np.concatenate(parts, dtype=np.float32)
