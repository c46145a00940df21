"""Tells when a topic that should have one publisher has several."""

import time
from collections import deque
from collections.abc import Mapping
from typing import Any

from vedette_core.messages.loss import publisher_of

# DDS lists a killed process's publishers until its lease runs out, which takes up to 20 s.
_LEASE_S = 30.0
_SPAN_S = 5.0


class PublisherConflict:
    """Publishers in conflict interleave, whereas one that was restarted follows the dead one.

    Where messages say nothing of their sender, publishers conflict once they have been listed
    together for `lease_s`, unless the topic `may_be_shared`.
    """

    def __init__(self) -> None:
        self._span_s, self.lease_s = _SPAN_S, _LEASE_S
        self.may_be_shared = False
        self._listed_since: float | None = None
        self._senders: deque[bytes] = deque(maxlen=16)
        self._number = -1
        self._switches: deque[float] = deque(maxlen=2)
        self._anonymous = False

    @property
    def is_possible(self) -> bool:
        """Until it is, messages need not be noted."""
        return self._listed_since is not None

    @property
    def is_confirmed(self) -> bool:
        if self._listed_since is None:
            return False
        now = time.monotonic()
        if self._anonymous:
            return not self.may_be_shared and now - self._listed_since >= self.lease_s
        return len(self._switches) == 2 and now - self._switches[0] < self._span_s

    def allow_for(self, period_s: float) -> None:
        """On a slow topic, switches between senders are far apart."""
        self._span_s = max(_SPAN_S, 3 * period_s)

    def note_listed(self, publishers: int) -> None:
        """Take the number of publishers that discovery lists now."""
        if publishers < 2:
            self._listed_since = None
        elif self._listed_since is None:
            self._listed_since = time.monotonic()

    def note(self, info: Mapping[str, Any]) -> None:
        """Takes the message info of each message that was meant for this subscriber."""
        number = info.get("publication_sequence_number")
        if (sender := publisher_of(info)) is not None:
            if not self._senders or sender != self._senders[-1]:
                if sender in self._senders:
                    self._switches.append(time.monotonic())
                self._senders.append(sender)
        elif number is not None:
            if number <= self._number:
                self._switches.append(time.monotonic())
            self._number = number
        else:
            self._anonymous = True
