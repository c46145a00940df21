"""Finds the files of a bag, and opens each as what its first bytes say that it is."""

import re
import shutil
import struct
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
import zstandard
from mcap.exceptions import McapError
from rosbags.rosbag1 import ReaderError

from vedette_core.bags import mcap_file, ros1_file, sqlite_file
from vedette_core.bags.salvage.mcap_scan import ScannedMcapFile
from vedette_core.bags.storage import ZSTD_MAGIC, Storage
from vedette_core.errors import VedetteError
from vedette_core.names import natural_order

METADATA = "metadata.yaml"
_STORAGE_FILE = re.compile(r"(?P<bag>[^.].*?)(_\d+)?\.(mcap|db3|bag|bag\.active)(\.zstd?)?", re.I)
# From Lyrical on, the counter comes first, and each file has the time at which it was begun.
_COUNTER_FIRST = re.compile(r"(?P<counter>\d+)_(?P<bag>.*)_\d{4}(_\d\d){2}-\d\d(_\d\d){2}\.[\w.]+")
_FORMATS: dict[bytes, type[Storage]] = {
    mcap_file.MAGIC: ScannedMcapFile,
    sqlite_file.MAGIC: sqlite_file.SqliteFile,
    ros1_file.MAGIC: ros1_file.Ros1File,
}


def storage_files(bag: Path) -> tuple[list[Path], list[str]]:
    """The bag's files in order, and the names of those that its metadata lists but it lacks."""
    if not bag.exists():
        raise VedetteError(f"there is no bag at {bag}")
    if bag.is_file() and bag.name != METADATA:
        return [bag], []
    folder = bag if bag.is_dir() else bag.parent
    found = {}
    # A file that was being compressed is there twice, and only the plain one is whole.
    for file in sorted(folder.iterdir(), reverse=True):
        if _STORAGE_FILE.fullmatch(file.name) and file.is_file():
            found[_plain_name(file.name)] = file
    if not found:
        raise VedetteError(f"{folder} is not a bag: it holds no .mcap, .db3 or .bag file")
    listed = _listed_names(folder / METADATA)
    own = {_bag_name(name) for name in listed if name in found}
    names = [name for name in found if not own or _bag_name(name) in own]
    if _are_of_several_bags(names):
        if not own:
            example = found[names[-1]]
            raise VedetteError(f"{folder} holds several bags; name one, such as {example}")
        names = [name for name in names if name in listed]
    files = [found[name] for name in sorted(names, key=natural_order)]
    return files, [name for name in listed if own and name not in found]


def open_storage(file: Path, resources: ExitStack) -> Storage | None:
    """None for a file that was cut short before its first message. Raises ValueError."""
    with file.open("rb") as stream:
        start = stream.read(16)
    if start.startswith(ZSTD_MAGIC):
        return open_storage(_unpacked(file, resources), resources)
    for magic, storage_type in _FORMATS.items():
        if start.startswith(magic):
            storage = storage_type(file)
            try:
                storage.open(resources)
            except (struct.error, KeyError, TypeError, McapError, ReaderError) as error:
                raise ValueError(f"it is damaged ({error})") from None
            return storage
        if magic.startswith(start.rstrip(b"\0")):
            return None
    raise ValueError("it is not an MCAP, rosbag2 SQLite or ROS 1 file")


def _unpacked(file: Path, resources: ExitStack) -> Path:
    plain = Path(resources.enter_context(TemporaryDirectory(prefix="vedette-")), file.stem)
    # An error leaves the part before it, which is then read as a file that was cut short.
    with file.open("rb") as packed, plain.open("wb") as out, suppress(zstandard.ZstdError):
        reader = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
        shutil.copyfileobj(reader, out)
    return plain


def _listed_names(metadata: Path) -> list[str]:
    """The files hold everything else that the metadata says, so a broken one is no loss."""
    try:
        loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
        content = yaml.load(metadata.read_bytes(), loader)["rosbag2_bagfile_information"]
        return [_plain_name(Path(path).name) for path in content["relative_file_paths"]]
    except (OSError, yaml.YAMLError, KeyError, TypeError):
        return []


def _plain_name(name: str) -> str:
    return re.sub(r"\.zstd?$", "", name)


def _bag_name(name: str) -> str:
    if match := _COUNTER_FIRST.fullmatch(name):
        return f"*_{match['bag']}_*"
    match = _STORAGE_FILE.fullmatch(name)
    return match["bag"] if match else name


def _are_of_several_bags(names: list[str]) -> bool:
    """Where the counter comes first, two bags may share a name, but each counts from 0."""
    counters = [match["counter"] for name in names if (match := _COUNTER_FIRST.fullmatch(name))]
    return len(set(map(_bag_name, names))) > 1 or len(set(counters)) < len(counters)
