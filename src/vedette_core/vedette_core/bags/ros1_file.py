"""Reads ROS 1 bags (format 2.0), including one that was never closed and so has no index.

rosbags' reader holds 150 bytes for each message in the bag, or 0.5 GB for an hour at 1 kHz. This
one holds an entry for each chunk.
"""

import struct
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from io import BytesIO
from typing import Any, BinaryIO

from vedette_core.bags.storage import Block, Channel, Record, Storage, decompress, written_size
from vedette_core.limits import MAX_CHUNK_BYTES
from vedette_core.names import full_type_name
from vedette_core.units import SECOND

MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _BAG_HEADER, _CHUNK, _CHUNK_INFO, _CONNECTION = (bytes([op]) for op in (2, 3, 5, 6, 7))
_LONGEST_HEADER = 1 << 16

Header = dict[bytes, bytes]


class Ros1File(Storage):
    """A block is the range of bytes of a chunk's data."""

    def open(self, resources: ExitStack) -> None:
        self._file = resources.enter_context(self.path.open("rb"))
        self._size = written_size(self._file)
        self._compression: dict[int, str] = {}
        self._file.seek(len(MAGIC))
        unindexed: dict[int, tuple[int, int]] = {}
        self.is_cut = True
        for header, at, first, last in _records(self._file, self._size):
            kind = header[b"op"]
            if kind == _BAG_HEADER and header.get(b"encryptor"):
                raise ValueError("it is encrypted; run `rosbag decrypt` on it")
            if kind == _CHUNK:
                self._compression[first] = header[b"compression"].decode()
                # The chunk being written says that it is empty until it is closed.
                unindexed[at] = first, min(last, self._size) if last > first else self._size
                if last == first:
                    break
            elif kind == _CONNECTION and last <= self._size:
                self._add_channel(header, self._file.read(last - first))
            elif kind == _CHUNK_INFO and last <= self._size:
                span = unindexed.pop(_integer(header[b"chunk_pos"]))
                times = _time(header[b"start_time"]), _time(header[b"end_time"])
                self.blocks.append(Block(*times, *span))
                self.counts.update(dict(struct.iter_unpack("<II", self._file.read(last - first))))
                self.is_cut = bool(unindexed)
        for first, last in unindexed.values():
            self._add_block(self._messages(first, last, None), first, last)

    def read(self, block: Block, wanted: Mapping[int, Any]) -> list[Record]:
        return self._messages(block.first, block.last, wanted)

    def _messages(self, first: int, last: int, wanted: Mapping[int, Any] | None) -> list[Record]:
        """With no `wanted`, every message with its channel's id, and the channels are learnt."""
        if last - first > MAX_CHUNK_BYTES:
            raise ValueError(f"a chunk is over the limit of {MAX_CHUNK_BYTES >> 20} MB")
        self._file.seek(first)
        data = decompress(self._file.read(last - first), self._compression[first])
        records, end = [], 0
        for header, _, start, end in _records(BytesIO(data), len(data)):
            if end > len(data):
                break
            channel = _integer(header[b"conn"])
            if header[b"op"] == _CONNECTION:
                self._add_channel(header, data[start:end])
            elif wanted is None or channel in wanted:
                key = channel if wanted is None else wanted[channel]
                records.append((_time(header[b"time"]), key, data[start:end]))
        if not self.is_cut and (not data or end != len(data)):
            raise ValueError("a chunk cannot be unpacked")
        return records

    def _add_channel(self, header: Header, data: bytes) -> None:
        details = _fields(data)
        self.channels[_integer(header[b"conn"])] = Channel(
            header[b"topic"].decode(),
            full_type_name(details[b"type"].decode()),
            details[b"message_definition"].decode(errors="replace"),
            "ros1",
        )


def _records(file: BinaryIO, size: int) -> Iterator[tuple[Header, int, int, int]]:
    """Each record's header, its position, and the span of its data, at which the file stands."""
    at = file.tell()
    while 0 < (length := _integer(file.read(4))) < _LONGEST_HEADER and at + length + 8 <= size:
        header = _fields(file.read(length))
        if b"op" not in header:
            return
        first = at + length + 8
        last = first + _integer(file.read(4))
        yield header, at, first, last
        at = file.seek(last)


def _fields(data: bytes) -> Header:
    fields, at = {}, 0
    while at < len(data):
        end = at + 4 + _integer(data[at : at + 4])
        name, _, value = data[at + 4 : end].partition(b"=")
        fields[name] = value
        at = end
    return fields


def _integer(data: bytes) -> int:
    return int.from_bytes(data, "little")


def _time(data: bytes) -> int:
    return _integer(data[:4]) * SECOND + _integer(data[4:])
