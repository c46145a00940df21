"""Widens a model's health limits to new healthy windows. What training knew stays healthy."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fusion_node.health.clusters import Clusters
from fusion_node.health.detector import camera_mask, cluster_points, fault_log_odds
from fusion_node.health.drift import DRIFT_SECONDS, Remoteness
from fusion_node.hidden_space.readings import Readings
from fusion_node.model import FusionModel
from vedette_core.arrays import Bools, Floats
from vedette_training.fusion.calibration.clustering import (
    CLUSTERS,
    DISTANCE_MARGIN,
    HEALTHY_QUANTILE,
    LOG_ODDS_MARGIN,
    MOST_LOG_ODDS,
    cluster_centres,
)

_NEW_CLUSTERS = 32
# Those of training, and of this many calibrations. The oldest calibration's then make way.
KEPT_CALIBRATIONS = 4
_BLOCKS, _FOLDS = 12, 3
_DRIFT_MARGIN = 1.25


def with_wider_limits(model: FusionModel, readings: Readings, healthy: Bools) -> FusionModel:
    """With clusters for the `healthy` (windows, sensors), and limits that let them pass."""
    scale, old = model.arrays["statistic_scale"], model.arrays["healthy_clusters"]
    recent = old[:, CLUSTERS:][:, -(KEPT_CALIBRATIONS - 1) * _NEW_CLUSTERS :]
    old = np.concatenate([old[:, :CLUSTERS], recent], 1)
    points = cluster_points(readings.hidden, readings.signature, scale, camera_mask(model))
    log_odds = fault_log_odds(readings.signature[..., : model.calibration.diagnoses])
    centres, settings = [], []
    for at, sensor in enumerate(model.calibration.sensors.values()):
        rows = healthy[:, at] & (log_odds[:, at] < max(MOST_LOG_ODDS, sensor.diagnosis_limit))
        if rows.sum() < _BLOCKS:
            rows = healthy[:, at]
        own = points[rows, at]
        centres.append(_with_clusters_of(own, old[at]))
        distance = DISTANCE_MARGIN * np.quantile(_held_out(own, old[at]), HEALTHY_QUANTILE)
        usual = float(np.quantile(log_odds[rows, at], HEALTHY_QUANTILE))
        diagnosis = min(usual + LOG_ODDS_MARGIN, MOST_LOG_ODDS)
        settings.append(
            {
                "distance_limit": max(sensor.distance_limit, float(distance)),
                "diagnosis_limit": max(sensor.diagnosis_limit, diagnosis),
            }
        )
    arrays = {**model.arrays, "healthy_clusters": np.array(centres, np.float32)}
    return replace(model, arrays=arrays).with_sensor_settings(settings)


def with_drift_limits(
    model: FusionModel, readings: Readings, healthy: Bools, unsettled: Collection[str]
) -> FusionModel:
    """With these windows as no drift, except in the `unsettled` sensors."""
    remoteness, settings = Remoteness(model).of(readings), []
    for at, (name, sensor) in enumerate(model.calibration.sensors.items()):
        own = remoteness[healthy[:, at], at]
        span = min(max(round(DRIFT_SECONDS / model.rig.hop), 1), len(own))
        usual = np.median(sliding_window_view(own, span)[:: span // 8 + 1], 1).max()
        limit = 0.0 if name in unsettled else _DRIFT_MARGIN * float(usual)
        settings.append({"drift_limit": max(sensor.drift_limit, limit)})
    return model.with_sensor_settings(settings)


def _with_clusters_of(points: Floats, centres: Floats) -> Floats:
    return np.concatenate([centres, cluster_centres(points, _NEW_CLUSTERS)])


def _held_out(points: Floats, centres: Floats) -> Floats:
    """Each point's distance from the clusters, had its block of time been left out of them."""
    folds = np.arange(len(points)) * _BLOCKS // len(points) % _FOLDS
    distances = [
        Clusters(_with_clusters_of(points[folds != fold], centres)[None]).distance(
            points[folds == fold, None]
        )
        for fold in range(_FOLDS)
    ]
    return np.concatenate(distances)
