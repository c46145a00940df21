"""A sensor's recent samples, held in stamp order and within a fixed bound."""

from bisect import bisect_right
from itertools import chain
from typing import Any

import numpy as np

from fusion_node.front_ends.front_end import FrontEnd
from fusion_node.front_ends.series import (
    LONGEST_HOLD,
    PITCH_TOLERANCE,
    hold_across_gaps,
    place_blocks,
    place_samples,
)
from vedette_core.arrays import Floats
from vedette_core.config.rig import Sensor
from vedette_core.errors import MessageError
from vedette_core.messages.signals import needs_earlier_sample, to_signals
from vedette_core.units import SECOND

# A sensor may run this many times faster than declared before samples are dropped.
OVERRATE = 4
# With fewer than this share of its samples, a window's gaps are losses and not jitter.
_SPARSE = 0.85
# A waveform this far from its count of samples has lost some, or runs at another rate.
_OFF_RATE = 0.02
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
        self._goes_by_stamps = sensor.reading is not None and sensor.stamp == "header"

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
        if (samples := self._samples(first, last)) is None:
            return None, 0.0
        count, expected = len(samples), (end - begin) / self._period
        is_sparse = count < _SPARSE * self._layout.samples
        is_off = self._goes_by_stamps and abs(count - expected) > PITCH_TOLERANCE * expected + 1
        if is_sparse or is_off:
            periods = np.diff(self.stamps[first:last]) / self._period
            if is_off and (placed := place_samples(samples, periods)) is not None:
                samples = placed
            elif is_sparse:
                samples = hold_across_gaps(samples, periods)
        return samples, self._coverage(begin, end, first, last)

    def forget(self, before: int) -> None:
        """Drop the samples stamped at or before this time, in nanoseconds."""
        count = bisect_right(self.stamps, before)
        del self.stamps[:count], self._items[:count]

    def _samples(self, first: int, last: int) -> Floats | None:
        items = self._items[first:last]
        if type(items[0]) is tuple:  # Twice as fast as an array from nested tuples.
            flat = np.fromiter(chain.from_iterable(items), np.float32, len(items) * self._channels)
            return flat.reshape(len(items), self._channels)
        return np.array(items, np.float32)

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


class SignalBuffer(Buffer):
    """For numbers that are signals only once they are set beside those before them."""

    def __init__(self, sensor: Sensor, front_end: FrontEnd, span_ns: int) -> None:
        super().__init__(sensor, front_end, span_ns)
        assert sensor.reading
        self._reading = sensor.reading
        self._looks_back = needs_earlier_sample(sensor.reading)

    def forget(self, before: int) -> None:
        """Drop the samples stamped at or before this time, but for one that a change needs."""
        count = max(bisect_right(self.stamps, before) - self._looks_back, 0)
        del self.stamps[:count], self._items[:count]

    def _samples(self, first: int, last: int) -> Floats | None:
        stamps, start = self.stamps, first
        # After a longer silence, the sensor may have started counting afresh.
        if self._looks_back and first:
            start -= stamps[first] - stamps[first - 1] <= LONGEST_HOLD * self._period
        if last - start <= self._looks_back:
            return None
        seconds = (np.array(stamps[start:last]) - stamps[start]) / SECOND
        rows = np.array(self._items[start:last], np.float64)
        signals = to_signals(self._reading, rows, seconds, self._period / SECOND)
        return signals[first - start :].astype(np.float32)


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
        share = len(samples) / self._layout.samples
        if self._goes_by_stamps and len(samples) and abs(share - 1) > _OFF_RATE:
            lengths = np.array([len(block) for block in self._items[first : last - 1]])
            periods = np.diff(self.stamps[first:last]) / self._period
            samples = place_blocks(blocks, lengths, periods).astype(np.float32, copy=False)
        return (samples if len(samples) else None), min(1.0, share)

    def forget(self, before: int) -> None:
        """Drop the blocks that end at or before this time, in nanoseconds."""
        while self.stamps and self._last_stamp(self.stamps[0], self._items[0]) <= before:
            self._held -= len(self._items[0])
            del self.stamps[0], self._items[0]

    def _last_stamp(self, stamp: int, block: Floats) -> int:
        return stamp + round((len(block) - 1) * self._period)

    def _count_until(self, stamp: int, time: int) -> int:
        return max(0, int((time - stamp) // self._period) + 1)
