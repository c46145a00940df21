"""A sensor's recent samples, held in stamp order and within a fixed bound."""

from bisect import bisect_right
from typing import Any

import numpy as np

from fusion_node.front_ends.front_end import FrontEnd
from fusion_node.front_ends.series import hold_across_gaps
from vedette_core.arrays import Floats
from vedette_core.config.rig import Sensor
from vedette_core.errors import MessageError
from vedette_core.units import SECOND

# A sensor may run this many times faster than declared before samples are dropped.
OVERRATE = 4
# With fewer than this share of its samples, a window's gaps are losses and not jitter.
_SPARSE = 0.85
RETRAIN = "restore the driver's settings, or train again"


class Buffer:
    """One sample for each message."""

    def __init__(self, sensor: Sensor, front_end: FrontEnd, span_ns: int) -> None:
        self.stamps: list[int] = []
        self._items: list[Any] = []
        self._layout = front_end.layout
        self._channels = self._layout.source[0]
        self._period = SECOND / sensor.rate
        self._capacity = OVERRATE * round(span_ns / self._period) + 16

    def clear(self) -> None:
        """Drop every sample."""
        self.stamps.clear()
        self._items.clear()

    def wants(self, stamp: int) -> bool:
        """Whether a message's values would be used, so that the others need no decoding."""
        return True

    def add(self, stamp: int, values: Any) -> int | None:
        """Keep a message's values. Returns its last sample's stamp, or None when full."""
        if len(values) != self._channels:
            raise self._wrong_width(len(values))
        stamps = self.stamps
        if len(stamps) >= self._capacity:
            return None
        if stamps and stamp < stamps[-1]:
            self._insert(stamp, values)
        else:
            stamps.append(stamp)
            self._items.append(values)
        return stamp

    def cut(self, begin: int, end: int) -> tuple[Floats | None, float]:
        """The samples in (begin, end], and the share of the expected ones that they make."""
        first, last = bisect_right(self.stamps, begin), bisect_right(self.stamps, end)
        if first == last:
            return None, 0.0
        samples = np.array(self._items[first:last], np.float32)
        if len(samples) < _SPARSE * self._layout.samples:
            samples = hold_across_gaps(samples, np.diff(self.stamps[first:last]) / self._period)
        return samples, self._coverage(begin, end, first, last)

    def forget(self, before: int) -> None:
        """Drop the samples stamped at or before this time, in nanoseconds."""
        count = bisect_right(self.stamps, before)
        del self.stamps[:count], self._items[:count]

    def _insert(self, stamp: int, item: Any) -> None:
        place = bisect_right(self.stamps, stamp)
        self.stamps.insert(place, stamp)
        self._items.insert(place, item)

    def _coverage(self, begin: int, end: int, first: int, last: int) -> float:
        # The span keeps a sensor that is faster than declared from hiding a silence.
        span = self.stamps[last - 1] - self.stamps[first] + 2 * self._period
        return min(1.0, (last - first) / self._layout.samples, span / (end - begin))

    def _wrong_width(self, found: int) -> MessageError:
        return MessageError(
            f"a sample has {found} values, and the model expects {self._channels}; {RETRAIN}"
        )


class BlockBuffer(Buffer):
    """Many samples for each message, stamped at the first."""

    _held = 0

    def clear(self) -> None:
        """Drop every block."""
        super().clear()
        self._held = 0

    def add(self, stamp: int, values: Any) -> int | None:
        """Keep a block (samples, channels). Returns its last sample's stamp, or None when full."""
        if values.shape[1] != self._channels:
            raise self._wrong_width(values.shape[1])
        if self._held >= self._capacity:
            return None
        if len(values):
            self._held += len(values)
            self._insert(stamp, values)
        return self._last_stamp(stamp, values)

    def cut(self, begin: int, end: int) -> tuple[Floats | None, float]:
        """The samples in (begin, end], cut from their blocks, and their coverage."""
        first = max(0, bisect_right(self.stamps, begin) - 1)
        last = bisect_right(self.stamps, end)
        if first == last:
            return None, 0.0
        blocks = self._items[first:last]
        blocks[-1] = blocks[-1][: self._count_until(self.stamps[last - 1], end)]
        blocks[0] = blocks[0][self._count_until(self.stamps[first], begin) :]
        samples = np.concatenate(blocks, dtype=np.float32)
        return (samples if len(samples) else None), min(1.0, len(samples) / self._layout.samples)

    def forget(self, before: int) -> None:
        """Drop the blocks that end at or before this time, in nanoseconds."""
        while self.stamps and self._last_stamp(self.stamps[0], self._items[0]) <= before:
            self._held -= len(self._items[0])
            del self.stamps[0], self._items[0]

    def _last_stamp(self, stamp: int, block: Floats) -> int:
        return stamp + round((len(block) - 1) * self._period)

    def _count_until(self, stamp: int, time: int) -> int:
        return max(0, int((time - stamp) // self._period) + 1)
