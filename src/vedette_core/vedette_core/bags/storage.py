"""What the readers of the three file formats have in common."""

import bz2
import io
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import lz4.frame
import zstandard

from vedette_core.limits import MAX_CHUNK_BYTES

BLOCK_BYTES = 1 << 20
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_READ_BYTES = 1 << 16
_SECTOR_BYTES = 512

# Log time in nanoseconds, what the caller keeps for the message's channel, and its bytes.
Record = tuple[int, Any, bytes]


class Channel(NamedTuple):
    """A topic in one file, with its type's name and text. `encoding` is usually cdr or ros1."""

    topic: str
    type: str
    definition: str
    encoding: str


class Block(NamedTuple):
    """Messages that are read together. `first` and `last` locate them in their storage."""

    start_ns: int
    end_ns: int
    first: int
    last: int


class Storage(ABC):
    """One file of a bag. `is_cut` says that it ends early, and `blocks` holds what is left."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.channels: dict[int, Channel] = {}
        self.counts: Counter[int] = Counter()
        self.blocks: list[Block] = []
        self.is_cut = False

    @abstractmethod
    def open(self, resources: ExitStack) -> None:
        """Fill in the attributes. Raises ValueError if the file cannot be used at all."""

    @abstractmethod
    def read(self, block: Block, wanted: Mapping[int, Any]) -> list[Record]:
        """The block's messages on the wanted channels. Raises ValueError if it is damaged."""

    def _add_block(self, records: list[Record], first: int, last: int) -> None:
        """Account for records that carry their channel's id."""
        if records:
            times = [record[0] for record in records]
            self.counts.update(record[1] for record in records)
            self.blocks.append(Block(min(times), max(times), first, last))


def written_size(file: BinaryIO) -> int:
    """The file's size, less the zeros with which a file system fills what a power loss lost."""
    end = size = file.seek(0, io.SEEK_END)
    while end:
        start = file.seek(max(0, end - _READ_BYTES))
        end = start + len(file.read(end - start).rstrip(b"\0"))
        if end > start:
            break
    return end if size - end >= _SECTOR_BYTES else size


def decompress(data: bytes, compression: str) -> bytes:
    """As much as can be unpacked, so that a chunk that was cut short gives its start."""
    readers: dict[str, Callable[[io.BytesIO], Any]] = {
        "zstd": lambda packed: zstandard.ZstdDecompressor().stream_reader(
            packed, read_across_frames=True
        ),
        "lz4": lz4.frame.open,
        "bz2": bz2.open,
    }
    if compression in ("", "none"):
        return data
    if compression not in readers:
        raise ValueError(f"its compression, {compression!r}, is unknown")
    stream, parts, size = readers[compression](io.BytesIO(data)), [], 0
    try:
        while part := stream.read1(_READ_BYTES):
            parts.append(part)
            size += len(part)
            if size > MAX_CHUNK_BYTES:
                raise ValueError(f"a chunk is over the limit of {MAX_CHUNK_BYTES >> 20} MB")
    except (EOFError, OSError, RuntimeError, zstandard.ZstdError):
        pass
    return b"".join(parts)
