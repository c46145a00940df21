"""Rows of a table as CDR messages.

Every message of a topic has the same layout, so one is encoded and its numbers are overwritten.
"""

from typing import Any

import numpy as np

from vedette_core.arrays import Array, Floats, Ints
from vedette_core.bags import message_type, new_header
from vedette_core.config.rig import Sensor
from vedette_core.errors import MessageError
from vedette_core.messages.fields import (
    Path,
    as_numbers,
    assign,
    field_names,
    follow,
    parse_field,
    usual_fields,
)
from vedette_core.messages.samples import field_paths
from vedette_core.units import SECOND

_BLOCK_S = 0.1
_STAMP: tuple[Path, ...] = (("header", "stamp", "sec"), ("header", "stamp", "nanosec"))


class Encoder:
    """Raises MessageError if the columns do not fit the sensor's fields."""

    def __init__(self, sensor: Sensor, columns: int, shape: tuple[int, int] | None) -> None:
        self._sensor = sensor
        self._type = message_type(sensor.type)
        if sensor.kind == "waveform":
            return
        header = {"header": new_header(0, sensor.frame_id)} if sensor.frame_id else {}
        if shape:
            pixels = np.zeros(4 * columns, np.uint8)
            size = {"height": shape[0], "width": shape[1], "step": 4 * shape[1]}
            self._message = self._type.new(**header, **size, encoding="32FC1", data=pixels)
            self._slots = [(self._offset(("data",)), np.dtype("<f4"), columns)]
        else:
            self._message = self._type.new(**header)
            _make_room(self._message, sensor, columns)
            self._slots = [self._slot(path) for path in self._contiguous_paths()]
            if (channels := sum(count for _, _, count in self._slots)) != columns:
                raise MessageError(f"{columns} columns cannot fill the rig's {channels} fields")
        has_header = "header" in field_names(self._message)
        self._stamp_slots = [self._slot(path) for path in _STAMP if has_header]

    def encode(self, stamps_ns: Ints, values: Floats) -> tuple[Ints, list[bytes]]:
        """The last row that each message holds, and the messages. `values` is (n, C)."""
        if self._sensor.kind == "waveform":
            return self._encode_blocks(stamps_ns, values)
        template = np.frombuffer(self._type.encode(self._message), np.uint8)
        messages = np.tile(template, (len(values), 1))
        _fill(messages, self._stamp_slots, np.column_stack(np.divmod(stamps_ns, SECOND)))
        _fill(messages, self._slots, values)
        return np.arange(len(values)), messages.view(f"V{template.size}").ravel().tolist()

    def _encode_blocks(self, stamps_ns: Ints, values: Floats) -> tuple[Ints, list[bytes]]:
        rate = self._sensor.rate
        length = max(1, round(rate * _BLOCK_S))
        gaps = np.flatnonzero(np.diff(stamps_ns) > 1.5 * SECOND / rate) + 1
        starts = np.union1d(np.arange(0, len(values), length), gaps)
        ends = np.append(starts[1:], len(values))
        blocks = (
            self._type.new(
                header=new_header(stamps_ns[start], self._sensor.frame_id or ""),
                rate=rate,
                channels=values.shape[1],
                data=values[start:end],
            )
            for start, end in zip(starts, ends, strict=True)
        )
        return ends - 1, [self._type.encode(block) for block in blocks]

    def _contiguous_paths(self) -> list[Path]:
        paths: list[Path] = []
        for *above, last in field_paths(self._sensor, self._message):
            if isinstance(last, slice):
                indices = range(len(follow(self._message, tuple(above))))[last]
                paths += [(*above, index) for index in indices]
            else:
                paths.append((*above, last))
        return paths

    def _slot(self, path: Path) -> tuple[int, np.dtype[Any], int]:
        count = as_numbers(follow(self._message, path)).size
        return self._offset(path), self._type.number_type(path), count

    def _offset(self, path: Path) -> int:
        """Where a field starts, found by setting it to 1 and seeing which byte changes first."""
        count = as_numbers(follow(self._message, path)).size
        encoded = []
        for value in (1, 0):
            assign(self._message, path, np.full(count, value))
            encoded.append(np.frombuffer(self._type.encode(self._message), np.uint8))
        one = np.ones(1, self._type.number_type(path)).view(np.uint8)
        return int(np.argmax(encoded[0] != encoded[1]) - np.argmax(one != 0))


def _fill(messages: Array, slots: list[tuple[int, np.dtype[Any], int]], values: Array) -> None:
    column = 0
    for offset, dtype, count in slots:
        part = values[:, column : column + count]
        with np.errstate(all="ignore"):
            stored = part.astype(dtype, order="C")
        if dtype.kind != "f" and (lost := part[stored != part]).size:
            raise MessageError(f"{lost[0]:g} does not fit a field of type {dtype.name}")
        messages[:, offset : offset + count * dtype.itemsize] = stored.view(np.uint8)
        column += count


def _make_room(message: Any, sensor: Sensor, columns: int) -> None:
    """Lengthen the empty arrays that the fields name. Whole arrays share the spare columns."""
    default = ("data",) if "data" in field_names(message) else usual_fields(sensor.type, message)
    whole, spare = [], columns
    joints: list[Any] = []
    for field in sensor.fields or default:
        owner, (name, *rest) = message, parse_field(field)
        while rest and field_names(getattr(owner, str(name), None)):
            owner, (name, *rest) = getattr(owner, str(name)), rest
        array, step = getattr(owner, str(name), None), next(iter(rest), None)
        if not isinstance(array, np.ndarray):
            spare -= len(field_paths(sensor.model_copy(update={"fields": (field,)}), message))
        elif step is None:
            spare -= array.size
            whole += [(owner, name)] * (not array.size)
        elif isinstance(step, str):
            spare -= 1
            if hasattr(owner, "name"):
                owner.name = list(dict.fromkeys([*owner.name, step]))
                joints.append((owner, name))
        else:
            length = (step.stop or columns) if isinstance(step, slice) else step + 1
            spare -= len(range(length)[step]) if isinstance(step, slice) else 1
            _resize(owner, name, max(array.size, min(length, 1 << 16)))
    for owner, name in joints:
        _resize(owner, name, len(owner.name))
    for owner, name in whole:
        _resize(owner, name, max(1, spare // len(whole)))


def _resize(owner: Any, name: Any, length: int) -> None:
    setattr(owner, name, np.zeros(length, getattr(owner, name).dtype))
