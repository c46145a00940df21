"""The demo rig's simulated sensors, live."""

from collections.abc import Iterator
from typing import Any

from vedette_msgs import msg

from fusion_node.messages import TRUTH_TOPIC, event_message
from fusion_node.records import Event
from fusion_node.simulation import DEMO_SEED, PERIMETER, readings
from fusion_node.simulation.bags import reading_message
from vedette_core.bags import message_type
from vedette_core.faults import FaultInjector, parse_fault
from vedette_core.ros.diagnostics import Status
from vedette_core.ros.node import ManagedNode
from vedette_core.ros.topics import LATCHED, message_class, new_message
from vedette_core.units import SECOND

_JUMP_NS = 5 * SECOND


class SimulatorNode(ManagedNode):
    """Also publishes what is really there, as an Event whenever a scene begins."""

    def __init__(self, **options: Any) -> None:
        super().__init__("simulated_sensors", **options)
        self.declare("seed", DEMO_SEED, "Chooses the weather and what passes.")
        self.declare("faults", [""], "Faults to inject, such as camera:covered@10-20.")
        self.declare("sensors", [""], "The sensors to publish; by default all.")

    def load(self) -> None:
        self._faults = [parse_fault(text) for text in self.setting("faults") if text]
        FaultInjector(self._faults, PERIMETER.rig, 0)

    def connect(self) -> None:
        wanted = set(filter(None, self.setting("sensors")))
        self._outputs = {
            sensor.bag_topic: (
                self.advertise(message_class(sensor.type), sensor.topic),
                message_type(sensor.type).encode,
            )
            for name, sensor in PERIMETER.rig.sensors.items()
            if name in wanted or not wanted
        }
        self._truth = self.advertise(msg.Event, TRUTH_TOPIC, LATCHED)
        self._next: tuple[str, int, Any] | None = None

    @property
    def deadline_ns(self) -> int | None:
        return self._next[1] if self._next else None

    def advance(self, now_ns: int) -> None:
        if self._next is None or abs(now_ns - self._next[1]) > _JUMP_NS:
            start_ns = (now_ns // SECOND + 1) * SECOND
            self._injector = FaultInjector(self._faults, PERIMETER.rig, start_ns)
            self._stream = self._injector.stream(self._messages(start_ns))
            self._next = next(self._stream)
        while self._next[1] <= now_ns:
            topic, _, message = self._next
            if topic in self._outputs:
                output, encode = self._outputs[topic]
                output.publish(encode(message))
            self._next = next(self._stream)

    def statuses(self) -> list[Status]:
        broken = self._injector.active(self._next[1]) if self._next else {}
        return [Status("OK", "simulating", dict(broken))]

    def _messages(self, start_ns: int) -> Iterator[tuple[str, int, Any]]:
        scene = None
        for reading in readings(PERIMETER, self.setting("seed"), start_ns):
            if reading.truth != scene:
                scene = reading.truth
                began = Event(scene.begin_ns, "target_began", scene.label)
                self._truth.publish(event_message(new_message, began))
            sensor = PERIMETER.rig.sensors[reading.sensor]
            yield sensor.bag_topic, reading.arrival_ns, reading_message(sensor, reading)
