"""Plays a rig's topics from a bag, with /clock, and with faults if asked."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import QoSProfile
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from vedette_core.bags import Bag
from vedette_core.errors import VedetteError
from vedette_core.faults import FaultInjector, parse_fault
from vedette_core.messages.gaps import LONGEST_GAP, grace_ns
from vedette_core.ros import pacing
from vedette_core.ros.diagnostics import Status
from vedette_core.ros.node import ManagedNode
from vedette_core.ros.topics import LATCHED, input_topics, message_class, sensor_qos
from vedette_core.units import SECOND

_TICK_NS = SECOND // 50
# Time for discovery before a pass, and for the last decisions after it.
_REST_NS = SECOND // 2
_POLL_NS = SECOND // 500
_LONGEST_WAIT_NS = 20 * SECOND
# When it falls this far behind, the player slows down rather than send a burst.
_LONGEST_BURST_NS = SECOND // 20


class PlayerNode(ManagedNode):
    """Publishes the `bag` parameter's messages, never ahead of the nodes' permits."""

    def __init__(self, **options: Any) -> None:
        super().__init__("bag_player", **options)
        self.declare("bag", "", "The bag to play.")
        self.declare("rig", "", "The rig whose topics are played; by default the model's.")
        self.declare("model", "", "The model folder, if no rig is given.")
        self.declare("rate", 1.0, "Speed, as a multiple of real time.", between=(0.01, 1000.0))
        self.declare("loop", False, "Start again at the end.")
        self.declare("clock", True, "Publish /clock.")
        self.declare("paused", False, "Wait for ~/resume before playing.")
        self.declare("faults", [""], "Faults to inject, such as camera:covered@10-20.")
        self.declare("wait_for", [""], "Nodes in this namespace that must be connected first.")
        self.create_service(Trigger, "~/pause", lambda _, reply: self._pause(True, reply))
        self.create_service(Trigger, "~/resume", lambda _, reply: self._pause(False, reply))
        self._open = ExitStack()
        self._paused = False

    def load(self) -> None:
        if not (path := self.path_setting("bag")):
            raise VedetteError("set the `bag` parameter to the bag to play")
        self._rig = rig = self.load_rig(as_trained=True)
        self._bag = bag = self._open.enter_context(Bag(path))
        self._faults = [parse_fault(text) for text in self.setting("faults") if text]
        FaultInjector(self._faults, rig, bag.start_ns)
        self._inputs = wanted = input_topics(rig)
        self._sources = {topic: one for topic, one in wanted.items() if topic in bag.topics}
        if not self._sources:
            raise VedetteError(
                f"{path} has none of the rig's topics ({', '.join(wanted)}); "
                "see what it has with `vedette inspect`"
            )
        for topic, source in self._sources.items():
            if bag.topics[topic].type != source.type:
                raise VedetteError(
                    f"{path}: {topic} carries {bag.topics[topic].type}, but the rig says "
                    f"{source.type}; mend `type` in the rig"
                )
        self._types = {topic: message_class(one.type) for topic, one in wanted.items()}
        missing = [f"{path} has no {topic}" for topic in wanted if topic not in bag.topics]
        for warning in (*bag.warnings, *missing):
            self.get_logger().warning(warning)

    def unload(self) -> None:
        self._open.close()

    def connect(self) -> None:
        # Reliable, because that reaches subscribers of either kind.
        self._outputs = {
            topic: self.advertise(
                self._types[topic], one.topic, QoSProfile(depth=sensor_qos(one).depth)
            )
            for topic, one in self._inputs.items()
        }
        self._clock_output = self.advertise(Clock, "/clock") if self.setting("clock") else None
        # These are timed by arrival, so /clock must show each message's own log time.
        self._timed_by_clock = {
            topic
            for topic, sensor in self._sources.items()
            if sensor.stamp == "arrival" or not hasattr(self._types[topic], "header")
        }
        self._paused, self._rate = self.setting("paused"), self.setting("rate")
        self._position = self._bag.start_ns
        self._passes = 0
        prefix = self.get_namespace().rstrip("/")
        self._awaited = {f"{prefix}/{name}" for name in self.setting("wait_for") if name}
        self.listen(DiagnosticArray, "/diagnostics", self._note_readiness).is_input = False
        self._permits = pacing.Permits()
        if self._clock_output:
            self.listen(Header, pacing.TOPIC, self._note_permit, LATCHED).is_input = False
        self._steps = self._play()
        self._due = time.monotonic_ns()

    @property
    def deadline_ns(self) -> int:
        return time.time_ns() + self._due - time.monotonic_ns()

    def advance(self, now_ns: int) -> None:
        steady = time.monotonic_ns()
        self._due = max(self._due, steady - _LONGEST_BURST_NS)
        try:
            while self._due <= steady:
                self._due += next(self._steps)
        except (StopIteration, VedetteError) as end:
            self.failure = str(end) if isinstance(end, VedetteError) else ""
            self._due += 3600 * SECOND
            self.finish()

    def statuses(self) -> list[Status]:
        values: dict[str, object] = {
            "position_s": (self._position - self._bag.start_ns) / SECOND,
            "passes": self._passes,
        }
        return [Status("OK", "paused" if self._paused else "playing", values)]

    def _pause(self, paused: bool, reply: Any) -> Any:
        self._paused, reply.success = paused, True
        return reply

    def _play(self) -> Iterator[int]:
        """Publishes, and yields the real nanoseconds to wait before going on."""
        gives_up = time.monotonic_ns() + _LONGEST_WAIT_NS
        while not self._is_heard() and time.monotonic_ns() < gives_up:
            yield 5 * _TICK_NS
        if self._awaited:
            self.get_logger().warning(f"playing without {', '.join(sorted(self._awaited))}")
        yield _REST_NS
        while self._passes == 0 or self.setting("loop"):
            self._permits.rewind()
            for number, (topic, log_ns, message) in enumerate(self._messages()):
                if number == 0:
                    yield from self._jump(log_ns)
                elif log_ns - self._position > LONGEST_GAP:
                    yield from self._settle()
                    yield from self._jump(log_ns)
                yield from self._reach(log_ns)
                if topic in self._timed_by_clock and self._ticked != self._position:
                    self._tick(self._position)
                self._outputs[topic].publish(message)
            # The last whole window may still be waiting for a sensor that ended earlier.
            yield from self._reach(self._position + grace_ns(self._rig.hop_ns))
            yield from self._settle()
            self._passes += 1

    def _settle(self) -> Iterator[int]:
        """Lets the nodes deal with all that was sent."""
        self._tick(self._position)
        yield from self._wait_for_nodes()
        yield _REST_NS

    def _jump(self, log_ns: int) -> Iterator[int]:
        """The nodes learn the new time before any message of that time."""
        self._tick(log_ns)
        yield _TICK_NS
        yield from self._wait_for_nodes()

    def _is_heard(self) -> bool:
        """A node may find the player before the player finds it, and would miss the start."""
        readers = (self._outputs[topic].get_subscription_count() for topic in self._sources)
        return not self._awaited and (all(readers) or not any(self.setting("wait_for")))

    def _reach(self, log_ns: int) -> Iterator[int]:
        """/clock never runs ahead of a message that is yet to be sent."""
        stride = int(_TICK_NS * min(self._rate, 2))
        while self._paused or self._position < log_ns:
            if self._paused:
                self._tick(self._position)
                yield 5 * _TICK_NS
                continue
            yield from self._wait_for_nodes()
            step = min(log_ns, self._ticked + stride) - self._position
            yield int(step / self._rate)
            self._position += step
            if self._position >= self._ticked + stride:
                self._tick(self._position)

    def _wait_for_nodes(self) -> Iterator[int]:
        for polls in count():
            if not self._permits.hold(self._position):
                return
            if polls % 50 == 0:  # Again and again, since a tick may be lost.
                self._tick(self._position)
            if dead := self._permits.give_up(self._position):
                self.get_logger().warning(f"playing on without {', '.join(dead)}")
            yield _POLL_NS

    def _tick(self, now_ns: int) -> None:
        self._position = self._ticked = now_ns
        if self._clock_output:
            tick = Clock()
            tick.clock.sec, tick.clock.nanosec = divmod(now_ns, SECOND)
            self._clock_output.publish(tick)

    def _messages(self) -> Iterator[tuple[str, int, Any]]:
        """Serialised bytes. A faulted topic is decoded as replay decodes it, and encoded again."""
        injector = FaultInjector(self._faults, self._rig, self._bag.start_ns)
        faulted = {self._rig.sensors[name].bag_topic for name in injector.sensors}
        types = {topic: self._bag.message_type(topic) for topic in faulted & self._sources.keys()}
        logged = (
            (topic, at, types[topic].decode(bytes(cdr)) if topic in types else bytes(cdr))
            for topic, at, cdr in self._bag.raw(list(self._sources))
        )
        return (
            (topic, at, types[topic].encode(message) if topic in types else message)
            for topic, at, message in injector.stream(logged)
        )

    def _note_permit(self, permit: Any, _: int) -> None:
        self._permits.note(permit, self._position)

    def _note_readiness(self, diagnostics: Any, _: int) -> None:
        for status in diagnostics.status:
            if any((pair.key, pair.value) == ("connected", "True") for pair in status.values):
                self._awaited.discard(status.name)
