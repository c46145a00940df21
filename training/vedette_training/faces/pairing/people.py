"""Groups visible faces into people."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from hfr_node.embedding.backbone import unit
from vedette_core.arrays import Floats, Ints

_NEAR_COPY = 0.85
# One person under two numbers could fall on both sides of a split. So a group that comes within
# this of joining a larger one is left out.
_MARGIN = 0.1
_LEAST_FACES = 3


def group_people(embeddings: Floats, moments: Ints, threshold: float) -> list[Ints]:
    """Each person's rows, in order of appearance. Faces seen at one moment are different people.

    Groups join while their mean similarity reaches `threshold`.
    """
    clusters = _leader_clusters(embeddings, moments)
    centres = np.array([embeddings[clusters == b].mean(0) for b in range(clusters.max() + 1)])
    distances = np.maximum(1 - centres @ centres.T, 0).astype(np.float64)
    for rows in np.split(clusters, np.flatnonzero(np.diff(moments)) + 1):
        distances[np.ix_(rows, rows)] = 1e9
    labels = np.zeros(1, int)
    if len(centres) > 1:
        tree = linkage(squareform(distances, checks=False), "average")
        labels = fcluster(tree, 1 - threshold, "distance")
    groups = [np.flatnonzero(labels[clusters] == label) for label in np.unique(labels)]

    kept: list[Ints] = []
    means: list[Floats] = []
    for rows in sorted(groups, key=len, reverse=True):
        mean = embeddings[rows].mean(0)
        doubtful = any(
            mean @ other_mean > threshold - _MARGIN
            and not np.isin(moments[rows], moments[other]).any()
            for other, other_mean in zip(kept, means, strict=True)
        )
        if len(rows) >= _LEAST_FACES and not doubtful:
            kept.append(rows)
            means.append(mean)
    return sorted(kept, key=lambda rows: rows[0])


def _leader_clusters(embeddings: Floats, moments: Ints) -> Ints:
    """Gather near copies first, so that clustering stays small for a long recording."""
    leaders = np.empty_like(embeddings)
    latest = np.empty(len(embeddings), int)
    clusters, count = np.empty(len(embeddings), int), 0
    for row, embedding in enumerate(embeddings):
        scores = np.where(latest[:count] == moments[row], -1, leaders[:count] @ embedding)
        if count and scores.max() >= _NEAR_COPY:
            clusters[row] = scores.argmax()
        else:
            leaders[count], clusters[row], count = embedding, count, count + 1
        latest[clusters[row]] = moments[row]
    return clusters


def most_varied(embeddings: Floats, count: int) -> list[int]:
    """The most typical row, and then each time the one least like those already chosen."""
    chosen = [int((embeddings @ unit(embeddings.mean(0))).argmax())]
    nearest = np.full(len(embeddings), -1.0)
    while len(chosen) < min(count, len(embeddings)):
        nearest = np.maximum(nearest, embeddings @ embeddings[chosen[-1]])
        nearest[chosen] = np.inf
        chosen.append(int(nearest.argmin()))
    return chosen
