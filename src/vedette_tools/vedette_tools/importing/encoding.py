"""Rows of a table as CDR messages."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from vedette_core.arrays import Array, Floats, Ints
from vedette_core.bags import message_type, new_header
from vedette_core.config.field_paths import Path, parse_field
from vedette_core.config.rig import Sensor
from vedette_core.errors import MessageError
from vedette_core.messages.cdr import CODES
from vedette_core.messages.fields import field_names, follow, position, usual_fields
from vedette_core.messages.samples import field_paths
from vedette_core.units import SECOND

_BLOCK_S = 0.1


class _Slot(NamedTuple):
    """Stores one row's number, or its array of `shape`, in the reused message."""

    store: Callable[[Any], None]
    dtype: np.dtype[Any]
    shape: tuple[int, ...]


class Encoder:
    """Serialises a sensor's rows. Raises MessageError if the columns do not fit its fields."""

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
            self._slots = [_array_slot(self._message.data.view("<f4"), slice(None))]
        else:
            self._message = self._type.new(**header)
            _make_room(self._message, sensor, columns)
            self._slots = [self._slot(path) for path in field_paths(sensor, self._message)]
        self._widths = [int(np.prod(slot.shape)) for slot in self._slots]
        if (channels := sum(self._widths)) != columns:
            raise MessageError(f"{columns} columns cannot fill the rig's {channels} fields")

    def encode(self, stamps_ns: Ints, values: Floats) -> tuple[Ints, list[bytes]]:
        """The last row that each message holds, and the messages. `values` is (n, C)."""
        if self._sensor.kind == "waveform":
            return self._encode_blocks(stamps_ns, values)
        parts = np.split(values, np.cumsum(self._widths)[:-1], axis=1)
        stores = [slot.store for slot in self._slots]
        columns = list(map(_cast, parts, self._slots))
        if "header" in field_names(self._message):
            stamp = self._message.header.stamp
            stores += [partial(setattr, stamp, name) for name in ("sec", "nanosec")]
            columns += np.divmod(stamps_ns, SECOND)
        messages = []
        for row in zip(*columns, strict=True):
            for store, value in zip(stores, row, strict=True):
                store(value)
            messages.append(self._type.encode(self._message))
        return np.arange(len(values)), messages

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

    def _slot(self, path: Path) -> _Slot:
        owner, last = follow(self._message, path[:-1]), path[-1]
        if type(last) is not str:
            return _array_slot(owner, position(last, follow(self._message, path[:-2])))
        if isinstance(value := getattr(owner, last), np.ndarray):
            return _array_slot(value, slice(None))
        declared = owner.get_fields_and_field_types()[last]
        dtype = np.dtype(CODES[declared])
        if declared == "byte":  # It is unsigned in ROS 2, but rosbags packs it as signed.
            return _Slot(lambda value: setattr(owner, last, value.view(np.int8)), dtype, ())
        return _Slot(partial(setattr, owner, last), dtype, ())


def _array_slot(array: Array, where: int | slice) -> _Slot:
    return _Slot(partial(array.__setitem__, where), array.dtype, array[where].shape)


def _cast(part: Floats, slot: _Slot) -> Array:
    with np.errstate(all="ignore"):
        stored = part.astype(slot.dtype)
    if slot.dtype.kind != "f" and (lost := part[stored != part]).size:
        raise MessageError(f"{lost[0]:g} does not fit a field of type {slot.dtype.name}")
    return stored.reshape(len(part), *slot.shape)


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
