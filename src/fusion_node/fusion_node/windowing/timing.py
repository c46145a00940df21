"""The time limits that generators and fusion agree on, all derived from the hop."""

from vedette_core.messages.gaps import grace_ns
from vedette_core.units import SECOND


class Timing:
    """Nanoseconds throughout."""

    def __init__(self, hop: int) -> None:
        self.hop = hop
        # How long past the usual delay a window waits for a message, and fusion for an estimate.
        self.grace = grace_ns(hop)
        self.patience = 2 * self.grace
        # How far a sensor's stamps may stand from its peers'.
        self.skew = SECOND + self.patience
        # A step in stamps or in the clock that is larger than this starts afresh.
        self.jump = self.skew + 2 * hop
        # Windows missed for up to this long are still published; after it, time has jumped.
        self.longest_stall = 4 * self.jump

    def clock_jumped(self, before: int, now: int, deadline: int) -> bool:
        """Whether a clock that read `before` went back, or far past the open deadline."""
        return now < before - self.jump or now > deadline + self.longest_stall

    def window_end(self, stamp: int) -> int:
        """The first grid point at or after `stamp`."""
        return -(-stamp // self.hop) * self.hop
