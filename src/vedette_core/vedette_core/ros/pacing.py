"""Keeps the bag player from running ahead of the nodes, so that a busy computer loses nothing.

Each node tells the player the time up to which it may play. That is a permit.
"""

import time
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Header

from vedette_core.units import SECOND

TOPIC = "bag_player/permit"
LATEST = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# Less than the shortest time that fusion allows an estimate to be late.
LONGEST_LEAD_NS = SECOND // 5
# A node that renews no permit for this long, in real time, is taken to be dead.
_TIMEOUT_NS = 5 * SECOND


class Pacer:
    """A node's side. The player may be `lead_ns` ahead of what the node has dealt with."""

    def __init__(self, publisher: Any, name: str, lead_ns: int) -> None:
        self._publisher, self._name, self._lead = publisher, name, min(lead_ns, LONGEST_LEAD_NS)
        self._permit(0)

    def reached(self, now_ns: int) -> None:
        """Renew the permit once half of the lead is used, or the clock has gone back."""
        if not 0 <= now_ns - self._renewed < self._lead // 2:
            self._permit(now_ns)

    def _permit(self, now_ns: int) -> None:
        self._renewed = now_ns
        permit = Header(frame_id=self._name)
        permit.stamp.sec, permit.stamp.nanosec = divmod(now_ns + self._lead, SECOND)
        self._publisher.publish(permit)


class Permits:
    """The player's side."""

    def __init__(self) -> None:
        self._until: dict[str, int] = {}
        self._held_since: int | None = None

    def note(self, permit: Any, position_ns: int) -> None:
        """Take a node's permit, while the bag is at `position_ns`."""
        until = permit.stamp.sec * SECOND + permit.stamp.nanosec
        if until <= position_ns + LONGEST_LEAD_NS:  # Otherwise it belongs to the pass before.
            self._until[permit.frame_id] = until

    def rewind(self) -> None:
        self._until = dict.fromkeys(self._until, 0)

    def hold(self, position_ns: int) -> bool:
        """Whether some node has yet to permit playing on from here."""
        if min(self._until.values(), default=position_ns + 1) > position_ns:
            self._held_since = None
        elif self._held_since is None:
            self._held_since = time.monotonic_ns()
        return self._held_since is not None

    def give_up(self, position_ns: int) -> list[str]:
        """The nodes that have held the player too long. They count again once they report."""
        if self._held_since is None or time.monotonic_ns() - self._held_since < _TIMEOUT_NS:
            return []
        dead = [name for name, until in self._until.items() if until <= position_ns]
        for name in dead:
            del self._until[name]
        return dead
