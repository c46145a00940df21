"""Turns a trained network into a model, choosing every setting on validation data."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from fusion_node.classifiers import sensor_probabilities
from fusion_node.decider import Decider
from fusion_node.model import Calibration, FusionModel, SensorCalibration
from fusion_node.readings import OK, Readings
from vedette_core.arrays import Floats, Ints
from vedette_training.fusion.augment import add_noise, break_all
from vedette_training.fusion.batches import evenly
from vedette_training.fusion.damage_limits import TREE_POINTS, default_limits, published_limits
from vedette_training.fusion.export import classifier_arrays, export_generator
from vedette_training.fusion.networks import FusionNetwork
from vedette_training.fusion.probing import mix, read
from vedette_training.fusion.recipes import Recipe
from vedette_training.fusion.store import WindowStore

_MOST_HELD_OUT = 6000
# One sensor with a confidence of 1 could veto all the others.
_MOST_DOC = 0.99
# A setting leaves its default only for a clear gain in mean log-likelihood.
_CLEAR_GAIN = 0.005

_CHOICES: dict[str, tuple[Any, ...]] = {
    "fused_weight": (0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0),
    "joint_weight": (0.25, 0.4, 0.6, 0.8, 1.0),
    "trust_when_noisy": (0.0, 0.5, 1.0),
    "trust_when_flat": (0.0, 0.5, 1.0),
    "trust_when_miscalibrated": (0.0, 0.5, 1.0),
    "rho": (0.0, 0.25, 0.5, 0.75, 1.0),
    "reconstruct": (False, True),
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

    limits: list[dict[str, float]] = [{} for _ in store.layouts]
    if recipe.as_published:
        faulty = read(network, store, rows, add_noise)
        trees, limits, settings = published_limits(train, held_out, faulty)
        settings["reconstruct"] = bool(recipe.adversary)
        choices = ["rho"]
    elif recipe.classifiers:
        raw = sensor_probabilities(arrays, held_out.hidden)
        arrays = classifier_arrays(network, _temperatures(raw, held_out, labels))
        faulty = read(network, store, rows, lambda *pair: break_all(*pair)[0])
        known = read(network, store, train_rows[::2], lambda *pair: break_all(*pair)[0])
        probabilities = sensor_probabilities(arrays, held_out.hidden)
        trees, limits = default_limits(train, known, held_out, faulty, probabilities)
        settings = {"fused_weight": 0.45, "joint_weight": 0.6}
        settings |= {"trust_when_noisy": 0.5, "trust_when_flat": 0.5, "trust_when_miscalibrated": 1}
        choices = list(_CHOICES)
    else:
        faulty, trees, choices = held_out, {}, ["joint_weight"]
        settings = {"fused_weight": 0.0, "joint_weight": 1.0}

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
            doc=accuracies[index] if recipe.as_published else min(accuracies[index], _MOST_DOC),
            usual_coverage=float(np.quantile(store.coverage[usable, index], 0.1)),
            **limits[index],
        )
    calibration = Calibration(
        recipe=recipe.name,
        as_published=recipe.as_published,
        finds_damage=bool(recipe.adversary),
        hidden_size=recipe.hidden,
        sensors=sensors,
        **settings,
    )
    model = FusionModel("", store.rig, calibration, graphs, arrays | trees, {})
    return _choose(model, choices, _trials(held_out, faulty, seed), labels)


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


def _trials(healthy: Readings, faulty: Readings, seed: int) -> list[Readings]:
    """The validation windows as they are, and with some sensors faulty or missing."""
    chance = np.random.default_rng(seed).random(healthy.status.shape)
    broken, missing = chance < 0.3, chance > 0.9
    broken[(broken | missing).all(1)] = missing[(broken | missing).all(1)] = False
    return [healthy, mix(healthy, faulty, broken, missing)]


def _choose(
    model: FusionModel, keys: list[str], trials: list[Readings], labels: Ints
) -> FusionModel:
    """Try each setting in turn, keeping the others as they stand."""

    def score(candidate: FusionModel) -> float:
        verdicts = [Decider(candidate).weigh(readings) for readings in trials]
        if model.calibration.as_published:  # Its probabilities are not calibrated.
            return float(np.mean([one.labels == labels for one in verdicts]))
        chances = [one.probabilities[np.arange(len(labels)), labels] for one in verdicts]
        return float(np.log(np.array(chances) + 1e-3).mean())

    best = score(model)
    for key in keys:
        for value in _CHOICES[key]:
            if value == getattr(model.calibration, key):
                continue
            candidate = replace(
                model, calibration=model.calibration.model_copy(update={key: value})
            )
            if (gained := score(candidate)) > best + _CLEAR_GAIN:
                model, best = candidate, gained
            elif key == "rho" and not model.calibration.as_published:
                break  # Coupling is slow with many sensors, and more of it will not do better.
    return model
