"""Turns a decision at every hop into a few events: one when a thing begins, one when it ends."""

import math
from collections.abc import Mapping

from fusion_node.decision.failures import FailureTracker
from fusion_node.decision.targets import Debounced, TargetTracker
from fusion_node.records import Decision, Event, EventKind
from vedette_core.config.rig import Rig

# Names are kept for one target only, so this is reached only by a target that lasts for ever.
_MOST_NAMES = 256


def unfamiliar_hold(rig: Rig) -> int:
    """Windows in a row that make an unfamiliar scene: more than overlap a change of class."""
    return rig.hysteresis + math.ceil(rig.window / rig.hop)


class EventTracker:
    """`thresholds` are the model's for this rig: the probability that each class's event needs."""

    def __init__(self, rig: Rig, thresholds: Mapping[str, float]) -> None:
        self._hold, self._hold_unfamiliar = rig.hysteresis, unfamiliar_hold(rig)
        self._failures = {name: FailureTracker(rig, name) for name in rig.sensors}
        self._targets = TargetTracker(rig, thresholds)
        self._unfamiliar = Debounced(False, False)
        self._windows = 0
        self._names: dict[str, int] = {}

    def saw(self, name: str) -> None:
        """Note a person whom a camera has just named."""
        if name in self._names or len(self._names) < _MOST_NAMES:
            self._names[name] = self._windows

    def update(self, decision: Decision) -> list[Event]:
        """The events that the next decision brings."""
        self._windows += 1
        return [
            *self._sensor_events(decision),
            *self._target_events(decision),
            *self._unfamiliar_events(decision),
        ]

    def _sensor_events(self, decision: Decision) -> list[Event]:
        events = []
        for name, health in decision.sensors.items():
            if not self._failures[name].changes(health):
                continue
            if self._failures[name].failed:
                reason = f"{health.state}: {health.reason}"
                events.append(Event(decision.stamp_ns, "sensor_failed", name, reason))
            else:
                events.append(Event(decision.stamp_ns, "sensor_recovered", name))
        return events

    def _target_events(self, decision: Decision) -> list[Event]:
        probability = decision.probabilities[decision.label] if decision.label else 0.0
        was_idle = self._targets.target is None
        ended, began = self._targets.update(decision.label, probability)
        events = []
        if ended:
            reason = "the label is unknown" if decision.label is None else ""
            names = tuple(self._names)
            events.append(Event(decision.stamp_ns, "target_ended", ended, reason, names))
        if ended or was_idle:
            oldest = self._windows - self._hold - 1
            self._names = {name: seen for name, seen in self._names.items() if seen >= oldest}
        if began:
            events.append(Event(decision.stamp_ns, "target_began", began, "", tuple(self._names)))
        return events

    def _unfamiliar_events(self, decision: Decision) -> list[Event]:
        unfamiliar = decision.reason == "unfamiliar"
        if not self._unfamiliar.changes_to(unfamiliar, self._hold_unfamiliar):
            return []
        kind: EventKind = "unfamiliar_began" if unfamiliar else "unfamiliar_ended"
        known = "none of the classes" if decision.probabilities else "nothing in training"
        reason = f"it is like {known}" if unfamiliar else ""
        return [Event(decision.stamp_ns, kind, "unfamiliar", reason, tuple(self._names))]
