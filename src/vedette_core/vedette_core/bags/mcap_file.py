"""Reads MCAP through its summary, or record by record where a power loss left it none."""

import struct
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from typing import Any

from vedette_core.bags.storage import (
    BLOCK_BYTES,
    Block,
    Channel,
    Record,
    Storage,
    decompress,
    written_size,
)
from vedette_core.limits import MAX_CHUNK_BYTES
from vedette_core.names import full_type_name

MAGIC = b"\x89MCAP0\r\n"
_FOOTER, _SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _CHUNK_INDEX = 2, 3, 4, 5, 6, 8
_STATISTICS, _DATA_END = 11, 15
_BAD_CHUNK = "a chunk fails its check; `mcap recover` can save the rest"
_RECORD = struct.Struct("<BQ")
_MESSAGE_HEAD = struct.Struct("<BQH4xQ8x")
_CHUNK_HEAD = struct.Struct("<25xQI")
_FOOTER_RECORD = struct.Struct("<BQQ12x8s")


class McapFile(Storage):
    def open(self, resources: ExitStack) -> None:
        self._file = resources.enter_context(self.path.open("rb"))
        self._size = written_size(self._file)
        self._schemas: dict[int, tuple[str, str]] = {}
        self._cut_chunk = -1
        with suppress(struct.error, ValueError):
            if self._read_summary():
                return
        self.blocks.clear()
        self.counts.clear()
        self._scan()

    def read(self, block: Block, wanted: Mapping[int, Any]) -> list[Record]:
        data, is_whole = self._unpack(block.first, block.last)
        if not is_whole and block.first != self._cut_chunk:
            raise ValueError(_BAD_CHUNK)
        return _messages(data, wanted)

    def _bytes(self, first: int, last: int) -> bytes:
        size = min(last, self._size) - first
        if not 0 < size <= MAX_CHUNK_BYTES:
            raise ValueError(f"a record is empty, or over the limit of {MAX_CHUNK_BYTES >> 20} MB")
        self._file.seek(first)
        return self._file.read(size)

    def _unpack(self, first: int, last: int) -> tuple[bytes, bool]:
        """The records in a chunk or in a run of unchunked ones, and whether they are intact."""
        data = self._bytes(first, last)
        if data[0] != _CHUNK:
            return data, True
        try:
            size, checksum = _CHUNK_HEAD.unpack_from(data)
            compression, at = _text(data, _CHUNK_HEAD.size)
        except struct.error:
            return b"", False
        data = decompress(data[at + 8 :], compression)
        return data, len(data) == size and (not checksum or checksum == zlib.crc32(data))

    def _read_summary(self) -> bool:
        end = max(0, self._size - _FOOTER_RECORD.size)
        opcode, _, start, magic = _FOOTER_RECORD.unpack(self._bytes(end, self._size))
        if (opcode, magic) != (_FOOTER, MAGIC) or not start:
            return False
        summary = self._bytes(start, end)
        self._read_channels(summary)
        for opcode, at, _ in _records(summary):
            if opcode == _CHUNK_INDEX:
                start_ns, end_ns, first, length = struct.unpack_from("<4Q", summary, at)
                self.blocks.append(Block(start_ns, end_ns, first, first + length))
            elif opcode == _STATISTICS:
                (length,) = struct.unpack_from("<I", summary, at + 42)
                self.counts.update(dict(struct.iter_unpack("<HQ", summary[at + 46 :][:length])))
        # Times of zero mark a chunk with no messages, or one from before simulated time began.
        everything = dict.fromkeys(self.channels)
        self.blocks = [one for one in self.blocks if one.end_ns or self.read(one, everything)]
        return bool(self.blocks and self.counts and self.counts.keys() <= self.channels.keys())

    def _scan(self) -> None:
        at = loose = len(MAGIC)
        self.is_cut = True
        while at + _RECORD.size <= self._size:
            opcode, length = _RECORD.unpack(self._bytes(at, at + _RECORD.size))
            end = at + _RECORD.size + length
            if opcode in (0, _DATA_END) or (end > self._size and opcode != _CHUNK):
                self.is_cut = opcode != _DATA_END
                break
            if opcode == _CHUNK or at - loose > BLOCK_BYTES:
                self._scan_block(loose, at)
                loose = at
            if opcode == _CHUNK:
                if not self._scan_block(at, end):
                    self._cut_chunk = at
                    return
                loose = end
            at = end
        self._scan_block(loose, at)

    def _scan_block(self, first: int, last: int) -> bool:
        if first == last:
            return True
        data, is_whole = self._unpack(first, last)
        if not is_whole and last + BLOCK_BYTES < self._size:
            raise ValueError(_BAD_CHUNK)
        if not is_whole and last < self._size:
            return False  # All of its bytes are there, so some are wrong and none can be trusted.
        self._read_channels(data)
        self._add_block(_messages(data, {number: number for number in self.channels}), first, last)
        return is_whole

    def _read_channels(self, data: bytes) -> None:
        for opcode, at, _ in _records(data):
            if opcode == _SCHEMA:
                (number,) = struct.unpack_from("<H", data, at)
                name, at = _text(data, at + 2)
                _, at = _text(data, at)
                self._schemas[number] = full_type_name(name), _text(data, at)[0]
            elif opcode == _CHANNEL:
                number, schema = struct.unpack_from("<HH", data, at)
                topic, at = _text(data, at + 4)
                if schema and schema not in self._schemas:
                    raise ValueError(f"the type of {topic} is missing")
                name, definition = self._schemas.get(schema, ("", ""))
                self.channels[number] = Channel(topic, name, definition, _text(data, at)[0])


def _text(data: bytes, at: int) -> tuple[str, int]:
    end = at + 4 + struct.unpack_from("<I", data, at)[0]
    return data[at + 4 : end].decode(errors="replace"), end


def _records(data: bytes) -> Iterator[tuple[int, int, int]]:
    """Each whole record's opcode, and where its content starts and ends."""
    end = 0
    while (at := end + _RECORD.size) <= len(data):
        opcode, length = _RECORD.unpack_from(data, end)
        if (end := at + length) > len(data):
            return
        yield opcode, at, end


def _messages(data: bytes, wanted: Mapping[int, Any]) -> list[Record]:
    records = []
    unpack, head, prefix = _MESSAGE_HEAD.unpack_from, _MESSAGE_HEAD.size, _RECORD.size
    at, size = 0, len(data)
    while at + head <= size:
        opcode, length, channel, log_ns = unpack(data, at)
        end = at + prefix + length
        if opcode == _MESSAGE and channel in wanted and end <= size:
            records.append((log_ns, wanted[channel], data[at + head : end]))
        at = end
    return records
