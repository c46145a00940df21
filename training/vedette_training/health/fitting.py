"""Fits what healthy looks like to the statistics of mostly healthy windows."""

import math
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from fusion_node.health.residuals import FlatRuns, Norms, compress, is_size, lasting_memory
from fusion_node.hidden_space.readings import OK, Readings
from fusion_node.hidden_space.statistics import Statistic, WindowStatistics
from fusion_node.model import FusionModel
from vedette_core.arrays import Bools, Floats, Ints
from vedette_core.errors import VedetteError
from vedette_training.health.limits import (
    flat_limits,
    residual_limits,
    shows_flatness,
    unseen_range,
)
from vedette_training.health.predictors import MOST_CLUSTERS, cluster, regress
from vedette_training.health.stretches import far_from_bulk, faulty_stretches

FEWEST_WINDOWS = 15
_FEWEST_FOR_PEERS = 60
_FLOOR = 0.1  # Of a size's usual low value, so that the logarithm of 0 is not far below it.
# However steady training was, a smaller change is no fault. Sizes are in natural logarithms.
_LEAST_CHANGE = {
    Statistic.SPREAD: 0.4,
    Statistic.ROUGHNESS: 0.4,
    Statistic.AMPLITUDE: 0.4,
    Statistic.CONTRAST: 0.9,
    Statistic.GRAIN: 1.4,
    Statistic.PATTERN: 0.35,
}
_LEAST_LEVEL_CHANGE = 0.5  # Of its channel's usual spread, or of a level that never changed.


@dataclass
class _Sensor:
    """One sensor's statistics, standardised as `points`. `least` is in the same units."""

    floor: Floats
    mean: Floats
    scale: Floats
    least: Floats
    points: Floats

    @classmethod
    def of(cls, signature: Floats, kinds: Ints, usable: Bools) -> "_Sensor":
        seen = signature[usable]
        low = [np.quantile(own[own > 0], 0.1) if (own > 0).any() else 1 for own in seen.T]
        floor = _FLOOR * np.array(low) * is_size(kinds)
        values = compress(signature, floor)
        mean, deviation = values[usable].mean(0), values[usable].std(0)
        least = np.array([_LEAST_CHANGE.get(Statistic(kind), 0.0) for kind in kinds])
        levels, spreads = kinds == Statistic.LEVEL, np.median(seen[:, kinds == Statistic.SPREAD], 0)
        least[levels] = _LEAST_LEVEL_CHANGE * np.resize(spreads, levels.sum())
        constant = np.ptp(seen, axis=0) == 0
        least[constant & levels] = _LEAST_LEVEL_CHANGE * np.abs(mean[constant & levels])
        least[~seen.any(0) | (kinds == Statistic.MOTION)] = np.inf
        scale = np.maximum(deviation, least / 4)
        scale[np.isinf(least)] = np.inf  # It is neither tested nor used.
        least = np.divide(least, scale, out=least, where=np.isfinite(least))
        return cls(floor, mean, scale, least, (values - mean) / scale)


def fit_norms(model: FusionModel, readings: Readings, seed: int) -> tuple[Norms, Bools]:
    """The arrays for the model's rule, and the (windows, sensors) that were left out as faulty."""
    rig, layouts = model.rig, model.layouts
    kinds = np.zeros(readings.signature.shape[1:], int)
    for own, (name, sensor) in zip(kinds, rig.sensors.items(), strict=True):
        found = WindowStatistics(layouts[name], sensor).kinds
        own[: len(found)] = found
    present = readings.status == OK
    for name, count in zip(rig.sensors, present.sum(0), strict=True):
        if count < FEWEST_WINDOWS:
            raise VedetteError(
                f"sensors.{name}: the bags give {count} usable windows, and {FEWEST_WINDOWS} are "
                "the fewest to learn from; record a few minutes, or take it out of the rig"
            )
    signature = readings.signature.astype(float)
    runs = FlatRuns(kinds).follow(signature, present, readings.fresh)
    telling = np.array([*map(shows_flatness, kinds, layouts.values())])
    usable = _without_faults(model, signature, kinds, (runs > 0) & telling, present)

    count, size = len(kinds), len(kinds[0])
    sensors = [_Sensor.of(signature[:, at], kinds[at], usable[:, at]) for at in range(count)]
    centres = np.zeros((count, MOST_CLUSTERS, size))
    weights, offsets = np.zeros((count, count, size, size)), np.zeros((count, count, size))
    limits = np.full((2, count, count + 1, size), np.inf)
    ranges, flat = np.zeros((2, count, size)), np.full(kinds.shape, np.inf)
    errors = np.zeros(limits.shape[1:])

    def limits_of(at: int, residuals: Floats, rows: Bools, usual: Floats | None = None) -> Floats:
        found = residual_limits(residuals, readings.fresh[rows], lasting_memory(rig), usual)
        return np.maximum(found, np.maximum(sensors[at].least, 1e-3))

    # A camera's statistics follow the light and the view, so they predict nothing.
    regressed = ~(kinds == Statistic.PATTERN).any(1)
    for at, (name, layout) in enumerate(layouts.items()):
        rows = usable[:, at]
        points = sensors[at].points[rows]
        ranges[:, at] = points.min(0), points.max(0)
        centres[at], residuals = cluster(points, seed)
        limits[:, at, -1] = limits_of(at, residuals, rows)
        if regressed[at]:
            weights[at, at], offsets[at, at], _, residuals = regress(
                points, points, from_others=True
            )
            limits[:, at, at] = limits_of(at, residuals, rows)
        limits[:, at, [at, -1]] += unseen_range(points) * (kinds[at] == Statistic.LEVEL)
        flat[at, telling[at]] = flat_limits(runs[rows, at], rig, name, layout)[telling[at]]
    for at, peer in permutations(np.flatnonzero(regressed).tolist(), 2):
        rows = usable[:, at] & usable[:, peer]
        if rows.sum() >= _FEWEST_FOR_PEERS:
            fit = regress(sensors[peer].points[rows], sensors[at].points[rows])
            weights[at, peer], offsets[at, peer] = fit.weights, fit.offsets
            if fit.useful.any():
                errors[at, peer] = np.abs(fit.residuals).mean(0)
                both = limits_of(at, fit.residuals, rows, errors[at, peer])
                limits[:, at, peer] = np.where(fit.useful, both, np.inf)
    floor, mean, scale = np.stack([(one.floor, one.mean, one.scale) for one in sensors], 1)
    norms = Norms(
        *(kinds, floor, mean, scale, ranges[0], ranges[1]),
        *(centres, weights, offsets, limits[0], limits[1], errors, flat),
    )
    return norms, present & ~usable


def _without_faults(
    model: FusionModel, signature: Floats, kinds: Ints, flat: Bools, present: Bools
) -> Bools:
    """The windows to fit. Gross faults show in the statistics, and then others in residuals."""
    usable = present
    overlap = math.ceil(model.rig.window / model.rig.hop)
    for in_residuals in (False, True):
        far = []
        for at, rows in enumerate(usable.T):
            sensor = _Sensor.of(signature[:, at], kinds[at], rows)
            values = sensor.points.copy()
            if in_residuals:
                values[rows] = regress(values[rows], values[rows], from_others=True).residuals
            far.append(far_from_bulk(values, sensor.least, rows))
            if not in_residuals:
                rarely = flat[rows, at].mean(0) < 0.1
                far[-1] = np.hstack([far[-1], flat[:, at, rarely]])
        kept = usable & ~faulty_stretches(far, overlap)
        enough = kept.sum(0) >= np.maximum(FEWEST_WINDOWS, present.sum(0) / 2)
        usable = np.where(enough, kept, usable)
    return usable
