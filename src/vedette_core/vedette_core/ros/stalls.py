"""When messages would have arrived, had this process not stood still."""

import time
from collections import defaultdict, deque
from collections.abc import Mapping
from typing import Any

from vedette_core.messages.loss import publisher_of
from vedette_core.units import SECOND

_SHORTEST_STALL_NS = 3 * SECOND // 10
# After a stall, the middleware needs about this long to deliver what has piled up.
_CATCH_UP_NS = SECOND
# What it dropped is sent again at the publisher's next heartbeat, every 3 s in Fast DDS. Until
# then, a reliable subscription holds back all that follows.
RESEND_NS = 3 * SECOND + _CATCH_UP_NS


class Stalls:
    """A stopped process stops its middleware too, which then dates a whole backlog alike.

    Such a message is dated by when it was sent, plus its publisher's usual delay. That delay
    takes in any difference between the computers' clocks. Other delays are real, and are kept.
    """

    def __init__(self) -> None:
        self._ran_at: int | None = None
        self._spans: deque[tuple[int, int]] = deque(maxlen=16)
        self._delays: dict[bytes | None, deque[int]] = defaultdict(lambda: deque(maxlen=16))
        self._resumed_ns = 0
        # On the steady clock. `resent_at` is 0 again once a message sent after the stall has come.
        self.caught_up_at = self.resent_at = 0

    @property
    def is_overdue(self) -> bool:
        """Whether nothing sent since the last stall has come, though it has had time to."""
        return 0 < self.resent_at <= time.monotonic_ns()

    def note_running(self) -> None:
        """Call about ten times a second, after taking messages and before dating them."""
        before, self._ran_at = self._ran_at, time.monotonic_ns()
        if before is not None and (gap := self._ran_at - before) > _SHORTEST_STALL_NS:
            now = time.time_ns()
            self._spans.append((now - gap - _SHORTEST_STALL_NS, now + _CATCH_UP_NS))
            self.caught_up_at = self._ran_at + _CATCH_UP_NS
            self._resumed_ns, self.resent_at = now, self._ran_at + RESEND_NS

    def arrival_ns(self, info: Mapping[str, Any], received_ns: int) -> int:
        """On the wall clock, from a message's info and its time of receipt."""
        publisher, sent = publisher_of(info), int(info["source_timestamp"])
        delays = self._delays[publisher]
        # The least of several, since a busy computer often delays the last one before a stall.
        due = sent + min(delays, default=0)
        if due > self._resumed_ns:
            self.resent_at = 0
        if any(start <= due <= end for start, end in self._spans):
            return min(due, received_ns)
        delays.append(received_ns - sent)
        return received_ns


class ClockHistory:
    """What /clock showed at each recent wall time. A stall may lose ticks, so gaps are bridged."""

    def __init__(self) -> None:
        self._ticks: deque[tuple[int, int]] = deque(maxlen=10_000)

    def note(self, wall_ns: int, clock_ns: int) -> None:
        self._ticks.append((wall_ns, clock_ns))

    def clock_at(self, wall_ns: int) -> int:
        """Needs a tick to have been noted."""
        later_wall, later_clock = self._ticks[-1]
        for wall, clock in reversed(self._ticks):
            if wall <= wall_ns:
                if later_wall - wall > _SHORTEST_STALL_NS and later_clock > clock:
                    return clock + (later_clock - clock) * (wall_ns - wall) // (later_wall - wall)
                return clock
            later_wall, later_clock = wall, clock
        return later_clock
