"""/diagnostics (REP 107)."""

import socket
import time
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from vedette_core.units import SECOND

Level = Literal["OK", "WARN", "ERROR", "STALE"]


@dataclass
class Status:
    """`part` is a sensor or a camera, or empty for the node itself."""

    level: Level
    message: str
    values: dict[str, object] = field(default_factory=dict)
    part: str = ""


def seconds_between(earlier_ns: int | None, later_ns: int | None) -> float | str:
    """An age or a latency, never negative. It is empty if a time is unknown or the clock jumped.

    A window may close a little before its end, which is no delay at all.
    """
    if earlier_ns is None or later_ns is None or later_ns < earlier_ns - SECOND:
        return ""
    return max(later_ns - earlier_ns, 0) / SECOND


class RateMeter:
    """Events a second, from a running count that is read about once a second."""

    def __init__(self, span: float = 1.0) -> None:
        self._span_ns = int(0.9 * span * SECOND)
        self._since: tuple[int, int] | None = None
        self._rate = 0.0

    def read(self, count: int, now_ns: int | None) -> float:
        """The last rate stands while the clock does."""
        if now_ns is None:
            return self._rate
        if self._since is None or now_ns < self._since[1] or count < self._since[0]:
            self._since = count, now_ns
        elif now_ns - self._since[1] >= self._span_ns:
            self._rate = (count - self._since[0]) * SECOND / (now_ns - self._since[1])
            self._since = count, now_ns
        return self._rate


@lru_cache(maxsize=1024)
def _pair(key: str, value: str) -> KeyValue:
    """Most pairs are the same every second, and rclpy is slow to make a message."""
    return KeyValue(key=key, value=value)


class Reporter:
    """Publishes a node's statuses under its name, while anyone subscribes."""

    def __init__(self, node: Node) -> None:
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._name = node.get_fully_qualified_name()
        self._host = socket.gethostname()

    def publish(self, statuses: list[Status], now_ns: int | None) -> None:
        if not self._publisher.get_subscription_count():
            return
        message = DiagnosticArray(status=[self._describe(status) for status in statuses])
        stamp = message.header.stamp
        stamp.sec, stamp.nanosec = divmod(time.time_ns() if now_ns is None else now_ns, SECOND)
        self._publisher.publish(message)

    def _describe(self, status: Status) -> DiagnosticStatus:
        return DiagnosticStatus(
            level=getattr(DiagnosticStatus, status.level),
            name=f"{self._name}: {status.part}" if status.part else self._name,
            message=status.message,
            hardware_id=self._host,
            values=[
                _pair(key, f"{value:.3f}" if isinstance(value, float) else str(value))
                for key, value in status.values.items()
            ],
        )
