"""One sensor's messages, decoded into arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from vedette_core.arrays import Array, Bools, Ints
from vedette_core.rig import Sensor


@dataclass(frozen=True)
class Samples:
    """`stamps`, `arrivals` (ns) and `counts` have one entry for each message, in order of arrival.

    `values` has `counts` rows for each message: (rows, channels), or (rows, height, width).
    Only a waveform's messages have more than one row.
    """

    sensor: Sensor
    stamps: Ints
    arrivals: Ints
    values: Array
    counts: Ints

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
        if chosen.all():
            return self
        rows = self.values[np.repeat(chosen, self.counts)]
        return Samples(
            self.sensor, self.stamps[chosen], self.arrivals[chosen], rows, self.counts[chosen]
        )

    def messages(self) -> Iterator[tuple[int, int, Any]]:
        """Each message's stamp, arrival and values, as `sample_reader` gives them."""
        values: Any = self.values
        if self.sensor.kind == "waveform" and len(self):
            values = np.split(self.values, np.cumsum(self.counts)[:-1])
        return zip(self.stamps.tolist(), self.arrivals.tolist(), values, strict=True)
