"""Which of two fusion nodes on the same topics publishes, and which stands by."""

import time

from vedette_core.units import SECOND

_SILENCE_NS = 3 * SECOND


class LeaderElection:
    """Each node announces when it was activated, once a second. The earliest leads."""

    def __init__(self) -> None:
        self.activated_ns = time.time_ns()
        self._heard: dict[int, int] = {}

    def note(self, activated_ns: int) -> None:
        """Take the time of activation that a node has announced."""
        if activated_ns != self.activated_ns:
            self._heard[activated_ns] = time.monotonic_ns()

    def others(self) -> list[int]:
        """When each of the other living nodes was activated."""
        since = time.monotonic_ns() - _SILENCE_NS
        self._heard = {other: at for other, at in self._heard.items() if at > since}
        return list(self._heard)
