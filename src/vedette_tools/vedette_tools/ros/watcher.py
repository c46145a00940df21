"""Feeds a dashboard from the live graph, and draws it."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rich.console import Console, Group, RenderableType
from rich.live import Live
from vedette_msgs import msg

from fusion_node.messages import DECISION, DECISION_TOPIC, EVENT_TOPIC, read_decision
from fusion_node.records import Decision
from vedette_core.messages.samples import stamp_ns
from vedette_core.ros.pump import Pump
from vedette_core.ros.topics import NEWEST_ONLY, RELIABLE
from vedette_core.stage import Stage
from vedette_tools.terminal.dashboard import Dashboard, decision_line, event_line, faces_line
from vedette_tools.terminal.keyboard import key_presses

_FACES = "vedette_msgs/msg/Faces"
_FORGET_S = 4.0


class Watcher:
    """Redraws on a terminal. Anywhere else, it prints a line for each thing that happens."""

    def __init__(self, pump: Pump, on_decision: Callable[[Decision], None] | None = None) -> None:
        self.dashboard = Dashboard()
        self._pump, self._on_decision = pump, on_decision
        self._console = Console()
        self._prefix = pump.node.get_namespace().rstrip("/") + "/"
        self._faces: dict[str, Any] = {}
        self._searched = 0.0
        self._reported: dict[str, float] = {}
        pump.listen(msg.Decision, DECISION_TOPIC, self._decision, RELIABLE)
        pump.listen(msg.Event, EVENT_TOPIC, self._event, RELIABLE)
        pump.listen(DiagnosticArray, "/diagnostics", self._diagnostics, RELIABLE)

    def run(
        self,
        is_over: Callable[[], bool],
        *,
        work: Stage[object] | None = None,
        banner: Callable[[], RenderableType] = lambda: "",
    ) -> None:
        """Draw under `banner` and advance `work`, until `is_over` or `q` is pressed."""
        live = Live(console=self._console, auto_refresh=False)

        def poll() -> None:
            if is_over() or "q" in pressed():
                self._pump.stop()
            if time.monotonic() - self._searched > 1:
                self._search()
            if self._console.is_terminal:
                live.update(Group(banner(), self.dashboard), refresh=True)

        with key_presses() as pressed, live:
            self._pump.run(work, poll, period=0.2)

    def _search(self) -> None:
        self._searched = time.monotonic()
        node, elsewhere = self._pump.node, []
        for topic, types in node.get_topic_names_and_types():
            ours = topic.startswith(f"{self._prefix}faces/") and _FACES in types
            if ours and topic not in self._faces:
                self._faces[topic] = None
                self._pump.listen(msg.Faces, topic, partial(self._see, topic), NEWEST_ONLY)
            elif DECISION in types and node.count_publishers(topic):
                elsewhere.append(topic.removesuffix(DECISION_TOPIC).rstrip("/") or "/")
        hint = "Start the nodes with `vedette run`, in the same ROS_DOMAIN_ID."
        if elsewhere:
            hint = f"Fusion runs with --namespace {' and '.join(elsewhere)}."
        self.dashboard.waiting = f"Waiting for {self._prefix}{DECISION_TOPIC}. {hint}"
        for name, at in list(self._reported.items()):
            if self._searched - at > _FORGET_S:
                for shown in (self._reported, self.dashboard.rates, self.dashboard.alerts):
                    shown.pop(name, None)

    def _say(self, line: str) -> None:
        if not self._console.is_terminal:
            print(line, flush=True)

    def _decision(self, message: Any, _: int) -> None:
        decision = read_decision(message)
        self.dashboard.add_decision(decision)
        self._say(decision_line(decision))
        if self._on_decision:
            self._on_decision(decision)

    def _event(self, message: Any, _: int) -> None:
        self.dashboard.add_event(message, stamp_ns(message) or 0)
        self._say(f"event: {event_line(message)}")

    def _see(self, topic: str, message: Any, _: int) -> None:
        self.dashboard.add_faces(message)
        if (people := [(face.status, face.name) for face in message.faces]) != self._faces[topic]:
            self._faces[topic] = people
            self._say(f"faces: {faces_line(message)}")

    def _diagnostics(self, message: Any, _: int) -> None:
        for status in message.status:
            node, _separator, part = status.name.partition(": ")
            name = node.removeprefix(self._prefix)
            if not (name in ("fusion", "faces") or name.startswith("generator_")):
                continue
            values = {pair.key: pair.value for pair in status.values}
            if part and name.startswith("generator_") and "rate_hz" in values:
                self.dashboard.rates[part] = values["rate_hz"][:-2]
                self._reported[part] = time.monotonic()
            elif not part and status.level != DiagnosticStatus.OK:
                if "label" in values and "problem" not in values:
                    continue  # Sensors that are out have rows of their own.
                self.dashboard.alerts[node] = status.message
                self._reported[node] = time.monotonic()
