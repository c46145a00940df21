"""Reads ROS 1 bags (format 2.0), including one that was never closed and so has no index.

rosbags' reader holds 150 bytes for each message in the bag, or 0.5 GB for an hour at 1 kHz. This
one holds an entry for each chunk.
"""

import struct
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from io import BytesIO
from typing import Any, BinaryIO

from rosbags.rosbag1.reader import Header, ReaderError, RecordType, read_uint32

from vedette_core.bags.storage import Block, Channel, Record, Storage, decompress, written_size
from vedette_core.limits import MAX_CHUNK_BYTES
from vedette_core.names import full_type_name

MAGIC = b"#ROSBAG V2.0\n"
_LONGEST_HEADER = 1 << 16


class Ros1File(Storage):
    """A block is the range of bytes of a chunk's data."""

    def open(self, resources: ExitStack) -> None:
        self._file = resources.enter_context(self.path.open("rb"))
        self._size = written_size(self._file)
        self._compression: dict[int, str] = {}
        self._file.seek(len(MAGIC))
        unindexed: dict[int, tuple[int, int]] = {}
        self.is_cut = True
        for header, kind, at, first, last in _records(self._file, self._size):
            if kind == RecordType.BAGHEADER and header.get("encryptor"):
                raise ValueError("it is encrypted; run `rosbag decrypt` on it")
            if kind == RecordType.CHUNK:
                self._compression[first] = header.get_string("compression")
                # The chunk being written says that it is empty until it is closed.
                unindexed[at] = first, min(last, self._size) if last > first else self._size
                if last == first:
                    break
            elif kind == RecordType.CONNECTION and last <= self._size:
                self._add_channel(header, self._file.read(last - first))
            elif kind == RecordType.CHUNK_INFO and last <= self._size:
                span = unindexed.pop(header.get_uint64("chunk_pos"))
                times = header.get_time("start_time"), header.get_time("end_time")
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
        for header, kind, _, start, end in _records(BytesIO(data), len(data)):
            if end > len(data):
                break
            channel = header.get_uint32("conn")
            if kind == RecordType.CONNECTION:
                self._add_channel(header, data[start:end])
            elif wanted is None or channel in wanted:
                key = channel if wanted is None else wanted[channel]
                records.append((header.get_time("time"), key, data[start:end]))
        if not self.is_cut and (not data or end != len(data)):
            raise ValueError("a chunk cannot be unpacked")
        return records

    def _add_channel(self, header: Header, data: bytes) -> None:
        details = Header.read(BytesIO(struct.pack("<I", len(data)) + data))
        self.channels[header.get_uint32("conn")] = Channel(
            header["topic"].decode(),
            full_type_name(details["type"].decode()),
            details["message_definition"].decode(errors="replace"),
            "ros1",
        )


def _records(file: BinaryIO, size: int) -> Iterator[tuple[Header, int, int, int, int]]:
    """Each record's header, kind, position, and the span of its data, at which the file stands."""
    at = file.tell()
    with suppress(ReaderError, UnicodeDecodeError):
        while (length := read_uint32(file)) < _LONGEST_HEADER and at + length + 8 <= size:
            file.seek(at)
            header, first = Header.read(file), at + length + 8
            last = first + read_uint32(file)
            yield header, header.get_uint8("op"), at, first, last
            at = file.seek(last)
