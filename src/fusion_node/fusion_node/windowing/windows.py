"""Cuts one sensor's messages into windows on the grid of stamp time.

Window k is (k*hop - window, k*hop]. The live nodes, replay, evaluation and training all cut
with this class. It reads no clock: the caller says when each message arrived.
"""

from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from fusion_node.front_ends.front_end import FrontEnd
from fusion_node.records import Estimate, Status
from fusion_node.windowing.buffers import OVERRATE, BlockBuffer, Buffer, SignalBuffer
from fusion_node.windowing.frames import ImageBuffer
from fusion_node.windowing.timing import Timing
from vedette_core.arrays import Floats
from vedette_core.config.rig import Rig
from vedette_core.errors import MessageError
from vedette_core.messages.samples import (
    OtherPublisherError,
    check_publisher,
    sample_reader,
    stamp_ns,
)
from vedette_core.messages.signals import is_literal
from vedette_core.messages.validity import DisownedError
from vedette_core.units import SECOND, to_ns

_USE_ARRIVAL = "mend the driver, or set `stamp: arrival` for this sensor"
# It takes this many stamps in a row, far from the last ones, to believe that time has jumped.
_JUMP_CONFIRMATIONS = 3
_FRAME_IDS_REMEMBERED = 64
_BUFFERS = {"numbers": Buffer, "waveform": BlockBuffer, "image": ImageBuffer}


@dataclass(slots=True)
class Window(Estimate):
    """An encoder's input, which a collector can gather too. If ok, `values` fits the layout."""

    values: Floats | None = None


@dataclass(slots=True)
class Counts:
    """Messages so far. Late ones missed a window; dropped and invalid ones were not used."""

    received: int = 0
    late: int = 0
    dropped: int = 0
    invalid: int = 0


class Windower:
    """A stage: the named sensor's messages in, a window out at every hop, with no data too."""

    def __init__(self, rig: Rig, name: str, front_end: FrontEnd) -> None:
        sensor = rig.sensors[name]
        self.counts = Counts()
        self._name, self._sensor, self._front_end = name, sensor, front_end
        self._timing = Timing(rig.hop_ns)
        self._hop, self._jump = rig.hop_ns, self._timing.jump
        self._length = rig.window_ns(name)
        self._offset = to_ns(sensor.offset)
        self._read = sample_reader(sensor)
        self._is_camera = sensor.kind == "image"
        self._uses_header = sensor.stamp == "header"
        period = to_ns(1 / sensor.rate)
        # A sample this near the end is the window's last, so there is no need to await the next.
        self._lead = min(period, self._timing.grace)
        slow = 2 * period > self._length
        self._max_age = to_ns(sensor.max_age) if sensor.max_age else slow * 5 * period // 2
        self._confirmations = 1 if period > self._hop else _JUMP_CONFIRMATIONS
        self._memory = max(self._length, self._max_age)
        has_signals = sensor.reading and not is_literal(sensor.reading)
        buffer = SignalBuffer if has_signals else _BUFFERS[sensor.kind]
        self._buffer = buffer(sensor, front_end, self._memory + self._hop)
        self._end: int | None = None
        self._now = self._lag = self._last_lag = self.newest_ns = 0
        self._seen = False
        self._outliers: list[tuple[int, int, Any]] = []
        self._fault: tuple[int, str] | None = None
        # The last message that said it was invalid. It is a fault only if too few others came.
        self._disowned: tuple[int, str] | None = None
        self._frame_ids: deque[str] = deque(maxlen=_FRAME_IDS_REMEMBERED)
        # Why a sensor whose messages do come may still look silent.
        self._skipped = ""
        self._outlier_at: int | None = None

    @property
    def deadline_ns(self) -> int | None:
        """When the open window closes if no more messages come."""
        if self._end is None:
            return None
        # A sensor that has fallen silent holds nobody up.
        silent = not self._seen or self.newest_ns + self._lead <= self._end - self._memory
        return self._end + self._lag + (0 if silent else self._timing.grace)

    def push(self, message: Any, arrival_ns: int) -> list[Window]:
        """Take one message, and return the windows that it closes."""
        stamp = None
        try:
            if self._sensor.frame_id is not None:
                check_publisher(self._sensor, message)
            stamp = stamp_ns(message) if self._uses_header else None
            if stamp is None:
                stamp = arrival_ns
            skippable = self._is_camera and not self._outliers
            unused = skippable and not self._buffer.wants(stamp + self._offset)
            values = None if unused else self._read(message)
            frame_id = getattr(getattr(message, "header", None), "frame_id", "")
            if not self._frame_ids or frame_id != self._frame_ids[-1]:
                self._check_one_source(frame_id)
        except OtherPublisherError as error:
            self._skipped = f" for this sensor; one was skipped: {error}"
            return []
        except MessageError as error:
            self.counts.received += 1
            stamp = stamp + self._offset if stamp else None
            if isinstance(error, DisownedError):
                self._disowned = self._count_invalid(arrival_ns, stamp), str(error)
            else:
                self.reject(str(error), arrival_ns, stamp)
            return []
        return self.push_sample(stamp, arrival_ns, values)

    def push_sample(self, stamp: int, arrival_ns: int, values: Any) -> list[Window]:
        """As `push`, for a message's stamp and decoded values."""
        self.counts.received += 1
        if stamp == 0 and arrival_ns > self._jump:
            self.reject(f"header stamps are zero; {_USE_ARRIVAL}", arrival_ns)
            return []
        stamp += self._offset
        end = self._end
        if end is not None and -self._jump < stamp - end < self._jump:
            self._seen = True
            if self._outliers:
                self._drop_outliers()
            return self._accept(stamp, arrival_ns, values, end)
        return self._push_outlier(stamp, arrival_ns, values)

    def advance(self, now_ns: int) -> list[Window]:
        """Close the windows whose deadlines have passed."""
        deadline = self.deadline_ns
        if self._end is None or deadline is None:
            self._restart(now_ns)
        elif self._timing.clock_jumped(self._now, now_ns, deadline):
            if abs(now_ns - self._end) < self._jump:
                self._lag = self._last_lag = 0  # The stamps jumped first; the clock caught up.
            else:
                self._restart(now_ns - self._lag)
        self._now = now_ns
        closed = []
        while (deadline := self.deadline_ns) is not None and deadline <= now_ns:
            closed.append(self._close())
        return closed

    def _check_one_source(self, frame_id: str) -> None:
        """A frame_id may be renamed. One that comes back means two sensors share the topic."""
        seen = self._frame_ids
        seen.append(frame_id)
        if seen.count(frame_id) > 1:
            first, second = sorted((frame_id, seen[-2]))
            raise MessageError(
                f"its messages alternate between the frame_ids {first!r} and {second!r}; "
                "choose one with `frame_id` in the rig"
            )

    def _accept(self, stamp: int, arrival_ns: int, values: Any, end: int) -> list[Window]:
        try:
            last = self._buffer.add(stamp, values)
        except MessageError as error:
            self.reject(str(error), arrival_ns, stamp)
            return []
        if last is None:
            self.counts.dropped += 1
            self._fault = (max(stamp, end), self._why_full(stamp))
            last = stamp
        self._now = arrival_ns
        self.counts.late += last <= end - self._hop - self._lead
        if last <= self.newest_ns:
            return []
        self.newest_ns = last
        self._last_lag = lag = arrival_ns - stamp
        if lag > self._lag or lag < self._lag - self._jump:
            self._lag = lag
        closed = []
        while self._end is not None and last + self._lead > self._end:
            closed.append(self._close())
        return closed

    def _why_full(self, stamp: int) -> str:
        stamps = self._buffer.stamps
        if self._uses_header and stamps[len(stamps) // 2] == stamp:
            return f"header stamps do not advance; {_USE_ARRIVAL}"
        return (
            f"it sends over {OVERRATE} times its `rate` of {self._sensor.rate:g} Hz, so messages "
            "are dropped; correct the rig, or look for a second publisher"
        )

    def _push_outlier(self, stamp: int, arrival_ns: int, values: Any) -> list[Window]:
        """A stamp far from the open window: the first, a glitch, or a jump in time."""
        if self._outliers and stamp == self._outliers[-1][0]:
            self.reject(f"header stamps do not advance; {_USE_ARRIVAL}", arrival_ns)
            return []
        if self._outliers and not 0 < stamp - self._outliers[-1][0] < self._memory + self._jump:
            self._drop_outliers()
        self._outliers.append((stamp, arrival_ns, values))
        if self._seen and len(self._outliers) < self._confirmations:
            return []
        outliers, self._outliers = self._outliers, []
        self._restart(outliers[0][0])
        self._seen = True
        self._lag = outliers[0][1] - outliers[0][0]
        return [window for one in outliers for window in self._accept(*one, self._end or 0)]

    def _drop_outliers(self) -> None:
        self.counts.dropped += len(self._outliers)
        self._outliers.clear()
        self._outlier_at = self._end

    def _restart(self, stamp: int) -> None:
        self._end = self._timing.window_end(stamp)
        self.newest_ns = stamp - self._memory - self._jump
        self._fault = self._disowned = self._outlier_at = None
        self._buffer.clear()

    def reject(self, reason: str, arrival_ns: int, stamp: int | None = None) -> None:
        """Count a message as invalid, and give `reason` for the windows that hold it."""
        self._fault = self._count_invalid(arrival_ns, stamp), reason

    def _count_invalid(self, arrival_ns: int, stamp: int | None) -> int:
        """Returns the message's stamp, or one from its arrival if that cannot be trusted."""
        self.counts.invalid += 1
        if self._end is None:
            self._restart(arrival_ns)
            self._now = arrival_ns
        if stamp is None or abs(arrival_ns - self._lag - stamp) > self._jump:
            stamp = arrival_ns - self._lag
        return stamp

    def _close(self) -> Window:
        assert self._end is not None
        window = self._cut(self._end)
        self._end += self._hop
        self._buffer.forget(self._end - self._memory)
        self._lag -= (self._lag - self._last_lag) // 4
        return window

    def _samples(self, end: int) -> tuple[Floats | None, float]:
        """A window's samples, or older ones that may stand in. Raises MessageError for a fault."""
        samples, coverage = self._buffer.cut(end - self._length, end)
        if coverage >= self._sensor.min_coverage:
            return samples, coverage
        if self._disowned and self._disowned[0] > end - self._memory:
            is_superseded = self._max_age and self.newest_ns > self._disowned[0]
            if not is_superseded:
                raise MessageError(self._disowned[1])
        if self._max_age and (held := self._buffer.cut(end - self._max_age, end)[0]) is not None:
            return held[-self._front_end.layout.samples :], 1.0
        return samples, coverage

    def _cut(self, end: int) -> Window:
        def without_values(status: Status, reason: str) -> Window:
            return Window(self._name, "", end, status, reason, coverage, self._last_lag)

        with np.errstate(all="ignore"):  # Values beyond float32 become infinite, and are caught.
            try:
                samples, coverage = self._samples(end)
            except MessageError as error:
                return Window(self._name, "", end, "invalid", str(error), 0.0, self._last_lag)
            if self._fault and self._fault[0] > end - self._length:
                return without_values("invalid", self._fault[1])
            if not self._seen:
                reason = f"no message on {self._sensor.topic} yet{self._skipped}"
                return without_values("never_seen", reason)
            is_short = samples is None or coverage < self._sensor.min_coverage
            if is_short and self._outlier_at is not None and self._outlier_at > end - self._length:
                return without_values("invalid", f"header stamps jump about; {_USE_ARRIVAL}")
            if samples is None:
                silence = max(end - self.newest_ns, 0) / SECOND
                return without_values("stale", f"no message for {silence:.0f} s")
            if coverage < self._sensor.min_coverage:
                return without_values("stale", f"only {coverage:.0%} of the window arrived")
            if not self._is_camera and not np.isfinite(samples).all():
                return without_values("invalid", "a sample is NaN or infinite; check the driver")
            values = self._front_end.window(samples)
        return Window(self._name, "", end, "ok", "", coverage, self._last_lag, values=values)
