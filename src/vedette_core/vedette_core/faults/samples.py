"""One sensor's messages, decoded into arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from vedette_core.arrays import Array, Bools, Floats, Ints
from vedette_core.config.rig import Sensor
from vedette_core.messages.samples import sample_reader, sample_writer

_BEYOND_INTEGERS = 1e12


@dataclass(frozen=True)
class Quantiser:
    """What a message's fields can hold. Each array broadcasts against a row of samples."""

    low: Array
    high: Array
    is_integer: Bools

    @classmethod
    def of(cls, sensor: Sensor, message: Any) -> "Quantiser":
        """Found by writing values into a copy of the message, and reading them back."""
        read, write = sample_reader(sensor), sample_writer(sensor)
        shape = np.shape(read(message))
        low, high, fraction = (
            np.array(read(write(message, np.full(shape, value))), float).reshape(-1, shape[-1])[0]
            for value in (-_BEYOND_INTEGERS, _BEYOND_INTEGERS, 0.25)
        )
        bounded = high < _BEYOND_INTEGERS / 2
        return cls(np.where(bounded, low, -np.inf), np.where(bounded, high, np.inf), fraction == 0)

    def fit(self, values: Floats) -> Floats:
        """`values` (rows, channels), rounded and saturated as the fields would store them."""
        return np.clip(np.where(self.is_integer, np.rint(values), values), self.low, self.high)


@dataclass(frozen=True)
class Samples:
    """`stamps`, `arrivals` (ns) and `counts` have one entry for each message, in order of arrival.

    `values` has `counts` rows for each message: (rows, channels), or a stack of pictures.
    Only a waveform's messages have more than one row. With a `quantiser`, faulty values round and
    saturate as they would in the messages; pictures do so by their own dtype.
    """

    sensor: Sensor
    stamps: Ints
    arrivals: Ints
    values: Array
    counts: Ints
    quantiser: Quantiser | None = None

    @classmethod
    def of(
        cls, sensor: Sensor, stamps: Sequence[int], arrivals: Sequence[int], values: Sequence[Any]
    ) -> "Samples":
        """From what `sample_reader` gave for each message."""
        if sensor.kind == "waveform" and values:
            rows, counts = np.concatenate(values), np.array([len(block) for block in values])
        else:
            rows = np.array(values, np.float64 if sensor.kind == "numbers" else None)
            counts = np.ones(len(values), np.int64)
        return cls(sensor, np.array(stamps, np.int64), np.array(arrivals, np.int64), rows, counts)

    def __len__(self) -> int:
        return len(self.stamps)

    def only(self, chosen: Bools) -> "Samples":
        """The messages for which `chosen`, with one entry for each, is true."""
        if chosen.all():
            return self
        rows = self.values[np.repeat(chosen, self.counts)]
        stamps, arrivals, counts = self.stamps[chosen], self.arrivals[chosen], self.counts[chosen]
        return replace(self, stamps=stamps, arrivals=arrivals, values=rows, counts=counts)

    def messages(self) -> Iterator[tuple[int, int, Any]]:
        """Each message's stamp, arrival and values, as `sample_reader` gives them."""
        values: Any = self.values
        if self.sensor.kind == "waveform" and len(self):
            values = np.split(self.values, np.cumsum(self.counts)[:-1])
        return zip(self.stamps.tolist(), self.arrivals.tolist(), values, strict=True)
