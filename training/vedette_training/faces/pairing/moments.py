"""Frames of two cameras that were taken together."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from vedette_core.bags import Bag
from vedette_core.messages.fields import as_numbers
from vedette_core.messages.samples import stamp_ns
from vedette_core.units import SECOND

# How many frames one camera's delivery may lag the other's by.
_WAITING = 60


def share_a_clock(bag: Bag, topics: tuple[str, str]) -> bool:
    """Whether the two topics' header stamps can be compared."""
    delays = []
    for topic in topics:
        _, log_ns, message = next(bag.messages([topic]), (topic, 0, None))
        if not (stamp := stamp_ns(message)):
            return False
        delays.append(log_ns - stamp)
    return abs(delays[0] - delays[1]) < SECOND


def moments(
    bag: Bag, topics: tuple[str, str], *, max_gap_ns: int, every_ns: int
) -> Iterator[tuple[Any, Any]]:
    """Messages of the visible and the target topic, at most one pair in each `every_ns`.

    A frame that repeats the one before is older than its stamp says, and is left out.
    """
    by_stamp = share_a_clock(bag, topics)
    visible: deque[tuple[int, Any]] = deque(maxlen=_WAITING)
    target: deque[tuple[int, Any]] = deque(maxlen=_WAITING)
    previous: dict[str, Any] = {}
    last_ns: int | None = None

    def settle(*, at_end: bool) -> Iterator[tuple[Any, Any]]:
        nonlocal last_ns
        while target and visible and (at_end or visible[-1][0] >= target[0][0]):
            time_ns, message = target.popleft()
            if last_ns is not None and abs(time_ns - last_ns) < every_ns:
                continue
            gaps = [abs(other_ns - time_ns) for other_ns, _ in visible]
            if min(gaps) <= max_gap_ns:
                last_ns, nearest = time_ns, gaps.index(min(gaps))
                yield visible[nearest][1], message
                for _ in range(nearest + 1):
                    visible.popleft()

    for topic, log_ns, message in bag.messages(topics):
        data, before = as_numbers(message.data), previous.get(topic)
        previous[topic] = data
        if before is not None and np.array_equal(before, data):
            continue
        time_ns = (stamp_ns(message) or 0) if by_stamp else log_ns
        (visible if topic == topics[0] else target).append((time_ns, message))
        yield from settle(at_end=False)
    yield from settle(at_end=True)
