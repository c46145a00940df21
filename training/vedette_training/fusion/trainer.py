"""From a rig and its labels to a model folder."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from fusion_node.decision.decider import Decider
from fusion_node.hidden_space.readings import DAMAGED, OK, Readings
from fusion_node.model import FORMAT, KIND, FusionModel
from vedette_core.arrays import Ints
from vedette_core.config.rig import Rig
from vedette_core.datasets.labels import LabelRow
from vedette_core.errors import VedetteError
from vedette_core.models.folder import check_destination
from vedette_training.devices import find_device, one_thread
from vedette_training.fusion.calibration.assembly import calibrate
from vedette_training.fusion.data.cutting import cut_windows
from vedette_training.fusion.data.store import WindowStore
from vedette_training.fusion.data.survey import Survey, survey
from vedette_training.fusion.fitting.loop import fit
from vedette_training.fusion.recipes import Recipe


class Observer:
    """Told how training goes. This one says nothing."""

    def reading(self, done: int, bags: int) -> None:
        """The next bag is about to be read, after `done` of all the `bags`."""

    def found(self, survey: Survey, notes: Sequence[str]) -> None:
        """The bags are read: what they hold, and `notes` on what was unusable."""

    def epoch(self, point: dict[str, Any]) -> None:
        """An epoch has ended, with this point of the training curves."""


def train(
    rig: Rig,
    rows: Sequence[LabelRow],
    out: Path,
    recipe: Recipe,
    *,
    seed: int = 0,
    device: str = "auto",
    observer: Observer | None = None,
) -> FusionModel:
    """Train on the labelled `rows`, write the model folder `out`, and return the model."""
    if not rig.sensors or len(rig.classes) < 2:
        raise VedetteError("to train, a rig needs `sensors` and at least two `classes`")
    observer = observer or Observer()
    where = find_device(device)
    check_destination(out, kind=KIND, format=FORMAT)
    out.parent.mkdir(parents=True, exist_ok=True)
    if recipe.as_published:  # It reads signals alone, so no encoder is fetched or run.
        bare = {
            name: one.model_copy(update={"encoder": "none"}) for name, one in rig.sensors.items()
        }
        rig = rig.model_copy(update={"sensors": bare})
    # Beside the output, since the system's temporary folder is often held in memory.
    store = cut_windows(rig, rows, out.parent, observer.reading)
    observer.found(survey(store), store.notes)
    model = train_on_windows(store, recipe, seed=seed, device=where, observer=observer)
    return replace(model, id=model.save(out))


@one_thread()
def train_on_windows(
    store: WindowStore, recipe: Recipe, *, seed: int, device: torch.device, observer: Observer
) -> FusionModel:
    """An unsaved model. Several recipes can be trained on one store."""
    fitted = fit(store, recipe, seed=seed, device=device, report=observer.epoch)
    model, held_out, labels = calibrate(fitted.network, store, recipe, seed)
    groups = {
        split: sorted(set(store.groups[store.rows(split)].tolist()))
        for split in ("train", "validation")
    }
    record = {
        "recipe": asdict(recipe),
        "seed": seed,
        "groups": groups,
        "stretches": store.stretches,
        "best_epoch": fitted.best_epoch,
        "convolves": [getattr(one, "convolves", True) for one in fitted.network.generators],
        "validation": _validate(model, held_out, labels),
        "curves": fitted.curves,
    }
    return replace(model, training=record)


def _validate(model: FusionModel, readings: Readings, labels: Ints) -> dict[str, Any]:
    verdicts = Decider(model).weigh(readings)
    right = (verdicts.sensor_probabilities.argmax(2) == labels[:, None]) & (readings.status == OK)
    alarms = verdicts.states == DAMAGED
    return {
        "windows": len(labels),
        "accuracy": float(np.mean(verdicts.labels == labels)),
        "sensor_accuracy": dict(zip(model.rig.sensors, right.mean(0).tolist(), strict=True)),
        "false_alarms": dict(zip(model.rig.sensors, alarms.mean(0).tolist(), strict=True)),
    }
