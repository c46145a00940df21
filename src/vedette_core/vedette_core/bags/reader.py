"""One way to read every kind of bag, in order of log time and in bounded memory."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from rosbags.rosbag1 import ReaderError

from vedette_core.bags.files import open_storage, storage_files
from vedette_core.bags.storage import ZSTD_MAGIC, Channel, Record, Storage, decompress
from vedette_core.config.rig import Rig, absolute_topic
from vedette_core.errors import MessageError, VedetteError
from vedette_core.messages.message_types import MessageType, message_type
from vedette_core.names import printable, suggest
from vedette_core.units import SECOND

_LOG_TIME = itemgetter(0)
Convert = Callable[[bytes], Any]


class TopicInfo(NamedTuple):
    """A topic's message type, and how many messages the bag has on it."""

    type: str
    count: int  # type: ignore[assignment]


class Bag(AbstractContextManager["Bag"]):
    """A ROS 2 bag's folder or any one of its files, or a ROS 1 bag.

    `start_ns` and `end_ns` are the log times of its first and last messages. `warnings` tells of
    parts that are lost.
    """

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self.topics: dict[str, TopicInfo] = {}
        self.warnings: list[str] = []
        self._storages: list[Storage] = []
        self._channels: dict[str, Channel] = {}
        with ExitStack() as resources:
            self._open(resources)
            self._resources = resources.pop_all()
        blocks = [block for storage in self._storages for block in storage.blocks]
        self.start_ns = min((block.start_ns for block in blocks), default=0)
        self.end_ns = max((block.end_ns for block in blocks), default=0)

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._resources.close()

    def messages(self, topics: Iterable[str] | None = None) -> Iterator[tuple[str, int, Any]]:
        """Topic, log time and message. A topic that the bag lacks gives nothing."""
        return self._read(topics, self._decoder)

    def raw(self, topics: Iterable[str] | None = None) -> Iterator[tuple[str, int, bytes]]:
        """Topic, log time and CDR bytes, whatever the bag's own format."""
        return self._read(topics, self._to_cdr)

    def message_type(self, topic: str) -> MessageType:
        """The type of a topic in `topics`, as the bag defines it or else as it is known here."""
        return self._type_of(self._channels[topic])

    def check_rig(self, rig: Rig) -> list[str]:
        """Refuses a bag that cannot feed the rig. Gives a warning for each sensor that it lacks."""
        absent = []
        present = [topic for topic, info in self.topics.items() if info.count]
        for name, sensor in rig.sensors.items():
            topic = sensor.bag_topic
            if topic not in present:
                absent.append(f"has no {topic} for the sensor {name!r}; {suggest(topic, present)}")
            elif self.topics[topic].type != sensor.type:
                raise self._error(
                    f"{topic} is a {self.topics[topic].type}, but the rig's sensor {name!r} "
                    f"says {sensor.type}"
                )
        if absent and len(absent) == len(rig.sensors):
            raise VedetteError(f"{self.path} has none of the rig's topics: it {absent[0]}")
        return [f"{self.path} {problem}" for problem in absent]

    def _open(self, resources: ExitStack) -> None:
        files, missing = storage_files(self.path)
        self.warnings += [printable(f"{self.path}: its file {name} is missing") for name in missing]
        for file in files:
            try:
                storage = open_storage(file, resources)
            except (ValueError, OSError) as error:
                raise VedetteError(f"cannot read the bag {file}: {error}") from None
            if storage is None and len(files) == 1:
                raise VedetteError(f"cannot read the bag {file}: it is empty")
            if storage is None or storage.is_cut:
                count = storage.counts.total() if storage else 0
                self.warnings.append(
                    f"{file} was cut short; reading the {count:,} messages before the cut"
                )
            if storage:
                self._add(storage)

    def _add(self, storage: Storage) -> None:
        self._storages.append(storage)
        for number, channel in storage.channels.items():
            topic = absolute_topic(channel.topic)
            storage.channels[number] = channel = channel._replace(topic=topic)
            known = self.topics.get(topic, TopicInfo(channel.type, 0))
            if not known.count:
                self._channels[topic] = channel
            elif known.type != channel.type:
                if storage.counts[number]:
                    problem = f"{topic} also has messages of type {channel.type}, which are skipped"
                    self.warnings.append(printable(f"{self.path}: {problem}"))
                continue
            self.topics[topic] = TopicInfo(channel.type, known.count + storage.counts[number])

    def _error(self, problem: str) -> VedetteError:
        return VedetteError(printable(f"{self.path}: {problem}"))

    def _type_of(self, channel: Channel) -> MessageType:
        try:
            if channel.encoding not in ("cdr", "ros1"):
                raise VedetteError(f"its messages are {channel.encoding!r}, not ROS messages")
            return message_type(channel.type, channel.definition, old_bag=not channel.definition)
        except VedetteError as error:
            raise self._error(f"{channel.topic}: {error}") from None

    def _to_cdr(self, channel: Channel) -> Convert:
        return self._type_of(channel).ros1_to_cdr if channel.encoding == "ros1" else _unpacked

    def _decoder(self, channel: Channel) -> Convert:
        known = self._type_of(channel)
        if channel.encoding == "ros1":
            return lambda data: known.decode(known.ros1_to_cdr(data))
        return known.decode

    def _read(
        self, topics: Iterable[str] | None, converter: Callable[[Channel], Convert]
    ) -> Iterator[tuple[str, int, Any]]:
        for records in self._batches(set(self.topics if topics is None else topics), converter):
            for log_ns, (topic, convert), data in records:
                try:
                    message = convert(data)
                except MessageError:
                    message = self._retry(topic, log_ns, convert, data)
                yield topic, log_ns, message

    def _retry(self, topic: str, log_ns: int, convert: Convert, data: bytes) -> Any:
        """Only the metadata says that messages are compressed one by one, and it may be lost."""
        try:
            return convert(_unpacked(data))
        except (MessageError, ValueError) as error:
            seconds = (log_ns - self.start_ns) / SECOND
            raise self._error(f"{topic} is damaged at {seconds:.3f} s: {error}") from None

    def _batches(
        self, topics: set[str], converter: Callable[[Channel], Convert]
    ) -> Iterator[list[Record]]:
        plan = []
        for storage in self._storages:
            wanted = {
                number: (channel.topic, converter(channel))
                for number, channel in storage.channels.items()
                if channel.topic in topics
                and storage.counts[number]
                and channel.type == self.topics[channel.topic].type
            }
            plan += [(block.start_ns, storage, block, wanted) for block in storage.blocks if wanted]
        plan.sort(key=_LOG_TIME)
        # Blocks overlap in time, so a message waits until no unread block can come before it.
        waiting: list[Record] = []
        for start_ns, storage, block, wanted in plan:
            ready = bisect_right(waiting, start_ns, key=_LOG_TIME)
            yield waiting[:ready]
            del waiting[:ready]
            try:
                waiting += storage.read(block, wanted)
            except (ValueError, KeyError, ReaderError) as error:
                seconds = (start_ns - self.start_ns) / SECOND
                raise self._error(f"damaged at {seconds:.3f} s: {error}") from None
            waiting.sort(key=_LOG_TIME)
        yield waiting


def _unpacked(data: bytes) -> bytes:
    return decompress(data, "zstd") if data.startswith(ZSTD_MAGIC) else data
