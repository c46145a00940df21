"""Turns a trained network into a model, choosing every setting on validation data."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from fusion_node.hidden_space.classifiers import sensor_probabilities
from fusion_node.hidden_space.readings import OK, Readings
from fusion_node.model import Calibration, FusionModel, SensorCalibration
from vedette_core.arrays import Floats, Ints
from vedette_training.fusion.calibration.choosing import CHOICES, Trials, choose, steadiest
from vedette_training.fusion.calibration.cross_check import fit_cross_check, where_useful
from vedette_training.fusion.calibration.damage_limits import (
    TREE_POINTS,
    default_limits,
    published_limits,
    with_dissent_limits,
)
from vedette_training.fusion.calibration.probing import read, read_faulty
from vedette_training.fusion.data.store import WindowStore
from vedette_training.fusion.fitting.augment import add_noise, vary
from vedette_training.fusion.fitting.batches import evenly
from vedette_training.fusion.networks.export import classifier_arrays, export_generator
from vedette_training.fusion.networks.modules import FusionNetwork
from vedette_training.fusion.recipes import Recipe

_MOST_HELD_OUT = 6000
_FAULTY_COPIES = 3
# One sensor with a confidence of 1 could veto all the others.
_MOST_DOC = 0.99
_FIRST_GUESS = {
    "fused_weight": 0.45,
    "joint_weight": 0.6,
    "trust_when_noisy": 0.5,
    "trust_when_flat": 0.5,
    "trust_when_miscalibrated": 1.0,
}


def held_out_rows(store: WindowStore) -> Ints:
    """Validation windows; whole runs of them, spread over the set, if there are too many."""
    rows = store.rows("validation")
    stride = -(-len(rows) // _MOST_HELD_OUT)
    return rows[np.arange(len(rows)) // 100 % stride == 0]


def calibrate(network: FusionNetwork, store: WindowStore, recipe: Recipe, seed: int) -> FusionModel:
    torch.manual_seed(seed)
    network = network.cpu().eval()
    train_rows, rows = evenly(store.rows("train"), 2 * TREE_POINTS), held_out_rows(store)
    labels = store.labels[rows]
    train, held_out = read(network, store, train_rows), read(network, store, rows)
    arrays = classifier_arrays(network, np.ones(len(store.layouts)))
    accuracies = _accuracies(
        sensor_probabilities(arrays, train.hidden), train, store.labels[train_rows]
    )

    raw = sensor_probabilities(arrays, held_out.hidden)
    chance = 1 / len(store.rig.classes)
    skills = [max(one - chance, 0) / (1 - chance) for one in _accuracies(raw, held_out, labels)]

    sensors, graphs = {}, {}
    for index, name in enumerate(store.rig.sensors):
        generator = network.generators[index]
        usable = np.flatnonzero(store.present[:, index])
        examples = np.array(store.values[index][evenly(usable, 4)])
        graphs[name] = export_generator(generator, examples)
        sensors[name] = SensorCalibration(
            layout=store.layouts[index],
            signature_size=generator(torch.from_numpy(examples))[1].shape[1],
            train_accuracy=accuracies[index],
            doc=accuracies[index],
            skill=skills[index],
            usual_coverage=float(np.quantile(store.coverage[usable, index], 0.1)),
        )
    calibration = Calibration(
        recipe=recipe.name,
        as_published=recipe.as_published,
        finds_damage=bool(recipe.adversary),
        hidden_size=recipe.hidden,
        sensors=sensors,
    )
    model = FusionModel("", store.rig, calibration, graphs, arrays, {})
    evidence = _Evidence(network, store, train_rows, rows, train, held_out, seed)
    if recipe.as_published:
        return _as_published(model, evidence)
    return _as_default(model, evidence) if recipe.classifiers else _as_joint(model, evidence)


class _Evidence(NamedTuple):
    """A trained network, and its readings of some training and validation rows."""

    network: FusionNetwork
    store: WindowStore
    train_rows: Ints
    rows: Ints
    train: Readings
    held_out: Readings
    seed: int

    def trials(self, faulty: Readings) -> Trials:
        labels = self.store.labels[self.rows]
        return Trials(self.store.rig, self.held_out, faulty, labels, self.seed)


def _as_published(model: FusionModel, evidence: _Evidence) -> FusionModel:
    noisy = read(evidence.network, evidence.store, evidence.rows, add_noise)
    tree, limits, settings = published_limits(evidence.train, evidence.held_out, noisy)
    model = replace(model, arrays={**model.arrays, **tree}).with_sensor_settings(limits)
    model = model.with_settings(**settings, reconstruct=model.calibration.finds_damage)
    # Its probabilities are not calibrated, so only the labels can be scored.
    return choose(model, "rho", evidence.trials(noisy).accuracy)


def _as_joint(model: FusionModel, evidence: _Evidence) -> FusionModel:
    model = _with_bounded_doc(model).with_settings(fused_weight=0.0, joint_weight=1.0)
    return choose(model, "joint_weight", evidence.trials(evidence.held_out).log_likelihood)


def _as_default(model: FusionModel, evidence: _Evidence) -> FusionModel:
    network, store, train_rows, rows, train, held_out, _ = evidence
    raw = sensor_probabilities(model.arrays, held_out.hidden)
    arrays = classifier_arrays(network, _temperatures(raw, held_out, store.labels[rows]))
    faulty, _ = read_faulty(network, store, rows)
    copies = [read_faulty(network, store, train_rows) for _ in range(_FAULTY_COPIES)]
    check = fit_cross_check([train, read(network, store, train_rows, vary)], copies)
    arrays |= where_useful(check, held_out, faulty)
    trees, limits = default_limits(arrays, train, copies[0][0], held_out, faulty)
    model = replace(_with_bounded_doc(model), arrays=arrays | trees).with_sensor_settings(limits)
    model = model.with_settings(**_FIRST_GUESS)
    trials = evidence.trials(faulty)
    for key in CHOICES:
        # Coupling is slow with many sensors, and more of it will not do better.
        model = choose(model, key, trials.log_likelihood, climb=key == "rho")
    return with_dissent_limits(steadiest(model, trials), held_out)


def _with_bounded_doc(model: FusionModel) -> FusionModel:
    sensors = model.calibration.sensors.values()
    return model.with_sensor_settings([{"doc": min(one.doc, _MOST_DOC)} for one in sensors])


def _accuracies(probabilities: Floats, readings: Readings, labels: Ints) -> list[float]:
    present = readings.status == OK
    right = (probabilities.argmax(2) == labels[:, None]) & present
    return (right.sum(0) / present.sum(0).clip(min=1)).tolist()


def _temperatures(probabilities: Floats, readings: Readings, labels: Ints) -> Floats:
    def surprise(temperature: float, logits: Floats, truth: Ints) -> float:
        return -log_softmax(logits / temperature, axis=1)[np.arange(len(truth)), truth].mean()

    temperatures = np.ones(probabilities.shape[1])
    for index, present in enumerate((readings.status == OK).T):
        if present.any():
            data = np.log(probabilities[present, index] + 1e-30), labels[present]
            temperatures[index] = minimize_scalar(surprise, bounds=(0.7, 4), args=data).x
    return temperatures
