"""Turns a decision at every hop into a few events: one when a thing begins, one when it ends."""

import math
from dataclasses import dataclass
from typing import Generic, TypeVar

from fusion_node.records import Decision, Event
from vedette_core.config.rig import Rig

# Names are kept for one target only, so this is reached only by a target that lasts for ever.
_MOST_NAMES = 256
# Thermal cameras freeze for up to this many seconds at each shutter correction.
_SHUTTER = 3
# A sensor gets this many seconds, and a window, to start.
_START_UP = 5

Value = TypeVar("Value")


@dataclass
class _Steady(Generic[Value]):
    """A value that changes only once a new one has held for some windows in a row."""

    value: Value
    candidate: Value
    count: int = 0

    def changes_to(self, new: Value, windows: int) -> bool:
        self.count = self.count + 1 if new == self.candidate else 1
        self.candidate = new
        if new == self.value or self.count < windows:
            return False
        self.value = new
        return True


class EventTracker:
    def __init__(self, rig: Rig) -> None:
        self._background = rig.background_classes
        self._hold = rig.hysteresis
        self._start_up = math.ceil((rig.window + _START_UP) / rig.hop)
        self._hold_damage = {
            name: math.ceil((_SHUTTER + rig.window_of(name)) / rig.hop) + 1
            for name, sensor in rig.sensors.items()
            if sensor.kind == "image"
        }
        self._target: _Steady[str | None] = _Steady(None, None)
        self._working = {name: _Steady(True, True) for name in rig.sensors}
        self._started: set[str] = set()
        self._windows = self._absent = 0
        self._names: dict[str, int] = {}

    def saw(self, name: str) -> None:
        """Note a person whom a camera has just named."""
        if name in self._names or len(self._names) < _MOST_NAMES:
            self._names[name] = self._windows

    def update(self, decision: Decision) -> list[Event]:
        self._windows += 1
        return self._sensor_events(decision) + self._target_events(decision)

    def _sensor_events(self, decision: Decision) -> list[Event]:
        events = []
        for name, health in decision.sensors.items():
            works = health.state == "ok"
            if works or health.state in ("damaged", "invalid") or self._windows > self._start_up:
                self._started.add(name)
            hold = self._hold_damage.get(name, 0) if health.state == "damaged" else 0
            if name in self._started and self._working[name].changes_to(
                works, max(hold, self._hold)
            ):
                if works:
                    events.append(Event(decision.stamp_ns, "sensor_recovered", name))
                else:
                    reason = f"{health.state}: {health.reason}"
                    events.append(Event(decision.stamp_ns, "sensor_failed", name, reason))
        return events

    def _target_events(self, decision: Decision) -> list[Event]:
        label = None if decision.label in self._background else decision.label
        current = self._target.value
        self._absent = 0 if label == current else self._absent + 1
        changed = self._target.changes_to(label, self._hold)
        events = []
        # A target also ends when others take turns and none of them holds.
        if current is not None and (changed or self._absent >= 2 * self._hold):
            reason = "the label is unknown" if decision.label is None else ""
            names = tuple(self._names)
            events.append(Event(decision.stamp_ns, "target_ended", current, reason, names))
            self._target.value = current = label if changed else None
            self._forget_older_names()
        elif current is None:
            self._forget_older_names()
        if changed and label is not None:
            self._absent = 0
            events.append(Event(decision.stamp_ns, "target_began", label, "", tuple(self._names)))
        return events

    def _forget_older_names(self) -> None:
        oldest = self._windows - self._hold - 1
        self._names = {name: seen for name, seen in self._names.items() if seen >= oldest}
