"""From the sensors' estimates of each window to the fused decision."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fusion_node.decision.event_driven import fuse
from fusion_node.health.default_rule import DefaultRule
from fusion_node.health.published_rule import PublishedRule
from fusion_node.health.rule import REASONS, FixedTrust, HealthRule
from fusion_node.health.tracking import SURE, deadlocked
from fusion_node.hidden_space.classifiers import (
    joint_logits,
    reconstruct,
    sensor_probabilities,
    softmax,
)
from fusion_node.hidden_space.readings import DAMAGED, OK, STATES, Readings
from fusion_node.model import FusionModel
from fusion_node.records import Decision, SensorHealth
from fusion_node.windowing.collector import Frame
from vedette_core.arrays import Bools, Floats, Ints

UNKNOWN = -1
# Sensors are in flat conflict when sure ones back each of two classes that come out this close.
_TIED = 0.1
# Where every working sensor is sure, and they split evenly, a label needs this probability.
_DECISIVE = 0.7


@dataclass
class Verdicts:
    """Arrays over windows. `labels` index the classes or are UNKNOWN; `states` index `STATES`.

    `damage` is NaN where there is no estimate. `sensor_probabilities` is (windows, sensors,
    classes), each sensor's own view whatever its state.
    """

    labels: Ints
    probabilities: Floats
    doc: Floats
    conflict: Floats
    states: Ints
    causes: Ints
    damage: Floats
    sensor_doc: Floats
    sensor_probabilities: Floats


class Decider:
    """With `adaptive` off, every sensor that reports keeps its full confidence."""

    def __init__(self, model: FusionModel, *, adaptive: bool = True) -> None:
        self._model = model
        self._calibration = calibration = model.calibration
        self._rule = _health_rule(model) if adaptive else FixedTrust()
        self._prior_doc = np.array([sensor.doc for sensor in calibration.sensors.values()])

    def weigh(self, readings: Readings) -> Verdicts:
        calibration, arrays = self._calibration, self._model.arrays
        present = readings.status == OK
        own = reports = sensor_probabilities(arrays, readings.hidden)
        health = self._rule.assess(readings, own)
        working = present & ~health.damaged
        doc = health.trust * self._prior_doc
        if calibration.reconstruct:
            reports = sensor_probabilities(arrays, reconstruct(readings.hidden, doc, working))
        fused = fuse(reports, doc, calibration.rho)
        logits = calibration.fused_weight * np.log(fused.probabilities + 1e-12)
        if calibration.joint_weight:
            logits += calibration.joint_weight * joint_logits(arrays, readings.hidden, health.trust)
        anyone = working.any(1)
        probabilities = softmax(logits * anyone[:, None])
        known = anyone & ~_flat_conflict(probabilities, own, working)
        return Verdicts(
            labels=np.where(known, probabilities.argmax(1), UNKNOWN),
            probabilities=probabilities,
            doc=fused.doc * anyone,
            conflict=fused.conflict * anyone,
            states=np.where(health.damaged, DAMAGED, readings.status),
            causes=health.cause,
            damage=np.where(present, health.damage, np.nan),
            sensor_doc=doc,
            sensor_probabilities=own,
        )

    def decide(self, frames: Sequence[Frame]) -> list[Decision]:
        if not frames:
            return []
        verdicts = self.weigh(Readings.from_frames(frames, self._calibration))
        classes = self._model.rig.classes
        fused = (verdicts.labels, verdicts.doc, verdicts.conflict, verdicts.probabilities)
        by_sensor = (verdicts.states, verdicts.causes, verdicts.damage, verdicts.sensor_doc)
        decisions = []
        for frame, label, doc, conflict, probabilities, *healths in zip(
            frames, *(column.tolist() for column in fused + by_sensor), strict=True
        ):
            sensors = {
                one.sensor: SensorHealth(STATES[state], REASONS[cause], damage, trust, one.coverage)
                if one.status == "ok"
                else SensorHealth(one.status, one.reason, None, 0.0, one.coverage)
                for one, state, cause, damage, trust in zip(frame.estimates, *healths, strict=True)
            }
            name = None if label == UNKNOWN else classes[label]
            by_class = dict(zip(classes, probabilities, strict=True))
            decisions.append(Decision(frame.stamp_ns, name, doc, conflict, by_class, sensors))
        return decisions


def _health_rule(model: FusionModel) -> HealthRule:
    if not model.calibration.finds_damage:
        return FixedTrust()
    return PublishedRule(model) if model.calibration.as_published else DefaultRule(model)


def _flat_conflict(probabilities: Floats, own: Floats, working: Bools) -> Bools:
    best = probabilities.max(1)
    contenders = probabilities > best[:, None] - _TIED
    backed = ((own > SURE) & working[..., None]).any(1)
    return ((contenders & backed).sum(1) > 1) | (deadlocked(own, working) & (best < _DECISIVE))
