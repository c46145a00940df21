"""Vedette and its baselines, each deciding on the same windows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fusion_node.decision.decider import UNKNOWN, Decider, Verdicts
from fusion_node.health.rule import FixedTrust
from fusion_node.hidden_space.readings import OK, STATES, Readings
from fusion_node.model import FusionModel
from vedette_core.arrays import Bools, Floats, Ints
from vedette_tools.evaluation.baselines import rules
from vedette_tools.evaluation.outcome import FIXED_DOC, LIKELIEST, ORACLE, VEDETTE


@dataclass(frozen=True)
class Subspace:
    """A fitted baseline, and the method whose model's hidden estimates it reads."""

    source: str
    classify: Callable[[Floats, Bools], Ints]


class Methods:
    """`models` has Vedette's first, then the trained baselines, by the name that each goes by."""

    def __init__(
        self, models: Mapping[str, FusionModel], subspaces: Mapping[str, Subspace]
    ) -> None:
        model = models[VEDETTE]
        self.models, self.subspaces = models, subspaces
        self._deciders = {name: Decider(one) for name, one in models.items()}
        self._oracle, self._fixed = Decider(model), Decider(model, FixedTrust(model))
        self._sensors = list(model.rig.sensors)
        calibration = model.calibration.sensors.values()
        # No sensor is certain, or it would veto all the others.
        self._reliability = np.minimum([sensor.train_accuracy for sensor in calibration], 0.99)
        families: dict[object, list[int]] = {}
        for index, (name, sensor) in enumerate(model.rig.sensors.items()):
            alike = (sensor.type, sensor.fields, model.layouts[name])
            families.setdefault(alike, []).append(index)
        self._families = list(families.values())

    def decide(
        self, readings: Sequence[Readings], broken: Bools, scored: Bools
    ) -> tuple[Verdicts, dict[str, Ints]]:
        """Vedette's verdicts, and every method's labels for the `scored` rows.

        There are readings for each model, of whole trials, since deciders remember the scene.
        `broken` (rows, sensors) is what the oracle is told.
        """
        by_model = dict(zip(self.models, readings, strict=True))
        ours = by_model[VEDETTE]
        verdicts = self._deciders[VEDETTE].weigh(ours)
        anyone = (ours.status == OK).any(1)
        labels = {
            VEDETTE: verdicts.labels[scored],
            LIKELIEST: np.where(anyone, verdicts.probabilities.argmax(1), UNKNOWN)[scored],
            ORACLE: self._oracle.weigh(_without(ours, broken)).labels[scored],
            FIXED_DOC: self._fixed.weigh(ours).labels[scored],
        }
        for name, own in list(by_model.items())[1:]:
            labels[name] = self._deciders[name].weigh(own).labels[scored]
        for name, subspace in self.subspaces.items():
            hidden, status = by_model[subspace.source].hidden, by_model[subspace.source].status
            heard = status[scored] == OK
            labels[name] = np.where(heard.any(1), subspace.classify(hidden[scored], heard), UNKNOWN)
        reports, present = verdicts.sensor_probabilities[scored], ours.status[scored] == OK
        return verdicts, labels | self._by_rule(reports, present)

    def _by_rule(self, reports: Floats, present: Bools) -> dict[str, Ints]:
        weighed = (reports, present, self._reliability)
        scores = {
            "averaging": rules.averaging(reports, present),
            "Dempster-Shafer": rules.dempster_shafer(*weighed),
            "similar sensor fusion": rules.similar_sensors(*weighed),
            "dissimilar sensor fusion": rules.dissimilar_sensors(*weighed),
        }
        if 1 < len(self._families) < len(self._sensors):
            both = rules.similar_then_dissimilar(*weighed, self._families)
            scores["similar, then dissimilar"] = both
        anyone = present.any(1)
        labels = {name: np.where(anyone, one.argmax(1), UNKNOWN) for name, one in scores.items()}
        own = np.where(present, reports.argmax(2), UNKNOWN)
        return labels | {f"{name} alone": own[:, at] for at, name in enumerate(self._sensors)}


def _without(readings: Readings, broken: Bools) -> Readings:
    return replace(
        readings,
        status=np.where(broken, STATES.index("stale"), readings.status),
        coverage=readings.coverage * ~broken,
        hidden=readings.hidden * ~broken[..., None],
        signature=readings.signature * ~broken[..., None],
    )
