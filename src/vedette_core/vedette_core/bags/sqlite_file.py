"""Reads rosbag2's SQLite files, without ever writing to them."""

import shutil
import sqlite3
from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from vedette_core.bags.storage import BLOCK_BYTES, Block, Channel, Record, Storage
from vedette_core.names import full_type_name

MAGIC = b"SQLite format 3\0"


class SqliteFile(Storage):
    def open(self, resources: ExitStack) -> None:
        try:
            self._database = resources.enter_context(closing(self._connect(resources)))
            # Without this, SQLite refuses a file that is shorter than its header says.
            self._database.execute("PRAGMA writable_schema = ON")
            self._read_channels()
        except sqlite3.Error as error:
            raise ValueError(f"it is not a rosbag2 database: {error}") from None
        self._scan()

    def read(self, block: Block, wanted: Mapping[int, Any]) -> list[Record]:
        query = (
            "SELECT timestamp, topic_id, data FROM messages WHERE id BETWEEN ? AND ? "
            f"AND topic_id IN ({', '.join('?' * len(wanted))})"
        )
        try:
            rows = self._database.execute(query, (block.first, block.last, *wanted))
            return [(log_ns, wanted[topic], data) for log_ns, topic, data in rows]
        except sqlite3.Error as error:
            raise ValueError(str(error)) from None

    def _connect(self, resources: ExitStack) -> sqlite3.Connection:
        logs = [Path(f"{self.path}{suffix}") for suffix in ("-wal", "-journal")]
        if not (logs := [log for log in logs if log.exists() and log.stat().st_size]):
            uri = f"{self.path.resolve().as_uri()}?immutable=1"
            return sqlite3.connect(uri, uri=True, check_same_thread=False)
        # The last messages are still in the log, and replaying it changes the file.
        scratch = resources.enter_context(TemporaryDirectory(prefix="vedette-"))
        for file in (self.path, *logs):
            shutil.copyfile(file, Path(scratch, file.name))
        return sqlite3.connect(Path(scratch, self.path.name), check_same_thread=False)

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

    def _scan(self) -> None:
        rows: list[Record] = []
        first = last = size = 0
        try:
            query = "SELECT id, timestamp, topic_id, length(data) FROM messages ORDER BY id"
            for number, log_ns, topic, length in self._database.execute(query):
                if size > BLOCK_BYTES:
                    self._add_block(rows, first, last)
                    rows, size = [], 0
                if not rows:
                    first = number
                rows.append((log_ns, topic, b""))
                last, size = number, size + length
        except sqlite3.DatabaseError:
            self.is_cut = True
        self._add_block(rows, first, last)
