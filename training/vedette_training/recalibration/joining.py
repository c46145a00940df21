"""Trains generators for new sensors, on the labels that the model's own sensors give."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from scipy.linalg import orthogonal_procrustes

from fusion_node.model import FusionModel
from vedette_core.arrays import Floats, Ints
from vedette_core.config.rig import Rig
from vedette_core.errors import VedetteError
from vedette_training.devices import one_thread
from vedette_training.fusion.calibration.assembly import calibrate
from vedette_training.fusion.data.cutting import cut_windows
from vedette_training.fusion.data.store import WindowStore, evenly
from vedette_training.fusion.data.survey import hold_out_if_needed, survey
from vedette_training.fusion.fitting.loop import EPOCH_WINDOWS, fit, run_network
from vedette_training.fusion.networks.modules import FusionNetwork
from vedette_training.fusion.recipes import RECIPES
from vedette_training.recalibration.recording import Recording
from vedette_training.recalibration.second_opinion import second_opinion
from vedette_training.recalibration.teaching import label_rows, teach

_FEWEST_WINDOWS = 20
_FEWEST_RUNS, _FEWEST_BAGS = 4, 8


@one_thread()
def train_newcomers(
    model: FusionModel,
    recording: Recording,
    rig: Rig,
    bags: Sequence[Path],
    scratch: Path,
    seed: int,
) -> tuple[FusionModel, list[str]]:
    """A model of `rig`'s sensors alone, in the hidden space of `model`, and warnings."""
    (labels, probabilities), classes = teach(model, recording), model.rig.classes
    _check_classes(rig, labels, "the model's own sensors find")
    rows, spans = label_rows(model, recording, labels, bags)
    store = cut_windows(rig, rows, scratch, lambda *_: None)
    _check_pupils(store)
    # Whole bags are held out, if there are enough.
    units = recording.bags[[span.start for span in spans]]
    units = units if len(bags) >= _FEWEST_BAGS else np.arange(len(rows))
    taught = np.array([probabilities[span].mean(0) for span in spans])
    store.labels = second_opinion(store, taught, units)
    _check_pupils(store)
    store.groups = units[store.groups.astype(int)]
    _hold_out(store)
    warnings = [*store.notes, *survey(store).warnings]
    recipe = replace(RECIPES["default"], hidden=model.calibration.hidden_size)
    network = fit(
        store, recipe, seed=seed, device=torch.device("cpu"), report=lambda _: None
    ).network
    shared = recording.readings.hidden.sum(1)
    _align(network, store, np.array([shared[labels == at].mean(0) for at in range(len(classes))]))
    return calibrate(network, store, recipe, seed)[0], warnings


def _check_pupils(store: WindowStore) -> None:
    for name, present in zip(store.rig.sensors, store.present.T, strict=True):
        _check_classes(store.rig, store.labels[present], f"{name} shows")


def _check_classes(rig: Rig, labels: Ints, who: str) -> None:
    counts = np.bincount(labels[labels >= 0], minlength=len(rig.classes))
    pairs = zip(rig.classes, counts, strict=True)
    if rare := [name for name, count in pairs if count < _FEWEST_WINDOWS]:
        raise VedetteError(
            f"the bags show too little to add a sensor: {who} under "
            f"{_FEWEST_WINDOWS * rig.hop:.0f} s of {', '.join(rare)}, so it would vote against "
            "that; record every class, with all the sensors running"
        )


def _hold_out(store: WindowStore) -> None:
    """Every fourth group of a class validates. With fewer, the end of each class does."""
    held = np.zeros(len(store.labels), bool)
    for label in range(len(store.rig.classes)):
        own = store.labels == label
        groups, counts = np.unique(store.groups[own], return_counts=True)
        held_here = own & np.isin(store.groups, groups[np.argsort(-counts)][1::_FEWEST_RUNS])
        if len(groups) < _FEWEST_RUNS or 2 * held_here.sum() > own.sum():
            hold_out_if_needed(store)
            return
        held |= held_here
    store.splits = np.where(held, "validation", "train")


@torch.no_grad()
def _align(network: FusionNetwork, store: WindowStore, centres: Floats) -> None:
    """Rotate each generator's estimates onto the shared space's class `centres` (classes, size).

    Its classifier is rotated with it, so its reports do not change.
    """
    outputs = run_network(network, store.signals(), evenly(store.rows("train"), EPOCH_WINDOWS))
    for at, (generator, head) in enumerate(zip(network.generators, network.heads, strict=True)):
        rows = outputs.present[:, at] > 0
        own, wanted = outputs.hidden[rows, at].numpy(), centres[outputs.labels[rows].numpy()]
        rotation = torch.from_numpy(orthogonal_procrustes(own, wanted)[0]).float()
        generator.operator.weight.copy_(rotation.T @ generator.operator.weight)
        head.selection.weight.copy_(head.selection.weight @ rotation)
