"""Gathers the sensors' estimates of each window, without ever waiting for a dead one."""

from bisect import bisect_right
from collections import deque
from dataclasses import dataclass

from fusion_node.records import Estimate, Status
from fusion_node.windowing.timing import Timing
from vedette_core.config.rig import Rig
from vedette_core.units import SECOND

# Stamps further than this from arrival times come from another clock.
_TRANSPORT_DELAY = SECOND


@dataclass(slots=True)
class Frame:
    """One window: an estimate for each sensor, in the rig's order. `fresh` follows a time jump."""

    stamp_ns: int
    estimates: list[Estimate]
    fresh: bool

    @property
    def log_time_ns(self) -> int:
        """The window's end on the clock that labels use, which is not always the stamps' clock."""
        offsets = [one.clock_offset_ns for one in self.estimates if one.coverage > 0]
        offset = min(offsets, key=abs, default=0)
        return self.stamp_ns + (offset if abs(offset) > _TRANSPORT_DELAY else 0)


@dataclass(slots=True)
class Counts:
    """Estimates so far. Late ones came after their window closed; rejected ones were unusable."""

    received: int = 0
    late: int = 0
    rejected: int = 0


@dataclass(slots=True)
class _Source:
    """What is known of one generator. `lag` is its last estimate's arrival minus its stamp."""

    pending: deque[Estimate]
    last: Estimate | None = None
    arrival: int = 0
    lag: int = 0
    awaited: bool = True


class Collector:
    """Follows the timeline that most sensors' stamps agree on, wherever the clock stands."""

    def __init__(self, rig: Rig) -> None:
        self.counts = Counts()
        self._timing = timing = Timing(rig.hop_ns)
        self._hop, self._skew, self._jump = timing.hop, timing.skew, timing.jump
        self._silence = 2 * timing.hop + timing.patience
        depth = timing.longest_stall // timing.hop + 1
        self._sources = {name: _Source(deque(maxlen=depth)) for name in rig.sensors}
        self._end: int | None = None
        self._now = self._lag = 0
        self._fresh = True
        self._elected_at: int | None = None

    @property
    def deadline_ns(self) -> int | None:
        """When the open window closes if no more estimates come."""
        return None if self._end is None else self._end + self._lag + self._timing.patience

    def push(self, estimate: Estimate, arrival_ns: int) -> list[Frame]:
        """Take one estimate, and return the frames that it completes."""
        self.counts.received += 1
        source = self._sources.get(estimate.sensor)
        if source is None:
            self.counts.rejected += 1
            return []
        stamp = estimate.stamp_ns
        if source.last is not None and stamp <= source.last.stamp_ns:
            source.pending.clear()
        source.pending.append(estimate)
        source.last, source.arrival, source.lag = estimate, arrival_ns, arrival_ns - stamp
        self._now = arrival_ns
        near = self._end is not None and abs(stamp - self._end) <= self._jump
        if not near or self._elected_at != self._end or not self._in_step(source):
            self._elect(source)
        if not self._in_step(source):
            return []
        self._lag = max(self._lag, source.lag)
        # Until a window has closed on this timeline, starting earlier revises nothing.
        earliest = 0 if self._fresh else -self._jump
        if self._end is None or not earliest <= stamp - self._end <= self._timing.longest_stall:
            self._restart(stamp)
        assert self._end is not None
        source.awaited = True
        self.counts.late += stamp < self._end
        frames = []
        while self._end <= stamp and self._complete(self._end):
            frames.append(self._close(self._end))
        return frames

    def advance(self, now_ns: int) -> list[Frame]:
        """Close the windows whose deadlines have passed."""
        deadline = self.deadline_ns
        if self._end is None or deadline is None:
            self._restart(now_ns)
        elif self._timing.clock_jumped(self._now, now_ns, deadline):
            if abs(now_ns - self._end) < self._jump:
                self._lag = 0  # The stamps jumped first; the clock caught up.
            else:
                self._restart(now_ns - self._lag)
        self._now = now_ns
        frames = []
        while self._end is not None and self._end + self._lag + self._timing.patience <= now_ns:
            frames.append(self._close(self._end))
        return frames

    def _alive(self, source: _Source) -> bool:
        return source.last is not None and abs(self._now - source.arrival) <= self._silence

    def _in_step(self, source: _Source) -> bool:
        return abs(source.lag - self._lag) <= self._skew

    def _elect(self, newest: _Source) -> None:
        """Take the lag that most sensors with data share; a tie goes to the nearest the clock."""
        self._elected_at = self._end
        alive = [source for source in self._sources.values() if self._alive(source)]
        lags = sorted(source.lag for source in alive if source.last and source.last.coverage > 0)
        if not lags:
            # Generators with nothing to read follow their clocks, and move no timeline.
            if self._end is None or not any(map(self._in_step, alive)):
                self._lag = newest.lag
            return
        # Each lag stands for the group from it up to `skew` later.
        ends = [bisect_right(lags, lag + self._skew) for lag in lags]
        first = max(range(len(lags)), key=lambda at: (ends[at] - at, -abs(lags[at])))
        self._lag = lags[ends[first] - 1]

    def _restart(self, stamp: int) -> None:
        self._end = self._timing.window_end(stamp)
        self._fresh = True
        for source in self._sources.values():
            source.awaited = True
            if source.last is not None and abs(source.last.stamp_ns - stamp) > self._jump:
                source.pending.clear()

    def _complete(self, end: int) -> bool:
        return all(
            source.pending
            and 0 <= source.pending[-1].stamp_ns - end <= 2 * self._timing.longest_stall
            for source in self._sources.values()
            if source.awaited
        )

    def _close(self, end: int) -> Frame:
        estimates = [self._take(name, source, end) for name, source in self._sources.items()]
        frame = Frame(end, estimates, self._fresh)
        self._end, self._fresh = end + self._hop, False
        return frame

    def _take(self, name: str, source: _Source, end: int) -> Estimate:
        pending = source.pending
        while pending and pending[0].stamp_ns < end:
            pending.popleft()
        # An estimate that came far too early has wrong stamps, though its turn has now come.
        early = source.lag < self._lag - self._skew and source.arrival >= self._now - self._silence
        has_come = bool(pending) and pending[0].stamp_ns == end
        source.awaited = has_come and not (early and self._outvoted(source))
        if source.awaited:
            return pending.popleft()
        status, reason = self._why_missing(source)
        return Estimate(name, "", end, status, reason)

    def _outvoted(self, source: _Source) -> bool:
        return source.last is not None and source.last.coverage > 0 and not self._in_step(source)

    def _why_missing(self, source: _Source) -> tuple[Status, str]:
        if source.last is None:
            return "never_seen", "its generator has not reported; check that it is running"
        if not self._alive(source):
            return "stale", "its generator has stopped reporting"
        if self._outvoted(source):
            behind = (source.lag - self._lag) / SECOND
            return "invalid", (
                f"its stamps are {abs(behind):.1f} s {'behind' if behind > 0 else 'ahead of'} the "
                "other sensors'; synchronise the clocks, or set `offset` or `stamp: arrival`"
            )
        if source.last.status != "ok":
            return source.last.status, source.last.reason
        return "stale", "its generator's estimate did not come in time"
