"""Records as `vedette_msgs` messages, and back.

`new(type_name, **fields)` makes a message: rclpy's for a live node, rosbags' for a bag.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fusion_node.records import Decision, Estimate, Event, SensorHealth
from vedette_core.messages.samples import stamp_ns
from vedette_core.names import topic_token
from vedette_core.units import SECOND

Factory = Callable[..., Any]

ESTIMATE = "vedette_msgs/msg/HiddenEstimate"
DECISION = "vedette_msgs/msg/Decision"
EVENT = "vedette_msgs/msg/Event"

DECISION_TOPIC = "fusion/decision"
EVENT_TOPIC = "fusion/events"
TRUTH_TOPIC = "simulation/truth"


def estimate_topic(sensor: str) -> str:
    return f"hidden/{topic_token(sensor)}"


def faces_topic(camera: str) -> str:
    return f"faces/{topic_token(camera)}"


def header(new: Factory, time_ns: int) -> Any:
    sec, nanosec = divmod(time_ns, SECOND)
    stamp = new("builtin_interfaces/msg/Time", sec=sec, nanosec=nanosec)
    return new("std_msgs/msg/Header", stamp=stamp)


def estimate_message(new: Factory, estimate: Estimate) -> Any:
    return new(
        ESTIMATE,
        header=header(new, estimate.stamp_ns),
        sensor=estimate.sensor,
        model_id=estimate.model_id,
        status=estimate.status,
        reason=estimate.reason,
        coverage=float(estimate.coverage),
        clock_offset_ns=int(estimate.clock_offset_ns),
        hidden=np.asarray(estimate.hidden, np.float32),
        signature=np.asarray(estimate.signature, np.float32),
    )


def decision_message(new: Factory, decision: Decision) -> Any:
    sensors = [
        new(
            "vedette_msgs/msg/SensorHealth",
            name=name,
            state=health.state,
            reason=health.reason,
            damage=math.nan if health.damage is None else float(health.damage),
            doc=float(health.doc),
            coverage=float(health.coverage),
        )
        for name, health in decision.sensors.items()
    ]
    return new(
        DECISION,
        header=header(new, decision.stamp_ns),
        label=decision.label or "",
        reason=decision.reason,
        doc=float(decision.doc),
        conflict=float(decision.conflict),
        classes=list(decision.probabilities),
        probabilities=np.array(list(decision.probabilities.values()), np.float64),
        sensors=sensors,
    )


def event_message(new: Factory, event: Event) -> Any:
    return new(
        EVENT,
        header=header(new, event.stamp_ns),
        kind=event.kind,
        subject=event.subject,
        reason=event.reason,
        names=list(event.names),
    )


def read_estimate(message: Any) -> Estimate:
    return Estimate(
        message.sensor,
        message.model_id,
        stamp_ns(message) or 0,
        message.status,
        message.reason,
        message.coverage,
        message.clock_offset_ns,
        np.asarray(message.hidden, np.float32),
        np.asarray(message.signature, np.float32),
    )


def read_decision(message: Any) -> Decision:
    sensors = {
        one.name: SensorHealth(
            one.state,
            one.reason,
            None if math.isnan(one.damage) else one.damage,
            one.doc,
            one.coverage,
        )
        for one in message.sensors
    }
    probabilities = dict(zip(message.classes, map(float, message.probabilities), strict=False))
    return Decision(
        stamp_ns(message) or 0,
        message.label or None,
        message.doc,
        message.conflict,
        probabilities,
        sensors,
        message.reason,
    )
