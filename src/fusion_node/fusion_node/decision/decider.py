"""From the sensors' estimates of each window to the fused decision."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from fusion_node.decision.event_driven import fuse
from fusion_node.health.default_rule import DefaultRule
from fusion_node.health.fading import FadingSum
from fusion_node.health.published_rule import PublishedRule
from fusion_node.health.rule import REASONS, Cause, FixedTrust, HealthRule
from fusion_node.health.unlabelled_rule import UnlabelledRule
from fusion_node.hidden_space.classifiers import (
    joint_logits,
    reconstruct,
    sensor_probabilities,
    softmax,
)
from fusion_node.hidden_space.readings import DAMAGED, OK, STATES, Readings
from fusion_node.model import FusionModel
from fusion_node.records import Decision, SensorHealth, UnknownReason
from fusion_node.windowing.collector import Frame
from vedette_core.arrays import Bools, Floats, Ints

UNKNOWN = -1
UNKNOWN_REASONS: tuple[UnknownReason, ...] = get_args(UnknownReason)
# Sensors conflict when ones this sure back two classes, and neither is twice as likely.
_SURE = 0.9
# In novelty limits: enough for one sensor of two to make a scene unfamiliar, but not one of three.
_MOST_MISFIT = 1.6


@dataclass
class Verdicts:
    """Arrays over windows. `labels` index the classes or are UNKNOWN; `states` index `STATES`.

    `reasons` index UNKNOWN_REASONS. `novelty` is how far the working sensors lie from the
    likeliest class, in deviations. `damage` is NaN where there is no estimate.
    `sensor_probabilities` is (windows, sensors, classes), each sensor's own report.
    """

    labels: Ints
    reasons: Ints
    probabilities: Floats
    novelty: Floats
    doc: Floats
    conflict: Floats
    states: Ints
    causes: Ints
    damage: Floats
    sensor_doc: Floats
    sensor_probabilities: Floats


class Decider:
    """Fuses a model's sensors, under its own health rule unless another `rule` is given."""

    def __init__(self, model: FusionModel, rule: HealthRule | None = None) -> None:
        self._model = model
        self._calibration = model.calibration
        self._evidence = FadingSum(model.calibration.scene_memory)
        self._rule = rule or _health_rule(model)

    def weigh(self, readings: Readings) -> Verdicts:
        """The verdict on each window, going on from the last call."""
        if not self._model.rig.classes:
            return self._weigh_health(readings)
        calibration, arrays = self._calibration, self._model.arrays
        present = readings.status == OK
        own = reports = sensor_probabilities(arrays, readings.hidden)
        health = self._rule.assess(readings, own)
        working, doc = present & ~health.damaged, health.doc
        if calibration.reconstruct:
            reports = sensor_probabilities(arrays, reconstruct(readings.hidden, doc, working))
        fused = fuse(reports, doc, calibration.rho)
        logits = calibration.fused_weight * np.log(fused.probabilities + 1e-12)
        if calibration.joint_weight:
            logits += calibration.joint_weight * joint_logits(arrays, readings.hidden, health.trust)
        logits *= (1 - calibration.scene_memory) * doc.any(1, keepdims=True)
        probabilities = softmax(self._evidence.follow(logits, readings.fresh))
        likeliest, anyone = probabilities.argmax(1), working.any(1)

        limit = calibration.novelty_limit or np.inf
        misfit = np.minimum(readings.misfit, _MOST_MISFIT * limit)
        whole = working & (health.cause != Cause.LOSSY)  # Gaps make a known signal look strange.
        novelty = _novelty(misfit, likeliest, whole * health.trust)
        unfamiliar = (novelty > limit) | (health.cause == Cause.NEW_SCENE).any(1)
        # In the order of UNKNOWN_REASONS, after its empty one.
        doubts = [~anyone, _conflict(probabilities, own, working), unfamiliar]
        reasons = np.select(doubts, [1, 2, 3])
        return Verdicts(
            labels=np.where(reasons, UNKNOWN, likeliest),
            reasons=reasons,
            probabilities=probabilities,
            novelty=novelty,
            doc=fused.doc * anyone,
            conflict=fused.conflict * anyone,
            states=np.where(health.damaged, DAMAGED, readings.status),
            causes=health.cause,
            damage=np.where(present, health.damage, np.nan),
            sensor_doc=doc * anyone[:, None],
            sensor_probabilities=own,
        )

    def _weigh_health(self, readings: Readings) -> Verdicts:
        """With no classes there is nothing to fuse, and no label."""
        present, zeros = readings.status == OK, np.zeros(len(readings.status))
        reports = np.zeros((*present.shape, 0))
        health = self._rule.assess(readings, reports)
        doubts = [~(present & ~health.damaged).any(1), (health.cause == Cause.NEW_SCENE).any(1)]
        return Verdicts(
            labels=np.full(len(present), UNKNOWN),
            reasons=np.select(doubts, [*map(UNKNOWN_REASONS.index, ("no_sensor", "unfamiliar"))]),
            probabilities=reports[:, 0],
            novelty=zeros,
            doc=zeros,
            conflict=zeros,
            states=np.where(health.damaged, DAMAGED, readings.status),
            causes=health.cause,
            damage=np.where(present, health.damage, np.nan),
            sensor_doc=health.doc,
            sensor_probabilities=reports,
        )

    def decide(self, frames: Sequence[Frame]) -> list[Decision]:
        """The decision for each frame of estimates, going on from the last call."""
        if not frames:
            return []
        verdicts = self.weigh(Readings.from_frames(frames, self._model))
        classes = self._model.rig.classes
        fused = (verdicts.labels, verdicts.reasons, verdicts.doc, verdicts.conflict)
        by_sensor = (verdicts.states, verdicts.causes, verdicts.damage, verdicts.sensor_doc)
        columns = (column.tolist() for column in (*fused, verdicts.probabilities, *by_sensor))
        decisions = []
        for frame, label, reason, doc, conflict, probabilities, *healths in zip(
            frames, *columns, strict=True
        ):
            sensors = {
                one.sensor: SensorHealth(STATES[state], REASONS[cause], damage, trust, one.coverage)
                if one.status == "ok"
                else SensorHealth(one.status, one.reason, None, 0.0, one.coverage)
                for one, state, cause, damage, trust in zip(frame.estimates, *healths, strict=True)
            }
            name, why = None if label == UNKNOWN else classes[label], UNKNOWN_REASONS[reason]
            by_class = dict(zip(classes, probabilities, strict=True))
            decisions.append(Decision(frame.stamp_ns, name, doc, conflict, by_class, sensors, why))
        return decisions


def _health_rule(model: FusionModel) -> HealthRule:
    if not model.rig.classes:
        return UnlabelledRule(model)
    if not model.calibration.finds_damage:
        return FixedTrust(model)
    return PublishedRule(model) if model.calibration.as_published else DefaultRule(model)


def _novelty(misfit: Floats, likeliest: Ints, weights: Floats) -> Floats:
    """The weighted root mean square of the sensors' misfits to the likeliest class."""
    if not misfit.size:
        return np.zeros(len(likeliest))
    squares = np.square(misfit[np.arange(len(likeliest)), :, likeliest])
    return np.sqrt((squares * weights).sum(1) / (weights.sum(1) + 1e-12))


def _conflict(probabilities: Floats, own: Floats, working: Bools) -> Bools:
    contenders = 2 * probabilities > probabilities.max(1, keepdims=True)
    backed = ((own > _SURE) & working[..., None]).any(1)
    return (contenders & backed).sum(1) > 1
