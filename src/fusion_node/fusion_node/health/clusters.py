"""Distance to clusters that training cut from an agglomerative tree (Roheda et al., eq. 16)."""

import numpy as np

from vedette_core.arrays import Floats


class Clusters:
    """`centres` is (sensors, clusters, features), or (1, ...) when the sensors share them."""

    def __init__(self, centres: Floats) -> None:
        self._doubled = np.ascontiguousarray(2 * centres.transpose(0, 2, 1))
        self._squares = np.square(centres).sum(2)[:, None]

    def distance(self, points: Floats) -> Floats:
        """The height at which each of (windows, sensors, features) would join its tree."""
        nearest = np.empty(points.shape[:2], np.float32)
        for start in range(0, len(points), 256):  # Pieces this small stay in the cache.
            scores = points[start : start + 256].transpose(1, 0, 2) @ self._doubled
            scores -= self._squares
            nearest[start : start + 256] = scores.max(2).T
        return np.sqrt(np.maximum(np.square(points).sum(2) - nearest, 0))
