"""Writes MCAP bags that `ros2 bag` and the viewers read."""

import os
import time
from collections import Counter
from contextlib import AbstractContextManager, ExitStack
from copy import deepcopy
from pathlib import Path
from typing import Any

import yaml
from mcap.writer import Writer

from vedette_core.bags.files import METADATA
from vedette_core.config.rig import absolute_topic
from vedette_core.errors import VedetteError
from vedette_core.files.atomic import atomic_path
from vedette_core.messages.message_types import message_type

FLUSH_INTERVAL_S = 0.5


class BagWriter(AbstractContextManager["BagWriter"]):
    """A lone file if `path` ends in .mcap, and otherwise a rosbag2 folder. It replaces nothing.

    The bag appears when it is closed, whole or not at all. A `live` bag is written in place and
    reaches the disk twice a second, so that a kill loses little; call `flush` from a timer to
    cover the times when no message comes.
    """

    def __init__(self, path: Path, *, live: bool = False) -> None:
        self.path = path
        self._live = live
        self._channels: dict[str, int] = {}
        self._schemas: dict[str, int] = {}
        self._definitions: dict[str, str] = {}
        self._types: dict[str, str] = {}
        self._counts: Counter[str] = Counter()
        self._start_ns, self._end_ns = 2**63 - 1, 0
        self._flushed = time.monotonic()
        self._is_lone = path.suffix.lower() == ".mcap"
        self._file_name = f"{path.name}_0.mcap"
        if path.exists() and (self._is_lone or not path.is_dir() or any(path.iterdir())):
            raise VedetteError(f"{path} already exists; choose another name for the bag")
        with ExitStack() as resources:
            self._draft = path if live else resources.enter_context(atomic_path(path))
            file = self._draft if self._is_lone else self._draft / self._file_name
            file.parent.mkdir(parents=True, exist_ok=True)
            self._file = resources.enter_context(file.open("xb"))
            self._mcap = Writer(self._file)
            self._mcap.start(profile="ros2")
            resources.callback(self._finish)
            self._resources = resources.pop_all()

    def __exit__(self, *failure: Any) -> None:
        self._resources.__exit__(*failure)

    def close(self) -> None:
        self._resources.close()

    def define(self, type_name: str, definition: str) -> None:
        """Give the .msg text, with its dependencies, of a type that is not installed here."""
        self._definitions[type_name] = definition

    def write(self, topic: str, type_name: str, log_ns: int, message: Any) -> None:
        """`message` comes from `new_message` or from a Bag."""
        known = message_type(type_name, self._definitions.get(type_name, ""))
        self.write_raw(topic, type_name, log_ns, known.encode(message))

    def write_raw(self, topic: str, type_name: str, log_ns: int, cdr: bytes) -> None:
        """Add a message that is already serialised, at a log time in nanoseconds."""
        channel = self._channels.get(topic) or self._add_channel(topic, type_name)
        self._mcap.add_message(channel, log_ns, cdr, log_ns)
        self._counts[topic] += 1
        self._start_ns, self._end_ns = min(self._start_ns, log_ns), max(self._end_ns, log_ns)
        if self._live and time.monotonic() - self._flushed >= FLUSH_INTERVAL_S:
            self.flush()

    def flush(self) -> None:
        """Put all that has been written on the disk, so that it outlasts a power loss."""
        self._mcap.flush()
        os.fsync(self._file.fileno())
        self._write_metadata()
        self._flushed = time.monotonic()

    def _add_channel(self, topic: str, type_name: str) -> int:
        if type_name not in self._schemas:
            definition = self._definitions.get(type_name) or message_type(type_name).definition
            schema = self._mcap.register_schema(type_name, "ros2msg", definition.encode())
            self._schemas[type_name] = schema
        self._types[topic] = type_name
        self._channels[topic] = self._mcap.register_channel(
            absolute_topic(topic), "cdr", self._schemas[type_name], {"offered_qos_profiles": ""}
        )
        return self._channels[topic]

    def _finish(self) -> None:
        self._mcap.finish()
        self._write_metadata()

    def _write_metadata(self) -> None:
        if self._is_lone:
            return
        start_ns = int(min(self._start_ns, self._end_ns))
        extent = {
            "starting_time": {"nanoseconds_since_epoch": start_ns},
            "duration": {"nanoseconds": int(self._end_ns) - start_ns},
            "message_count": self._counts.total(),
        }
        topics = [
            {
                "topic_metadata": {
                    "name": absolute_topic(topic),
                    "type": type_name,
                    "serialization_format": "cdr",
                    "offered_qos_profiles": "",
                },
                "message_count": self._counts[topic],
            }
            for topic, type_name in self._types.items()
        ]
        # Version 5 is Humble's, and every later release reads it.
        content = {
            "version": 5,
            "storage_identifier": "mcap",
            **extent,
            "topics_with_message_count": topics,
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [self._file_name],
            "files": [{"path": self._file_name, **deepcopy(extent)}],
        }
        with atomic_path(self._draft / METADATA) as draft:
            text = yaml.safe_dump({"rosbag2_bagfile_information": content}, sort_keys=False)
            draft.write_text(text, encoding="utf-8")
