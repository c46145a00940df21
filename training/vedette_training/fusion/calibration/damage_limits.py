"""Builds the clustering trees once, and sets each sensor's limits on held-out healthy windows."""

from typing import Any

import numpy as np
from scipy.cluster.hierarchy import linkage
from sklearn.metrics import roc_curve

from fusion_node.health.clusters import Clusters
from fusion_node.health.detector import DIAGNOSES, cluster_points, fault_log_odds
from fusion_node.health.published_rule import squared_distances
from fusion_node.hidden_space.readings import OK, Readings
from vedette_core.arrays import Array, Bools, Floats
from vedette_training.fusion.calibration.clustering import (
    DISTANCE_MARGIN,
    HEALTHY_QUANTILE,
    LEAST_LOG_ODDS,
    LOG_ODDS_MARGIN,
    MOST_LOG_ODDS,
    TREE_POINTS,
    cluster_centres,
)
from vedette_training.fusion.calibration.probing import mix

Limits = list[dict[str, float]]


def _by_sensor(values: Array, readings: Readings) -> list[Array]:
    """Each sensor's values where it reported; all of them for a sensor that never did."""
    present = readings.status == OK
    present |= ~present.any(0)
    return [values[rows, index] for index, rows in enumerate(present.T)]


def _high(values: Floats, readings: Readings, quantile: float = HEALTHY_QUANTILE) -> Floats:
    return np.array([np.quantile(one, quantile) for one in _by_sensor(values, readings)])


def _fault_log_odds(readings: Readings) -> Floats:
    return fault_log_odds(readings.signature[..., : len(DIAGNOSES)])


def default_limits(
    train: Readings,
    train_labelled: Bools,
    held_out: Readings,
    held_out_labelled: Bools,
    cameras: Bools,
) -> tuple[dict[str, Array], Limits]:
    """The clusters of training windows, and each sensor's limits from held-out ones.

    A stretch may be unlabelled because a sensor was broken in it, so a window that has no label
    counts only where the diagnosis finds it healthy.
    """

    def healthy_part(readings: Readings, labelled: Bools, limit: Floats | float) -> Readings:
        broken = (_fault_log_odds(readings) > limit) & ~labelled[:, None]
        return mix(readings, readings, broken, broken)

    unseen = healthy_part(held_out, held_out_labelled, MOST_LOG_ODDS)
    usual = _high(_fault_log_odds(unseen), unseen)
    limit = np.clip(usual + LOG_ODDS_MARGIN, LEAST_LOG_ODDS, MOST_LOG_ODDS)
    healthy = healthy_part(train, train_labelled, limit)
    statistics = _by_sensor(healthy.signature[..., len(DIAGNOSES) :], healthy)
    spreads = np.array([one.std(0) for one in statistics])
    counts = (spreads > 0).sum(1, keepdims=True).clip(min=1)
    scale = (1 / np.maximum(spreads, 0.1) / np.sqrt(counts)).astype(np.float32)
    points = _by_sensor(cluster_points(healthy.hidden, healthy.signature, scale, cameras), healthy)
    centres = np.array([cluster_centres(one) for one in points], np.float32)
    distances = Clusters(centres).distance(
        cluster_points(unseen.hidden, unseen.signature, scale, cameras)
    )
    farthest = np.maximum(_high(distances, unseen) * DISTANCE_MARGIN, 0.1)
    limits = [
        {"distance_limit": distance, "diagnosis_limit": log_odds}
        for distance, log_odds in zip(farthest.tolist(), limit.tolist(), strict=True)
    ]
    return {"statistic_scale": scale, "healthy_clusters": centres}, limits


def published_limits(
    healthy: Readings, held_out: Readings, noisy: Readings
) -> tuple[dict[str, Array], Limits, dict[str, Any]]:
    """One single-linkage tree over all the sensors' estimates, as in section IV-C2.

    The paper picks a threshold for each SNR. A node cannot know the SNR, so each sensor has the
    one that best separates `held_out` from its `noisy` copy over a range of them.
    """
    present = healthy.status == OK
    pooled = healthy.hidden[present]
    pooled = pooled[np.random.default_rng(0).permutation(len(pooled))[:TREE_POINTS]]
    height = max(float(linkage(pooled, "single")[-1, 2]), 1e-6)
    tree = Clusters(pooled[None])
    limits = []
    for clean, dirty in zip(
        _by_sensor(tree.distance(held_out.hidden), held_out),
        _by_sensor(tree.distance(noisy.hidden), noisy),
        strict=True,
    ):
        truth = np.repeat([0, 1], [len(clean), len(dirty)])
        alarms, found, thresholds = roc_curve(truth, np.concatenate([clean, dirty]) / height)
        threshold = min(float(thresholds[np.argmax(found - alarms)]), 0.999)
        limits.append({"distance_limit": height, "damage_threshold": threshold})
    pairs = squared_distances(healthy.hidden)[present[:, :, None] & present[:, None]]
    tracking = {"tracking_limit": float(np.quantile(pairs, HEALTHY_QUANTILE))}
    return {"healthy_clusters": pooled[None]}, limits, tracking
