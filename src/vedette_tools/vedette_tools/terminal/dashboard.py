"""What a live graph is saying, and how that looks in a terminal."""

import time
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from fusion_node.records import Decision
from vedette_core.names import printable
from vedette_core.units import SECOND

_STYLES = {"ok": "green", "never_seen": "yellow"}
_WHY_UNKNOWN = {
    "no_sensor": "no sensor works",
    "conflict": "the sensors contradict each other",
    "unfamiliar": "the scene is unfamiliar",
}
_CLASSES_SHOWN = 5
_BAR = 24
_SILENCE_S = 3.0


def _text(text: str, style: str = "") -> Text:
    """Names come off the network: no markup, and no control characters."""
    return Text(printable(text), style)


def _clock_time(stamp_ns: int) -> str:
    return time.strftime("%H:%M:%S", time.localtime(stamp_ns // SECOND))


def _working(decision: Decision) -> str:
    """What stands in place of the label when the model has no classes."""
    states = [health.state for health in decision.sensors.values()]
    return f"{states.count('ok')} of {len(states)} sensors work"


def decision_line(decision: Decision) -> str:
    """For a pipe or a log, where a view cannot be redrawn."""
    verdict = f"unknown ({decision.reason})"
    if not decision.probabilities:
        verdict = _working(decision)
    elif decision.label:
        verdict = f"{decision.label} {decision.probabilities.get(decision.label, 0):.0%}"
    sensors = "  ".join(f"{name}:{health.state}" for name, health in decision.sensors.items())
    return printable(f"{decision.stamp_ns / SECOND:.2f}  {verdict:<20} {sensors}")


def event_line(event: Any) -> str:
    """An Event message as its subject, what happened, the reason and any names."""
    subject = f"{event.subject} {event.kind.partition('_')[2]}"
    return printable(": ".join(filter(None, [subject, event.reason, ", ".join(event.names)])))


def faces_line(faces: Any) -> str:
    """A Faces message as its camera and who is in view."""
    seen = [
        f"{face.name} ({face.similarity:.2f})" if face.name else face.status.replace("_", " ")
        for face in faces.faces
    ]
    return printable(f"{faces.camera}: {', '.join(seen) or 'nobody'}")


@dataclass
class Dashboard:
    """`rates` are messages a second, by sensor. `alerts` are what nodes say of themselves."""

    waiting: str = "Waiting for decisions."
    decision: Decision | None = None
    rates: dict[str, str] = field(default_factory=dict)
    alerts: dict[str, str] = field(default_factory=dict)
    _events: deque[str] = field(default_factory=lambda: deque(maxlen=5))
    _faces: dict[str, tuple[float, str]] = field(default_factory=dict)
    _decided_at: float = 0.0
    _interval: float = 0.0

    @property
    def is_empty(self) -> bool:
        """Whether no decision and no Faces message has come yet."""
        return not (self.decision or self._faces)

    def add_decision(self, decision: Decision) -> None:
        """Show this in place of the last, and note the interval between them."""
        if self.decision:
            step = (decision.stamp_ns - self.decision.stamp_ns) / SECOND
            self._interval = min(step, 60) if step > 0 else self._interval
        self.decision, self._decided_at = decision, time.monotonic()

    def add_event(self, event: Any, stamp_ns: int) -> None:
        """List an Event message. The latest five are shown."""
        self._events.append(f"{_clock_time(stamp_ns)}  {event_line(event)}")

    def add_faces(self, faces: Any) -> None:
        """Show a Faces message in place of its camera's last."""
        self._faces[faces.camera] = time.monotonic(), faces_line(faces)

    def __rich__(self) -> RenderableType:
        parts: list[RenderableType] = []
        if self.decision:
            parts += [self._headline(self.decision), _classes(self.decision), ""]
            parts.append(self._sensors(self.decision))
        else:
            parts.append(_text(self.waiting, "yellow"))
        parts += [_text(f"{node}: {alert}", "red") for node, alert in self.alerts.items()]
        if self._faces:
            parts += ["", Text("Faces", "bold")]
        for camera, (seen_at, line) in self._faces.items():
            fresh = time.monotonic() - seen_at < _SILENCE_S
            parts.append(_text(line) if fresh else _text(f"{camera}: no frames", "yellow"))
        if self._events:
            parts += ["", Text("Events", "bold"), *map(Text, self._events)]
        return Group(*parts)

    def _headline(self, decision: Decision) -> Text:
        silence = time.monotonic() - self._decided_at
        if silence > _SILENCE_S + 2 * self._interval:
            return Text(f"No decision for {silence:.0f} s. The last one is below.", "bold red")
        detail = _WHY_UNKNOWN.get(decision.reason, decision.reason)
        if not decision.probabilities:
            time_of_day = _clock_time(decision.stamp_ns), "dim"
            working = _text(f" {_working(decision)} ", "bold reverse")
            return Text.assemble(working, _text(f"  {detail}  "), time_of_day)
        if decision.label:
            detail = f"{max(decision.probabilities.values(), default=0):.0%} likely"
        return Text.assemble(
            _text(f" {decision.label or 'unknown'} ", "bold reverse"),
            _text(f"  {detail}"),
            f"  conflict {decision.conflict:.2f}  ",
            (_clock_time(decision.stamp_ns), "dim"),
        )

    def _sensors(self, decision: Decision) -> Table:
        numbers = (Column(name, justify="right") for name in ("Hz", "cover", "damage", "conf."))
        table = Table("sensor", "state", *numbers, "reason", box=None, pad_edge=False)
        for name, health in decision.sensors.items():
            table.add_row(
                _text(name),
                _text(health.state, _STYLES.get(health.state, "bold red")),
                _text(self.rates.get(name, "")),
                f"{health.coverage:.0%}",
                "" if health.damage is None else f"{health.damage:.2f}",
                f"{health.doc:.2f}",
                _text(health.reason),
            )
        return table


def _classes(decision: Decision) -> Table:
    """The likeliest classes, in the rig's order so that the rows keep still."""
    probabilities = decision.probabilities
    shown = sorted(probabilities, key=lambda name: -probabilities[name])[:_CLASSES_SHOWN]
    table = Table.grid(Column(), Column(justify="right", width=4), Column(), padding=(0, 1))
    for name, probability in probabilities.items():
        if name in shown and 0 <= probability <= 1:
            style = "cyan" if name == decision.label else "dim"
            bar = Text("█" * round(probability * _BAR), style)
            table.add_row(_text(name), f"{probability:.0%}", bar)
    return table
