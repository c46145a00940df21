"""Indexes an MCAP file record by record, where a power loss left it no summary."""

from contextlib import ExitStack
from io import BytesIO

from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Channel, Schema
from mcap.summary import Summary

from vedette_core.bags.mcap_file import BAD_CHUNK, MAGIC, RECORD_HEAD, McapFile, parse_messages
from vedette_core.bags.storage import BLOCK_BYTES


class ScannedMcapFile(McapFile):
    """An McapFile that scans for its blocks if no summary lists them."""

    def open(self, resources: ExitStack) -> None:
        super().open(resources)
        if self.blocks:
            return
        self._found, self.is_cut = Summary(), True
        at = unchunked = len(MAGIC)
        while at + RECORD_HEAD.size <= self._size:
            opcode, length = RECORD_HEAD.unpack(self._bytes(at, at + RECORD_HEAD.size))
            end = at + RECORD_HEAD.size + length
            if opcode in (0, Opcode.DATA_END) or (end > self._size and opcode != Opcode.CHUNK):
                self.is_cut = opcode != Opcode.DATA_END
                break
            if opcode == Opcode.CHUNK or at - unchunked > BLOCK_BYTES:
                self._scan_block(unchunked, at)
                unchunked = at
            if opcode == Opcode.CHUNK:
                if not self._scan_block(at, end):
                    self._cut_chunk = at
                    return
                unchunked = end
            at = end
        self._scan_block(unchunked, at)

    def _scan_block(self, first: int, last: int) -> bool:
        if first == last:
            return True
        data, is_whole = self._unpack(first, last)
        if not is_whole and last + BLOCK_BYTES < self._size:
            raise ValueError(BAD_CHUNK)
        if not is_whole and last < self._size:
            return False  # All of its bytes are there, so some are wrong and none can be trusted.
        self._find_channels(data)
        self._add_block(parse_messages(data, {key: key for key in self.channels}), first, last)
        return is_whole

    def _find_channels(self, data: bytes) -> None:
        end = 0
        while (at := end + RECORD_HEAD.size) <= len(data):
            opcode, length = RECORD_HEAD.unpack_from(data, end)
            if (end := at + length) > len(data):
                break
            if opcode == Opcode.SCHEMA:
                schema = Schema.read(ReadDataStream(BytesIO(data[at:end])))
                self._found.schemas[schema.id] = schema
            elif opcode == Opcode.CHANNEL:
                channel = Channel.read(ReadDataStream(BytesIO(data[at:end])))
                self._found.channels[channel.id] = channel
        self._add_channels(self._found)
