"""Reads rosbag2's SQLite files, without ever writing to them.

It uses sqlite3, since rosbags fails on a path with # in it, and on a type stored as "unknown".
"""

import shutil
import sqlite3
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from vedette_core.bags.salvage.sqlite_pages import Pages
from vedette_core.bags.storage import BLOCK_BYTES, Block, Channel, Record, Storage, written_size
from vedette_core.names import full_type_name

MAGIC = b"SQLite format 3\0"


class SqliteFile(Storage):
    """A block is a range of row ids, or of pages if the file is cut."""

    def open(self, resources: ExitStack) -> None:
        path = self._with_logs_replayed(resources)
        file = resources.enter_context(path.open("rb"))
        self._pages = Pages(file, written_size(file))
        try:
            uri = f"{path.resolve().as_uri()}?immutable=1"
            connection = sqlite3.connect(uri, uri=True, check_same_thread=False)
            self._database = resources.enter_context(closing(connection))
            # Without this, SQLite refuses a file that is shorter than its header says.
            self._database.execute("PRAGMA writable_schema = ON")
            self._read_channels()
        except sqlite3.Error as error:
            raise ValueError(f"its list of topics cannot be read ({error})") from None
        self.is_cut = path.stat().st_size < self._pages.declared_count * self._pages.page_bytes
        if self.is_cut or not self._scan_rows():
            self._scan_pages()

    def read(self, block: Block, wanted: Mapping[int, Any]) -> list[Record]:
        query = (
            "SELECT timestamp, topic_id, data FROM messages WHERE id BETWEEN ? AND ? "
            f"AND topic_id IN ({', '.join('?' * len(wanted))})"
        )
        try:
            if self.is_cut:
                rows = self._pages.messages(block.first, block.last)
            else:
                rows = self._database.execute(query, (block.first, block.last, *wanted))
            return [
                (log_ns, wanted[topic], data) for log_ns, topic, data in rows if topic in wanted
            ]
        except sqlite3.Error as error:
            raise ValueError(str(error)) from None

    def _with_logs_replayed(self, resources: ExitStack) -> Path:
        """After a crash the last messages are in a log. Replaying it writes, so a copy is used."""
        logs = [Path(f"{self.path}{suffix}") for suffix in ("-wal", "-journal")]
        if not (logs := [log for log in logs if log.exists() and log.stat().st_size]):
            return self.path
        scratch = resources.enter_context(TemporaryDirectory(prefix="vedette-"))
        copy, *_ = (shutil.copyfile(file, Path(scratch, file.name)) for file in (self.path, *logs))
        with suppress(sqlite3.Error), closing(sqlite3.connect(copy)) as database:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return copy

    def _read_channels(self) -> None:
        execute = self._database.execute
        definitions = {}
        if execute("SELECT 1 FROM sqlite_master WHERE name = 'message_definitions'").fetchone():
            query = "SELECT topic_type, encoded_message_definition FROM message_definitions"
            definitions = dict(execute(query))
        for number, topic, name, encoding in execute(
            "SELECT id, name, type, serialization_format FROM topics"
        ):
            definition = definitions.get(name, "")
            self.channels[number] = Channel(topic, full_type_name(name), definition, encoding)

    def _scan_rows(self) -> bool:
        """False if SQLite cannot reach every row."""
        query = (
            "SELECT id, timestamp, topic_id, length(data) FROM messages "
            "WHERE typeof(timestamp) = 'integer' AND typeof(data) = 'blob' ORDER BY id"
        )
        rows: list[Record] = []
        first = last = size = 0
        try:
            for number, log_ns, topic, length in self._database.execute(query):
                if size > BLOCK_BYTES:
                    self._add_block(rows, first, last)
                    rows, size = [], 0
                if not rows:
                    first = number
                rows.append((log_ns, topic, b""))
                last, size = number, size + length
        except sqlite3.DatabaseError:
            return False
        self._add_block(rows, first, last)
        return True

    def _scan_pages(self) -> None:
        self.is_cut = True
        self.blocks.clear()
        self.counts.clear()
        step = BLOCK_BYTES // self._pages.page_bytes
        for first in range(2, self._pages.count + 1, step):
            last = min(first + step - 1, self._pages.count)
            self._add_block(list(self._pages.messages(first, last)), first, last)
