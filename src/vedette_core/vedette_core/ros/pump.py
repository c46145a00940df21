"""Delivers a node's messages and deadlines from one small wait set.

rclpy's executor rebuilds its wait set, with every service of every node, for each message. That
costs more than all of fusion. So data bypasses it, and it is left with services and parameters.
"""

import struct
import time
from collections.abc import Callable
from operator import itemgetter
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rosgraph_msgs.msg import Clock

from vedette_core.ros.inlet import Callback, Inlet, NotForTheExecutor
from vedette_core.ros.internals import Waiter
from vedette_core.ros.stalls import RESEND_NS, ClockHistory, Stalls
from vedette_core.stage import Stage
from vedette_core.units import SECOND

# However fast /clock ticks, it wakes a node no more often than this.
_CLOCK_THROTTLE_NS = 10_000_000
_REWIND_NS = SECOND // 4
_CLOCK_QOS = QoSProfile(depth=1000, reliability=ReliabilityPolicy.BEST_EFFORT)
_CLOCK_FIELDS = (struct.Struct(">4xiI"), struct.Struct("<4xiI"))  # By CDR's byte-order flag.


class Pump:
    """Callbacks get (message, arrival_ns), on the wall clock or, with `sim_time`, on /clock."""

    def __init__(
        self, node: Node, *, sim_time: bool = False, on_rewind: Callable[[], None] = lambda: None
    ) -> None:
        self._on_rewind = on_rewind
        # Told each time by which all the work is done.
        self.on_progress: Callable[[int], None] = lambda _: None
        self.node = node
        self._guard = node.create_guard_condition(lambda: None, NotForTheExecutor())
        self._stopped = False
        self._sim_ns: int | None = None
        self._clock: Inlet | None = None
        self._clock_wakes_after = 0
        self._held: list[tuple[int, Callback, Any]] = []
        self._held_until = 0
        self._history = ClockHistory()
        self.inlets: list[Inlet] = []
        # Until this wall time no message is urgent. They queue, and come in batches with their
        # true times of arrival, which costs far less than waking for each.
        self.batching_until_ns = 0
        if sim_time:
            self._clock = Inlet(node, Clock, "/clock", self._set_clock, _CLOCK_QOS, raw=True)

    def listen(
        self, message_type: Any, topic: str, callback: Callback, qos: QoSProfile, **options: Any
    ) -> Inlet:
        """Subscribe until `close`. `options` go to rclpy's `create_subscription`."""
        self.inlets.append(Inlet(self.node, message_type, topic, callback, qos, **options))
        return self.inlets[-1]

    def undo_stalls(self) -> None:
        """Date the inlets' messages as if this process never stood still. Run with period 0.1."""
        for inlet in self._every_inlet():
            inlet.stalls = Stalls()

    def now_ns(self) -> int | None:
        """None until /clock has been heard."""
        return self._sim_ns if self._clock else time.time_ns()

    def is_connected(self) -> bool:
        """Whether discovery has found a publisher for every input."""
        topics = (inlet.subscription.topic_name for inlet in self._every_inlet() if inlet.is_input)
        return all(map(self.node.count_publishers, topics))

    def run(self, work: Stage[Any] | None, poll: Callable[[], object], period: float = 1.0) -> None:
        """Until `stop`: deliver messages, meet `work`'s deadlines, and call `poll` each period.

        The period is in real seconds, so polling goes on while /clock stands still.
        """
        poll_due, previous, steady = 0, 0, time.monotonic_ns()
        waiter = None
        while not self._stopped:
            now = self._deliver()
            timeout = SECOND
            if work is not None and now is not None:
                deadline = work.deadline_ns
                if deadline is None or deadline <= now or now < previous:
                    work.advance(now)
                    deadline = work.deadline_ns
                previous = now
                self.on_progress(now)
                if deadline is not None and not self._clock:
                    timeout = deadline - time.time_ns()
            began, steady = steady, time.monotonic_ns()
            if steady >= poll_due:
                for inlet in self.inlets:
                    inlet.check_publishers()
                poll()
                poll_due, waiter = steady + int(period * SECOND), None  # It may add inlets.
            waiter = waiter or Waiter(self.node, self._guard, len(self.inlets) + 1)
            self._wait(waiter, min(timeout, poll_due - steady), steady, steady - began)

    def drain(self) -> None:
        """After `run`: deliver what is still queued, or on its way after a stall."""
        self._deliver()
        ends = time.monotonic_ns() + RESEND_NS  # Further stalls must not keep it for ever.
        while time.monotonic_ns() < min(ends, self._backlog_due_at()):
            time.sleep(0.05)
            self._deliver()
        self._deliver(may_hold=False)

    def stop(self) -> None:
        """Safe from any thread."""
        self._stopped = True
        self._guard.trigger()

    def close(self) -> None:
        for inlet in self._every_inlet():
            inlet.close()
        self.node.destroy_guard_condition(self._guard)

    def _every_inlet(self) -> list[Inlet]:
        return [*self.inlets, self._clock] if self._clock else self.inlets

    def _caught_up_at(self) -> int:
        return max((one.stalls.caught_up_at for one in self.inlets if one.stalls), default=0)

    def _backlog_due_at(self) -> int:
        resent = (
            inlet.stalls.resent_at
            for inlet in self.inlets
            if inlet.stalls and self.node.count_publishers(inlet.subscription.topic_name)
        )
        return max(self._caught_up_at(), max(resent, default=0))

    def _set_clock(self, cdr: bytes, _: int) -> None:
        seconds, nanoseconds = _CLOCK_FIELDS[cdr[1] & 1].unpack_from(cdr)
        before, self._sim_ns = self._sim_ns, seconds * SECOND + nanoseconds
        if before is not None and self._sim_ns < before - _REWIND_NS:
            self._on_rewind()

    def _deliver(self, *, may_hold: bool = True) -> int | None:
        """Empty the queues in order of receipt, and return a time by which all of it had come.

        A node that was held up therefore sees true arrivals, and blames no sensor for the delay.
        """
        began = time.time_ns()
        batch = self._clock.take() if self._clock else []
        if batch:
            self._clock_wakes_after = time.monotonic_ns() + _CLOCK_THROTTLE_NS
        for inlet in self.inlets:
            batch += inlet.take()
        if self._clock and self._clock.stalls:
            self._deliver_by_history(batch, may_hold=may_hold)
            return self._sim_ns
        for received, callback, message in sorted(batch, key=itemgetter(0)):
            if self._clock is None:
                callback(message, received)
            elif self._sim_ns is not None or callback == self._set_clock:
                callback(message, self._sim_ns or 0)
        return self._sim_ns if self._clock else began

    def _deliver_by_history(
        self, batch: list[tuple[int, Callback, Any]], *, may_hold: bool
    ) -> None:
        """After a stall, each topic's backlog comes by itself, and has to wait for /clock's."""
        if not self._held:
            self._held_until = self._caught_up_at()
        for received, callback, message in batch:
            if callback == self._set_clock:
                callback(message, received)
                self._history.note(received, self._sim_ns or 0)
            elif self._sim_ns is not None:
                self._held.append((received, callback, message))
        if not may_hold or time.monotonic_ns() >= self._held_until:
            ready, self._held = sorted(self._held, key=itemgetter(0)), []
            for received, callback, message in ready:
                callback(message, self._history.clock_at(received))

    def _wait(self, waiter: Waiter, timeout_ns: int, steady_ns: int, round_ns: int) -> None:
        urgent = []
        batching = 0 if self._clock else self.batching_until_ns - time.time_ns()
        for inlet in self.inlets:
            if batching > 0 and (may_wait := inlet.may_wait_ns(round_ns)):
                timeout_ns = min(timeout_ns, batching, may_wait)
            else:
                urgent.append(inlet.subscription)
        if self._clock and steady_ns >= self._clock_wakes_after:
            urgent.append(self._clock.subscription)
        elif self._clock:
            timeout_ns = min(timeout_ns, self._clock_wakes_after - steady_ns)
        waiter.wait(urgent, timeout_ns)
