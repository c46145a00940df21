"""The time limits that generators and fusion agree on, all derived from the hop."""

from dataclasses import dataclass
from functools import cached_property

from vedette_core.messages.gaps import grace_ns
from vedette_core.units import SECOND


@dataclass(frozen=True)
class Timing:
    """Nanoseconds throughout."""

    hop: int

    @cached_property
    def grace(self) -> int:
        return grace_ns(self.hop)

    @cached_property
    def patience(self) -> int:
        """How long past the usual delay fusion waits for an estimate."""
        return 2 * self.grace

    @cached_property
    def skew(self) -> int:
        """How far a sensor's stamps may stand from its peers'."""
        return SECOND + self.patience

    @cached_property
    def jump(self) -> int:
        """A step in stamps or in the clock that is larger than this starts afresh."""
        return self.skew + 2 * self.hop

    @cached_property
    def longest_stall(self) -> int:
        """Windows missed for up to this long are still published; after it, time has jumped."""
        return 4 * self.jump

    def clock_jumped(self, before: int, now: int, deadline: int) -> bool:
        return now < before - self.jump or now > deadline + self.longest_stall

    def window_end(self, stamp: int) -> int:
        """The first grid point at or after `stamp`."""
        return -(-stamp // self.hop) * self.hop
