"""Reads MCAP through its summary.

mcap parses the summary, but the loop over a chunk's messages is our own. For 59,000 IMU and joint
messages it takes 0.1 s of CPU in a replay of 0.8 s, where rosbags takes 0.2 s and mcap 0.7 s.
"""

import struct
import zlib
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from typing import Any

from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.summary import Summary

from vedette_core.bags.storage import Block, Channel, Record, Storage, decompress, written_size
from vedette_core.limits import MAX_CHUNK_BYTES
from vedette_core.names import full_type_name

MAGIC = b"\x89MCAP0\r\n"
BAD_CHUNK = "a chunk fails its check; `mcap recover` can save the rest"
RECORD_HEAD = struct.Struct("<BQ")
_MESSAGE_HEAD = struct.Struct("<BQH4xQ8x")
_CHUNK_HEAD = struct.Struct("<25xQII")


class McapFile(Storage):
    """A block is a chunk's range of bytes. A file with no usable summary has no blocks."""

    def open(self, resources: ExitStack) -> None:
        self._file = resources.enter_context(self.path.open("rb"))
        self._size = written_size(self._file)
        self._cut_chunk = -1
        with suppress(McapError, struct.error, ValueError, OverflowError, OSError):
            if self._bytes(self._size - len(MAGIC), self._size) == MAGIC:
                self._read_summary()

    def read(self, block: Block, wanted: Mapping[int, Any]) -> list[Record]:
        data, is_whole = self._unpack(block.first, block.last)
        if not is_whole and block.first != self._cut_chunk:
            raise ValueError(BAD_CHUNK)
        return parse_messages(data, wanted)

    def _bytes(self, first: int, last: int) -> bytes:
        size = min(last, self._size) - first
        if not 0 < size <= MAX_CHUNK_BYTES:
            raise ValueError(f"a record is empty, or over the limit of {MAX_CHUNK_BYTES >> 20} MB")
        self._file.seek(first)
        return self._file.read(size)

    def _unpack(self, first: int, last: int) -> tuple[bytes, bool]:
        """The records in a chunk or in a run of unchunked ones, and whether they are intact."""
        data = self._bytes(first, last)
        if data[0] != Opcode.CHUNK:
            return data, True
        if len(data) < _CHUNK_HEAD.size:
            return b"", False
        size, checksum, length = _CHUNK_HEAD.unpack_from(data)
        at = _CHUNK_HEAD.size + length
        data = decompress(data[at + 8 :], data[_CHUNK_HEAD.size : at].decode(errors="replace"))
        return data, len(data) == size and (not checksum or checksum == zlib.crc32(data))

    def _read_summary(self) -> None:
        self._file.seek(0)
        summary = SeekingReader(self._file, record_size_limit=MAX_CHUNK_BYTES).get_summary()
        if not summary or not summary.statistics:
            return
        self._add_channels(summary)
        blocks = []
        for chunk in summary.chunk_indexes:
            span = chunk.chunk_start_offset, chunk.chunk_start_offset + chunk.chunk_length
            block = Block(chunk.message_start_time, chunk.message_end_time, *span)
            # Times of zero mark a chunk with no messages, or one from before simulated time began.
            if block.end_ns or self.read(block, self.channels):
                blocks.append(block)
        counts = summary.statistics.channel_message_counts
        if blocks and counts and counts.keys() <= self.channels.keys():
            self.blocks = blocks
            self.counts.update(counts)

    def _add_channels(self, summary: Summary) -> None:
        for number, channel in summary.channels.items():
            name = definition = ""
            if schema := summary.schemas.get(channel.schema_id):
                name, definition = full_type_name(schema.name), schema.data.decode(errors="replace")
            elif channel.schema_id:
                raise ValueError(f"the type of {channel.topic} is missing")
            encoding = channel.message_encoding
            self.channels[number] = Channel(channel.topic, name, definition, encoding)


def parse_messages(data: bytes, wanted: Mapping[int, Any]) -> list[Record]:
    """The whole messages on the wanted channels in a run of records."""
    records = []
    unpack, head, prefix = _MESSAGE_HEAD.unpack_from, _MESSAGE_HEAD.size, RECORD_HEAD.size
    at, size, message = 0, len(data), Opcode.MESSAGE.value
    while at + head <= size:
        opcode, length, channel, log_ns = unpack(data, at)
        end = at + prefix + length
        if opcode == message and channel in wanted and end <= size:
            records.append((log_ns, wanted[channel], data[at + head : end]))
        at = end
    return records
