"""Takes messages straight from the leaf pages of a rosbag2 database that was cut short.

SQLite reaches rows through pages that it may have written last, so after a cut it can lose rows
that are still there. The layout is that of sqlite.org/fileformat2.html.
"""

import struct
from collections.abc import Iterator
from typing import BinaryIO

from vedette_core.bags.storage import Record

_TABLE_LEAF = 0x0D
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8, 8: 0, 9: 0}
_FIRST_BLOB_TYPE = 12


class Pages:
    """`size` is the bytes of the file that can be trusted. Pages are numbered from 1."""

    def __init__(self, file: BinaryIO, size: int) -> None:
        self._file = file
        file.seek(16)
        page_bytes, self.declared_count = struct.unpack(">H10xI", file.read(16))
        self.page_bytes = page_bytes if page_bytes >= 512 else 65536
        self.count = size // self.page_bytes

    def messages(self, first: int, last: int) -> Iterator[Record]:
        """Log time, topic id and bytes of each whole message that starts on these pages."""
        for number in range(first, last + 1):
            page = self._page(number)
            if page[0] != _TABLE_LEAF:
                continue
            try:
                (cells,) = struct.unpack_from(">H", page, 3)
                for at in struct.unpack_from(f">{cells}H", page, 8):
                    yield _message(self._row(page, at))
            except (ValueError, LookupError, struct.error):
                continue  # Another table's page, or a row whose end is lost.

    def _page(self, number: int) -> bytes:
        if not 0 < number <= self.count:
            raise ValueError("the page is lost")
        self._file.seek((number - 1) * self.page_bytes)
        return self._file.read(self.page_bytes)

    def _row(self, page: bytes, at: int) -> bytes:
        size, at = _varint(page, at)
        _, at = _varint(page, at)
        most, least = self.page_bytes - 35, (self.page_bytes - 12) * 32 // 255 - 23
        if size <= most:
            return page[at : at + size]
        if size > self.count * self.page_bytes:
            raise ValueError("the row is longer than the file")
        local = least + (size - least) % (self.page_bytes - 4)
        local = local if local <= most else least
        row, link = bytearray(page[at : at + local]), page[at + local : at + local + 4]
        while len(row) < size:
            overflow = self._page(int.from_bytes(link, "big"))
            link = overflow[:4]
            row += overflow[4:]
        return bytes(row[:size])


def _message(row: bytes) -> Record:
    """A row of (id, topic_id, timestamp, data), where the id is stored as NULL."""
    start, at = _varint(row, 0)
    types = []
    while at < start:
        serial_type, at = _varint(row, at)
        types.append(serial_type)
    identifier, *integers, blob = types
    values = []
    for serial_type in integers:
        end = at + _INTEGER_BYTES[serial_type]
        values.append(int.from_bytes(row[at:end], "big", signed=True) + (serial_type == 9))
        at = end
    topic, log_ns = values
    if identifier or blob != _FIRST_BLOB_TYPE + 2 * (len(row) - at):
        raise ValueError("not a message")
    return log_ns, topic, row[at:]


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for index in range(at, at + 8):
        value = value << 7 | data[index] & 0x7F
        if data[index] < 0x80:
            return value, index + 1
    return value << 8 | data[at + 8], at + 9
