"""From a rig with no classes, and bags in which it works, to a model of its sensors' health."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from itertools import compress
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from fusion_node.calibration import Calibration, SensorCalibration
from fusion_node.front_ends.layout import Layout
from fusion_node.front_ends.overview import overview_layout
from fusion_node.hidden_space.readings import OK
from fusion_node.hidden_space.statistics import WindowStatistics
from fusion_node.model import FORMAT, KIND, FusionModel
from vedette_core.config.rig import Rig
from vedette_core.errors import VedetteError
from vedette_core.models.folder import check_destination
from vedette_training.fusion.data.cutting import find_layout
from vedette_training.fusion.data.readings import learn_readings
from vedette_training.health.fitting import fit_norms
from vedette_training.health.recordings import Recordings, read_recordings

Progress = Callable[[int, int], object]
_BRIEF = 60  # Seconds.


def _quiet(done: int, total: int) -> None:
    pass


def train(
    rig: Rig, bags: Sequence[Path], out: Path, *, seed: int = 0, progress: Progress = _quiet
) -> FusionModel:
    """Learn from the bags, write the model folder `out`, and return the model."""
    check_destination(out, kind=KIND, format=FORMAT)
    blank, remarks = untrained(rig, bags)
    model = refit(blank, bags, seed=seed, progress=progress)
    notes = [*remarks, *model.training["notes"]]
    model = replace(model, training={**model.training, "notes": notes})
    out.parent.mkdir(parents=True, exist_ok=True)
    return replace(model, id=model.save(out))


def untrained(rig: Rig, bags: Sequence[Path]) -> tuple[FusionModel, list[str]]:
    """A model that can only read the rig's messages, and remarks on how it reads them."""
    if not rig.sensors:
        raise VedetteError("to train, a rig needs `sensors`; `vedette inspect` can write them")
    rig, remarks = learn_readings(rig, bags)
    sensors = {}
    for name, sensor in rig.sensors.items():
        layout = _plain(find_layout(rig, name, bags))
        size = len(WindowStatistics(layout, sensor).kinds)
        sensors[name] = SensorCalibration(
            layout=layout, signature_size=size, train_accuracy=0, doc=1, usual_coverage=1
        )
    calibration = Calibration(
        recipe="health", as_published=False, finds_damage=True, hidden_size=0, sensors=sensors
    )
    return FusionModel("", rig, calibration, {}, {}, {}), remarks


def refit(
    model: FusionModel, bags: Sequence[Path], *, seed: int = 0, progress: Progress = _quiet
) -> FusionModel:
    """An unsaved model that reads messages as this one does, with all else fitted to the bags."""
    return fit(model, read_recordings(model, bags, progress), seed)


def fit(model: FusionModel, recordings: Recordings, seed: int = 0) -> FusionModel:
    """As `refit`, for bags that have been read. Its `training` has `sensors` and `notes`."""
    readings, names = recordings.readings, list(model.rig.sensors)
    with threadpool_limits(1):  # The same bags and seed then give the same model.
        norms, faulty = fit_norms(model, readings, seed)
    used = (readings.status == OK) & ~faulty
    related = norms.related
    notes, sensors = list(recordings.notes), {}
    for at, name in enumerate(names):
        if stretches := recordings.describe(faulty[:, at]):
            notes.append(f"{name} looks faulty, and was not learnt, from {', '.join(stretches)}")
        if not np.ptp(readings.signature[used[:, at], at], axis=0).any():
            notes.append(f"{name} never changed, so little can be told of it; record it at work")
        sensors[name] = {
            "seconds": float(used[:, at].sum() * model.rig.hop),
            "seconds_left_out": float(faulty[:, at].sum() * model.rig.hop),
            "peers": list(compress(names, related[at])),
        }
    if (longest := used.sum(0).max() * model.rig.hop) < _BRIEF:
        notes.append(f"{longest:.0f} s show little of what is healthy; record a few minutes")
    usual = (np.median(own[rows]) for own, rows in zip(readings.coverage.T, used.T, strict=True))
    model = model.with_sensor_settings({"usual_coverage": float(one)} for one in usual)
    record = {"seed": seed, "bags": recordings.fingerprints, "sensors": sensors, "notes": notes}
    return replace(model, id="", arrays=asdict(norms), training=record)


def _plain(layout: Layout) -> Layout:
    """Without the features that serve only to tell classes apart."""
    if layout.kind == "camera":
        return overview_layout(layout)
    return layout.model_copy(update={"features": 0, "encodings": 0})
