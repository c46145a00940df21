"""Calibration of a model with no classes, whose arrays are the `Norms` of its statistics."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from fusion_node.health.residuals import Norms, compress, lasting_memory
from fusion_node.health.unlabelled_rule import UnlabelledRule
from fusion_node.hidden_space.readings import OK, Readings
from fusion_node.hidden_space.statistics import Statistic
from fusion_node.model import FusionModel
from vedette_core.arrays import Bools
from vedette_core.config.rig import Rig
from vedette_training.health import trainer
from vedette_training.health.limits import residual_limits
from vedette_training.health.predictors import MOST_CLUSTERS, cluster
from vedette_training.recalibration.limits import KEPT_CALIBRATIONS


def only_sensors(model: FusionModel, names: Sequence[str]) -> FusionModel:
    """The model of just these sensors."""
    sensors = {name: model.calibration.sensors[name] for name in names}
    kept = [list(model.rig.sensors).index(name) for name in names]
    size = max(sensor.signature_size for sensor in sensors.values())
    arrays = {key: values[kept, ..., :size] for key, values in model.arrays.items()}
    arrays |= {
        key: arrays[key][:, [*kept, -1]] for key in ("limits", "lasting_limits", "usual_errors")
    }
    arrays |= {"weights": arrays["weights"][:, kept, :size], "offsets": arrays["offsets"][:, kept]}
    wiring = {name: model.rig.sensors[name] for name in names}
    rig = model.rig.model_copy(update={"sensors": wiring})
    return replace(model.with_settings(sensors=sensors), rig=rig, arrays=arrays)


def at_trained_levels(model: FusionModel, readings: Readings) -> Readings:
    """The readings with each level moved by a constant, so that its median is training's mean."""
    norms, signature = Norms.of(model.arrays), readings.signature.copy()
    for at, present in enumerate((readings.status == OK).T):
        shift = np.median(signature[present, at], 0) - norms.mean[at]
        signature[:, at] -= shift * (norms.kinds[at] == Statistic.LEVEL)
    return replace(readings, signature=signature)


def with_wider_norms(model: FusionModel, readings: Readings, healthy: Bools) -> FusionModel:
    """With clusters for the `healthy` (windows, sensors), and limits that let them pass."""
    old, memory = Norms.of(model.arrays), lasting_memory(model.rig)
    points = (compress(readings.signature.astype(float), old.floor) - old.mean) / old.scale
    own = [points[rows, at] for at, rows in enumerate(healthy.T)]
    centres, held_out = zip(*(cluster(one, 0) for one in own), strict=True)
    recent = old.centres[:, MOST_CLUSTERS:][:, -(KEPT_CALIBRATIONS - 1) * MOST_CLUSTERS :]
    norms = replace(
        old,
        centres=np.concatenate([old.centres[:, :MOST_CLUSTERS], recent, centres], 1),
        lowest=np.minimum(old.lowest, [one.min(0) for one in own]),
        highest=np.maximum(old.highest, [one.max(0) for one in own]),
    )
    residuals = UnlabelledRule(replace(model, arrays=asdict(norms))).residuals(readings.signature)
    limits, sources = np.array([old.limits, old.lasting_limits]), np.pad(healthy, [(0, 0), (0, 1)])
    sources[:, -1] = True
    for at, source in np.argwhere(np.isfinite(old.limits).any(2)):
        if (rows := healthy[:, at] & sources[:, source]).any():
            seen = held_out[at] if source == len(own) else residuals[rows, at, source]
            usual = None if source in (at, len(own)) else old.usual_errors[at, source]
            needed = residual_limits(seen, readings.fresh[rows], memory, usual)
            limits[:, at, source] = np.maximum(limits[:, at, source], needed)
    return replace(model, arrays=asdict(replace(norms, limits=limits[0], lasting_limits=limits[1])))


def with_newcomers(model: FusionModel, rig: Rig, bags: Sequence[Path], seed: int) -> FusionModel:
    """With `rig`'s sensors too. Each is judged by its peers, so all are fitted to the bags anew."""
    blank, _ = trainer.untrained(rig, bags)
    wiring = model.rig.model_copy(update={"sensors": model.rig.sensors | blank.rig.sensors})
    model = model.with_settings(sensors=model.calibration.sensors | blank.calibration.sensors)
    return trainer.refit(replace(model, rig=wiring), bags, seed=seed)
