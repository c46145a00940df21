"""Counts a topic's lost messages from the gaps in each publisher's sequence numbers."""

from collections.abc import Callable, Mapping
from typing import Any

_PUBLISHERS_REMEMBERED = 1000


def publisher_of(info: Mapping[str, Any]) -> bytes | None:
    """The sender's id in a message's info, or None where this ROS 2 does not give it."""
    gid = info.get("publisher_gid")
    return bytes(gid["data"]) if gid else None


class LossCounter:
    """`count` is the whole loss while `why_unknown` is empty, and otherwise only a lower bound."""

    def __init__(self, count_publishers: Callable[[], int]) -> None:
        self._count_publishers = count_publishers
        self._latest: dict[bytes | None, int] = {}
        self._gaps = self._unreadable = 0
        self.why_unknown = ""

    @property
    def count(self) -> int:
        """An unreadable message leaves a gap too, once a readable one follows it."""
        return max(self._gaps, self._unreadable)

    def note_unreadable(self) -> None:
        """Count a message that came but could not be taken."""
        self._unreadable += 1

    def note(self, info: Mapping[str, Any]) -> None:
        """Takes the message info of each message that came, in order."""
        if self.why_unknown:
            return
        number = info.get("publication_sequence_number")
        if number is None:
            self.why_unknown = "this ROS 2 or its middleware does not number messages"
            return
        publisher = publisher_of(info)
        skipped = number - self._latest.pop(publisher, number - 1) - 1
        self._latest[publisher] = number
        if len(self._latest) > _PUBLISHERS_REMEMBERED:
            del self._latest[next(iter(self._latest))]
        if skipped and publisher is None and (skipped < 0 or self._count_publishers() > 1):
            self.why_unknown = "it has had several publishers, which this ROS 2 cannot tell apart"
            self._gaps = 0  # Any of them may have been a change of publisher.
        elif skipped > 0:
            self._gaps += skipped

    def figure(self, others: int = 0) -> int | str:
        """For display: the count plus `others` that were dropped later, and never a false zero."""
        known = self.count + others
        if not self.why_unknown:
            return known
        return f"at least {known}" if known else "unknown"
