"""Builds the clustering trees once, and sets each sensor's limits on held-out healthy windows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import roc_curve

from fusion_node.health.clusters import Clusters
from fusion_node.health.detector import DIAGNOSES, describe, diagnose, fault_log_odds
from fusion_node.health.published_rule import squared_distances
from fusion_node.health.tracking import Tracker
from fusion_node.hidden_space.classifiers import sensor_probabilities
from fusion_node.hidden_space.readings import OK, Readings
from fusion_node.model import FusionModel
from vedette_core.arrays import Array, Floats
from vedette_training.fusion.calibration.probing import mix
from vedette_training.fusion.fitting.batches import evenly

# The bound on each sensor's reference set, and on the points that a tree is built from.
CLUSTERS = 128
TREE_POINTS = 1500
# Held-out groups are few, so each limit stands well beyond nearly all of their healthy windows.
_HEALTHY_QUANTILE = 0.995
_DISTANCE_MARGIN = 1.4
_LOG_ODDS_MARGIN, _LEAST_LOG_ODDS, _MOST_LOG_ODDS = 0.25, 1.0, 5.0
# A healthy sensor may misread one person or place for a whole recording, which validation misses.
_DISSENT_MARGIN, _LEAST_DISSENT, _NO_LIMIT = 1.2, 24.0, 1e3

Limits = list[dict[str, float]]


def cluster_centres(points: Floats) -> Floats:
    """(CLUSTERS, features). Average linkage leaves rare points clusters of their own."""
    points = points[evenly(np.arange(len(points)), TREE_POINTS)]
    if len(points) > CLUSTERS:
        members = fcluster(linkage(points, "average"), CLUSTERS, "maxclust")
        points = np.array([points[members == one].mean(0) for one in np.unique(members)])
    return np.resize(points, (CLUSTERS, points.shape[1]))


def _by_sensor(values: Array, readings: Readings) -> list[Array]:
    """Each sensor's values where it reported; all of them for a sensor that never did."""
    present = readings.status == OK
    present |= ~present.any(0)
    return [values[rows, index] for index, rows in enumerate(present.T)]


def _high(values: Floats, readings: Readings, quantile: float = _HEALTHY_QUANTILE) -> Floats:
    return np.array([np.quantile(one, quantile) for one in _by_sensor(values, readings)])


def _fault_log_odds(networks: Mapping[str, Array], readings: Readings) -> Floats:
    return fault_log_odds(diagnose(networks, readings.signature, readings.status == OK))


def diagnosis_limits(networks: Mapping[str, Array], held_out: Readings) -> Floats:
    usual = _high(_fault_log_odds(networks, held_out), held_out)
    return np.clip(usual + _LOG_ODDS_MARGIN, _LEAST_LOG_ODDS, _MOST_LOG_ODDS)


def share_diagnosed(networks: Mapping[str, Array], held_out: Readings, faulty: Readings) -> Floats:
    """For each sensor, the share of its faults that pass its limit while most peers are healthy."""
    limits, present = diagnosis_limits(networks, held_out), held_out.status == OK
    turns = np.indices(present.shape).sum(0) % 4
    found = np.zeros(present.shape, np.bool_)
    for turn in range(4):
        broken = turns == turn
        found |= broken & (_fault_log_odds(networks, mix(held_out, faulty, broken)) > limits)
    return (found & present).sum(0) / present.sum(0).clip(min=1)


def default_limits(
    networks: Mapping[str, Array],
    healthy: Readings,
    faulty: Readings,
    held_out: Readings,
    held_out_faulty: Readings,
) -> tuple[dict[str, Array], Limits]:
    """`healthy` and `faulty` are training windows."""
    statistics = _by_sensor(healthy.signature[..., len(DIAGNOSES) :], healthy)
    spreads = np.array([one.std(0) for one in statistics])
    counts = (spreads > 0).sum(1, keepdims=True).clip(min=1)
    scale = (1 / np.maximum(spreads, 0.1) / np.sqrt(counts)).astype(np.float32)

    def points(readings: Readings) -> Floats:
        return describe(readings.hidden, readings.signature, scale)

    arrays = {"statistic_scale": scale}
    for name, readings in (("healthy_clusters", healthy), ("faulty_clusters", faulty)):
        centres = [cluster_centres(one) for one in _by_sensor(points(readings), readings)]
        arrays[name] = np.array(centres, np.float32)

    distances = Clusters(arrays["healthy_clusters"]).distance(points(held_out))
    to_faulty = Clusters(arrays["faulty_clusters"]).distance(points(held_out_faulty))
    limits = {
        "faulty_distance_limit": np.maximum(_high(to_faulty, held_out, 0.98), 0.1),
        "distance_limit": np.maximum(_high(distances, held_out) * _DISTANCE_MARGIN, 0.1),
        "diagnosis_limit": diagnosis_limits(networks, held_out),
        "dissent_limit": np.full(len(scale), _NO_LIMIT),
    }
    columns = np.array(list(limits.values())).T.tolist()
    return arrays, [dict(zip(limits, column, strict=True)) for column in columns]


def with_dissent_limits(model: FusionModel, held_out: Readings) -> FusionModel:
    """These come last, since dissent depends on the model's other settings."""
    _, dissent = Tracker(model).follow(
        sensor_probabilities(model.arrays, held_out.hidden),
        (held_out.status == OK) * 1.0,
        held_out.fresh,
    )
    limits = np.maximum(_high(dissent, held_out) * _DISSENT_MARGIN, _LEAST_DISSENT).tolist()
    return model.with_sensor_settings([{"dissent_limit": limit} for limit in limits])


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
    tracking = {"tracking_limit": float(np.quantile(pairs, _HEALTHY_QUANTILE))}
    return {"healthy_clusters": pooled[None]}, limits, tracking
