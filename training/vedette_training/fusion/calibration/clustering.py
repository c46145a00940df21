"""Clusters of healthy windows, and how far beyond them the limits lie. It needs no torch."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from vedette_core.arrays import Floats
from vedette_training.fusion.data.store import evenly

# The bound on each sensor's reference set, and on the points that a tree is built from.
CLUSTERS = 128
TREE_POINTS = 1500
# Held-out groups are few, so each limit stands well beyond nearly all of their healthy windows.
HEALTHY_QUANTILE = 0.995
DISTANCE_MARGIN = 1.4
LOG_ODDS_MARGIN, LEAST_LOG_ODDS, MOST_LOG_ODDS = 0.25, 1.0, 5.0


def cluster_centres(points: Floats, count: int = CLUSTERS) -> Floats:
    """(count, features). Average linkage leaves rare points clusters of their own."""
    points = points[evenly(np.arange(len(points)), TREE_POINTS)]
    if len(points) > count:
        members = fcluster(linkage(points, "average"), count, "maxclust")
        points = np.array([points[members == one].mean(0) for one in np.unique(members)])
    return np.resize(points, (count, points.shape[1]))
