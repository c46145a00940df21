"""A bag's sensors as arrays, a bounded piece at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vedette_core.arrays import Array
from vedette_core.bags import Bag
from vedette_core.config.rig import Sensor
from vedette_core.errors import MessageError, VedetteError
from vedette_core.faults.samples import Quantiser, Samples
from vedette_core.messages.samples import OtherPublisherError, sample_reader, stamp_ns

PIECE_VALUES = 1_000_000
# A donor is read until it has either of these.
_DONOR_SECONDS, _DONOR_BYTES = 300, 64_000_000


class Unreadable(NamedTuple):
    """A message that holds no samples. No fault changes it."""

    arrival_ns: int
    message: Any


class _SampleBuffer:
    def __init__(self, sensor: Sensor) -> None:
        self._sensor = sensor
        self._read = sample_reader(sensor)
        self._kind = sensor.kind
        self._rows: list[tuple[int, int, Any]] = []
        self._form: object = None
        self._quantiser: Quantiser | None = None
        self._size = 0

    def add(self, arrival_ns: int, message: Any) -> list[Samples | Unreadable]:
        try:
            values = self._read(message)
        except OtherPublisherError:
            return []
        except MessageError:
            return [*self.flush(), Unreadable(arrival_ns, message)]
        form: object
        if self._kind == "numbers":
            form = size = len(values)
        else:
            size = values.size
            form = (values.shape, values.dtype) if self._kind == "image" else values.shape[1]
        done = self.flush() if form != self._form or self._size > PIECE_VALUES else []
        if self._quantiser is None and size and self._kind != "image":
            self._quantiser = Quantiser.of(self._sensor, message)
        stamp = stamp_ns(message) if self._sensor.stamp == "header" else None
        self._rows.append((arrival_ns if stamp is None else stamp, arrival_ns, values))
        self._form = form
        self._size += size + 20  # A message's Python objects weigh as much as twenty values.
        return done

    def flush(self) -> list[Samples | Unreadable]:
        rows, self._rows, self._size = self._rows, [], 0
        if not rows:
            return []
        quantiser, self._quantiser = self._quantiser, None
        return [replace(Samples.of(self._sensor, *zip(*rows, strict=True)), quantiser=quantiser)]


def read_samples(
    bag: Bag, sensors: Mapping[str, Sensor]
) -> Iterator[tuple[str, Samples | Unreadable]]:
    """Each sensor's pieces, in order. Most recordings make one piece for each sensor."""
    buffers = {name: _SampleBuffer(sensor) for name, sensor in sensors.items()}
    by_topic: dict[str, list[tuple[str, _SampleBuffer]]] = {}
    for name, sensor in sensors.items():
        by_topic.setdefault(sensor.bag_topic, []).append((name, buffers[name]))
    for topic, arrival_ns, message in bag.messages(by_topic):
        for name, buffer in by_topic[topic]:
            for piece in buffer.add(arrival_ns, message):
                yield name, piece
    for name, buffer in buffers.items():
        for piece in buffer.flush():
            yield name, piece


def read_donor(path: Path, name: str, sensor: Sensor) -> Array:
    """The first rows of a sensor in another bag, for the `wrong` fault to play in a loop."""
    parts: list[Array] = []
    with Bag(path) as bag:
        for _, piece in read_samples(bag, {name: sensor}):
            if isinstance(piece, Unreadable) or not piece.values.size:
                continue
            if not parts or piece.values.shape[1:] == parts[0].shape[1:]:
                parts.append(piece.values)
            seconds = sum(map(len, parts)) / sensor.rate
            if seconds > _DONOR_SECONDS or sum(part.nbytes for part in parts) > _DONOR_BYTES:
                break
    if not parts:
        raise VedetteError(
            f"{path} has no samples on {sensor.bag_topic}; for the fault on {name!r}, "
            "name a bag of the same rig"
        )
    return np.concatenate(parts)
