"""Turns a trained network into a model, choosing every setting on validation data."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from torch import Tensor

from fusion_node.calibration import MOST_DOC, SCENE_MEMORY, Calibration, SensorCalibration
from fusion_node.decision.decider import Decider
from fusion_node.health.detector import DIAGNOSES, camera_mask
from fusion_node.hidden_space.classifiers import sensor_probabilities
from fusion_node.hidden_space.readings import OK, Readings
from fusion_node.model import FusionModel
from vedette_core.arrays import Floats, Ints
from vedette_core.config.rig import Rig
from vedette_training.fusion.calibration.choosing import Trials, choose
from vedette_training.fusion.calibration.clustering import TREE_POINTS
from vedette_training.fusion.calibration.damage_limits import (
    default_limits,
    published_limits,
)
from vedette_training.fusion.calibration.event_limits import with_event_limits
from vedette_training.fusion.calibration.feature_votes import with_feature_vote
from vedette_training.fusion.calibration.novelty import novelty_limit, with_misfit
from vedette_training.fusion.calibration.probing import Probe
from vedette_training.fusion.data.store import UNLABELLED, WindowStore, evenly
from vedette_training.fusion.fitting.draws import either
from vedette_training.fusion.fitting.faults import add_noise, break_all
from vedette_training.fusion.fitting.variety import turn, vary
from vedette_training.fusion.networks.export import classifier_arrays, export_generator
from vedette_training.fusion.networks.modules import FusionNetwork
from vedette_training.fusion.networks.views import View
from vedette_training.fusion.recipes import Recipe

_MOST_HELD_OUT, _MOST_FOR_EVENTS = 6000, 60_000
# The joint classifier lets one wrong sensor do more harm, so it has to gain this much accuracy.
_JOINT_WEIGHT, _JOINT_GAIN = 0.6, 0.02
_POOLING_WEIGHTS = (0.25, 0.4, 0.6, 0.8, 1.3, 1.7, 2.2)


def calibrate(
    network: FusionNetwork, store: WindowStore, recipe: Recipe, seed: int
) -> tuple[FusionModel, Readings, Ints]:
    """The model, with its readings of labelled validation windows and their labels."""
    torch.manual_seed(seed)
    calibrator = _Calibrator(network.cpu().eval(), store, recipe, seed)
    if recipe.as_published:
        model = calibrator.as_published()
    else:
        model = calibrator.as_default() if recipe.classifiers else calibrator.as_concatenation()
    return calibrator.refitted(model), calibrator.held_out, calibrator.labels


class _Calibrator:
    def __init__(self, network: FusionNetwork, store: WindowStore, recipe: Recipe, seed: int):
        self._voters = voting = [
            with_feature_vote(network, store, at) for at in range(len(store.layouts))
        ]
        store = store.narrowed([one.layout for one in voting])
        self._network, self._store, self._recipe, self._seed = network, store, recipe, seed
        self._probe = Probe(store, [one.generator for one in voting])
        train = store.rows("train")
        # However seldom a sensor reported, the sample must hold a window of it.
        firsts = train[store.present[train].argmax(0)]
        self._train_rows = np.union1d(evenly(train, 2 * TREE_POINTS), firsts)
        self._rows = _in_blocks(store.rows("validation"), _MOST_HELD_OUT)
        self._train = self._probe.read(self._train_rows)
        self.held_out, self.labels = self._probe.read(self._rows), store.labels[self._rows]

    def as_published(self) -> FusionModel:
        noisy = self._probe.read(self._rows, add_noise)
        tree, limits, settings = published_limits(self._train, self.held_out, noisy)
        model = self._model(most_doc=1.0).with_sensor_settings(limits)
        model = replace(model, arrays={**model.arrays, **tree})
        model = model.with_settings(**settings, reconstruct=model.calibration.finds_damage)
        # Its probabilities are not calibrated, so only the labels can be scored.
        return choose(model, "rho", (0.25, 0.5, 0.75, 1.0), self._trials(noisy).accuracy)

    def as_concatenation(self) -> FusionModel:
        model = self._model().with_settings(fused_weight=0.0, joint_weight=1.0)
        score = self._trials(self.held_out).log_likelihood
        return choose(model, "joint_weight", _POOLING_WEIGHTS, score)

    def as_default(self) -> FusionModel:
        store, classes = self._store, len(self._store.rig.classes)
        generators = [
            with_misfit(generator, store, sensor, self._train_rows, self._rows)
            for sensor, generator in enumerate(self._probe.generators)
        ]
        self._probe = Probe(store, generators, misfits=classes)
        self.held_out = self._probe.read(self._rows)
        model = self._model().with_settings(diagnoses=len(DIAGNOSES), scene_memory=SCENE_MEMORY)
        raw = sensor_probabilities(model.arrays, self.held_out.hidden)
        arrays = classifier_arrays(self._network, _temperatures(raw, self.held_out, self.labels))
        model = self._with_damage_limits(replace(model, arrays=arrays))

        trials = self._trials(
            self._probe.read(self._rows, lambda *both: break_all(*both)[0], faulty=True)
        )
        model = choose(
            model, "joint_weight", [_JOINT_WEIGHT], trials.accuracy, clear_gain=_JOINT_GAIN
        )
        if not model.calibration.joint_weight:
            kept = {name: one for name, one in model.arrays.items() if "joint_" not in name}
            model = replace(model, arrays=kept)
        model = choose(model, "fused_weight", _POOLING_WEIGHTS, trials.log_likelihood)
        limit = novelty_limit(Decider(model).weigh(self.held_out).novelty)
        rows = _in_blocks(store.all_rows("validation"), _MOST_FOR_EVENTS)
        return with_event_limits(
            model.with_settings(novelty_limit=limit), self._probe.read(rows), store.overlaps[rows]
        )

    def refitted(self, model: FusionModel) -> FusionModel:
        graphs = dict(model.graphs)
        for index, (name, voter) in enumerate(zip(graphs, self._voters, strict=True)):
            if voter.refit:
                voter.refit()
                graphs[name] = export_generator(self._probe.generators[index], self._example(index))
        return replace(model, graphs=graphs)

    def _example(self, sensor: int) -> Floats:
        return np.array(self._store.values[sensor][self._store.present[:, sensor].argmax(), None])

    def _with_damage_limits(self, model: FusionModel) -> FusionModel:
        """A healthy signal need not be of any class, so unlabelled and turned windows count."""
        probe, store = self._probe, self._store
        rows = evenly(store.all_rows("train"), TREE_POINTS)
        unseen = _in_blocks(store.all_rows("validation"), _MOST_HELD_OUT)

        def any_way(windows: Tensor, view: View) -> Tensor:
            return either(windows, either(vary(windows, view), turn(windows, view)), 1 / 3)

        def any_light(windows: Tensor, view: View) -> Tensor:
            return either(windows, vary(windows, view)) if view.layout.kind == "camera" else windows

        labelled = store.labels != UNLABELLED
        trees, limits = default_limits(
            probe.read(rows, any_way),
            labelled[rows],
            probe.read(unseen, any_light),
            labelled[unseen],
            camera_mask(model),
        )
        return replace(model, arrays={**model.arrays, **trees}).with_sensor_settings(limits)

    def _trials(self, faulty: Readings) -> Trials:
        return Trials(self.held_out, faulty, self.labels, self._seed)

    def _model(self, most_doc: float = MOST_DOC) -> FusionModel:
        """The networks, exported, with no limits or choices yet."""
        store, recipe = self._store, self._recipe
        arrays = classifier_arrays(self._network, np.ones(len(store.layouts)))
        reports = sensor_probabilities(arrays, self._train.hidden)
        present = self._train.status == OK
        right = (reports.argmax(2) == store.labels[self._train_rows, None]) & present
        accuracies = (right.sum(0) / present.sum(0).clip(min=1)).tolist()
        sensors, graphs = {}, {}
        for index, name in enumerate(store.rig.sensors):
            generator = self._probe.generators[index]
            usable = np.flatnonzero(store.present[:, index] & (store.labels != UNLABELLED))
            examples = self._example(index)
            graphs[name] = export_generator(generator, examples)
            sensors[name] = SensorCalibration(
                layout=store.layouts[index],
                signature_size=generator(torch.from_numpy(examples))[1].shape[1],
                train_accuracy=accuracies[index],
                doc=min(accuracies[index], most_doc),
                usual_coverage=float(np.quantile(store.coverage[usable, index], 0.1)),
            )
        calibration = Calibration(
            recipe=recipe.name,
            as_published=recipe.as_published,
            finds_damage=bool(recipe.adversary),
            hidden_size=recipe.hidden,
            sensors=sensors,
        )
        used = (layout.encoder for layout in store.layouts)
        encoders = {one.id: store.encoders[one.id] for one in used if one}
        return FusionModel("", _portable(store.rig), calibration, graphs, arrays, {}, encoders)


def _portable(rig: Rig) -> Rig:
    """The model holds its encoders, so their folders on this computer are left out of it."""
    sensors = {
        name: sensor.model_copy(update={"encoder": Path(sensor.encoder).name})
        for name, sensor in rig.sensors.items()
    }
    return rig.model_copy(update={"sensors": sensors})


def _in_blocks(rows: Ints, most: int) -> Ints:
    """About `most` of the rows at the most, in unbroken blocks that are spread over them all."""
    return rows[np.arange(len(rows)) // 100 % -(-len(rows) // most) == 0]


def _temperatures(probabilities: Floats, readings: Readings, labels: Ints) -> Floats:
    def cross_entropy(temperature: float, logits: Floats, truth: Ints) -> float:
        return -log_softmax(logits / temperature, axis=1)[np.arange(len(truth)), truth].mean()

    temperatures = np.ones(probabilities.shape[1])
    for index, present in enumerate((readings.status == OK).T):
        if present.any():
            data = np.log(probabilities[present, index] + 1e-30), labels[present]
            temperatures[index] = minimize_scalar(cross_entropy, bounds=(0.7, 4), args=data).x
    return temperatures
