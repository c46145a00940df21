import shutil
import sqlite3
import tracemalloc

import numpy as np
import pytest
import zstandard
from mcap.writer import CompressionType, IndexType
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from vedette_core.bags import Bag, BagWriter, message_type, new_header
from vedette_core.bags.files import storage_files
from vedette_core.config.rig import Rig
from vedette_core.errors import VedetteError

JOY = message_type("sensor_msgs/msg/Joy")
START = 1_700_000_000 * 10**9
COUNT = 600
NOISE = np.random.default_rng(0).random((COUNT, 200), np.float32) + 1


def joy(index):
    return JOY.new(header=new_header(START + index), axes=NOISE[index % COUNT], buttons=[index])


def topic(index):
    return "/b" if index % 3 else "/a"


def write_rosbag2(path, storage="SQLITE3", compression=None, indices=range(COUNT)):
    writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        store = get_typestore(Stores.LATEST)
        links = {
            name: writer.add_connection(name, JOY.name, typestore=store) for name in ("/a", "/b")
        }
        for index in indices:
            writer.write(links[topic(index)], START + index, JOY.encode(joy(index)))
    return path


def write_mcap(path, indices=range(COUNT), **options):
    with path.open("wb") as file:
        writer = McapWriter(file, **{"chunk_size": 20_000} | options)
        writer.start("ros2")
        schema = writer.register_schema(JOY.name, "ros2msg", JOY.definition.encode())
        channels = {name: writer.register_channel(name, "cdr", schema) for name in ("/a", "/b")}
        for index in indices:
            writer.add_message(channels[topic(index)], START + index, JOY.encode(joy(index)), 0)
        writer.finish()
    return path


def write_ros1(path, compression=None):
    store = get_typestore(Stores.ROS1_NOETIC)
    writer = rosbag1.Writer(path)
    writer.chunk_threshold = 20_000
    if compression:
        writer.set_compression(writer.CompressionFormat[compression])
    with writer:
        links = {
            name: writer.add_connection(name, JOY.name, typestore=store) for name in ("/a", "/b")
        }
        for index in range(COUNT):
            message = joy(index)
            message.header.seq = index
            writer.write(
                links[topic(index)], START + index, store.serialize_ros1(message, JOY.name)
            )
    return path


WRITERS = {
    "sqlite": lambda path: write_rosbag2(path),
    "sqlite, file zstd": lambda path: write_rosbag2(path, "SQLITE3", "FILE"),
    "sqlite, message zstd": lambda path: write_rosbag2(path, "SQLITE3", "MESSAGE"),
    "mcap": lambda path: write_rosbag2(path, "MCAP"),
    "mcap, file zstd": lambda path: write_rosbag2(path, "MCAP", "FILE"),
    "mcap, message zstd": lambda path: write_rosbag2(path, "MCAP", "MESSAGE"),
    "mcap, chunk zstd": write_mcap,
    "mcap, chunk lz4": lambda path: write_mcap(path, compression=CompressionType.LZ4),
    "mcap, no chunks": lambda path: write_mcap(path, use_chunking=False),
    "mcap, no index": lambda path: write_mcap(path, index_types=IndexType.NONE),
    "ros1": write_ros1,
    "ros1, bz2": lambda path: write_ros1(path, "BZ2"),
    "ros1, lz4": lambda path: write_ros1(path, "LZ4"),
}


def read_indices(path):
    """Which messages the bag gives, each checked in full."""
    with Bag(path) as bag:
        found = list(bag.messages())
        assert sum(info.count for info in bag.topics.values()) == len(found)
        if found:
            assert (bag.start_ns, bag.end_ns) == (found[0][1], found[-1][1])
        for (name, log_ns, message), (_, _, cdr) in zip(found, bag.raw(), strict=True):
            index = log_ns - START
            assert (name, message.buttons[0], cdr) == (topic(index), index, JOY.encode(joy(index)))
        return [log_ns - START for _, log_ns, _ in found], bag.warnings


def data_file(path):
    return max(path.iterdir(), key=lambda file: file.stat().st_size) if path.is_dir() else path


@pytest.mark.parametrize("kind", WRITERS)
def test_every_format_gives_the_same_messages(kind, tmp_path):
    path = WRITERS[kind](tmp_path / "bag")
    assert read_indices(path) == (list(range(COUNT)), [])
    with Bag(path) as bag:
        assert bag.topics == {"/a": (JOY.name, 200), "/b": (JOY.name, 400)}
        assert [name for name, _, _ in bag.messages(["/a", "/absent"])] == ["/a"] * 200
        assert not list(bag.messages([]))
    if path.is_dir():
        assert read_indices(path / "metadata.yaml") == read_indices(data_file(path))
        (path / "metadata.yaml").unlink()
        assert read_indices(path) == (list(range(COUNT)), [])


@pytest.mark.parametrize("zero_filled", [False, True])
@pytest.mark.parametrize("kind", WRITERS)
def test_a_cut_gives_what_came_before_it(kind, zero_filled, tmp_path):
    path = WRITERS[kind](tmp_path / "bag")
    whole = data_file(path).read_bytes()
    for share in (0.7, 0.35):
        kept = whole[: int(len(whole) * share)]
        data_file(path).write_bytes(kept.ljust(len(whole) * zero_filled, b"\0"))
        indices, warnings = read_indices(path)
        assert indices == list(range(len(indices)))
        # A zstd block of 128 kB is lost whole.
        assert len(indices) > COUNT * (share - (0.3 if "file zstd" in kind else 0.07))
        assert "cut short" in warnings[0]


@pytest.mark.parametrize("kind", ["sqlite", "mcap, chunk zstd", "mcap, no chunks", "ros1"])
def test_no_cut_or_damage_raises_anything_but_a_clear_error(kind, tmp_path):
    file = data_file(WRITERS[kind](tmp_path / "bag"))
    whole, rng = file.read_bytes(), np.random.default_rng(1)
    places = [*range(0, 200, 13), *rng.integers(len(whole), size=15), len(whole) - 30]
    opened = 0
    for at in places:
        for content in (whole[:at], whole[:at] + rng.bytes(24) + whole[at + 24 :]):
            file.write_bytes(content)
            try:
                with Bag(file) as bag:
                    opened += bool(list(bag.messages()))
            except VedetteError as error:
                assert str(file) in str(error)
    assert opened > 10


def test_a_long_sqlite_bag_gives_every_row_before_the_cut(tmp_path):
    file = data_file(write_rosbag2(tmp_path / "bag", indices=range(6000)))
    whole = file.read_bytes()
    for share in (0.9, 0.55, 0.2):
        file.write_bytes(whole[: int(len(whole) * share)])
        indices, _ = read_indices(file)
        assert indices == list(range(len(indices)))
        assert len(indices) > 6000 * (share - 0.02)


def test_a_cut_sqlite_bag_keeps_messages_longer_than_a_page(tmp_path):
    file = data_file(write_rosbag2(tmp_path / "bag", indices=[]))
    written = [NOISE.tobytes()[: 3000 + 531 * index] for index in range(40)]
    with sqlite3.connect(file) as database:
        database.executemany("INSERT INTO messages VALUES (NULL, 1, ?, ?)", enumerate(written))
    file.write_bytes(file.read_bytes()[:-100_000])
    with Bag(file) as bag:
        found = [cdr for _, _, cdr in bag.raw()]
    assert len(found) >= 34
    assert found == written[: len(found)]


def test_messages_still_in_the_write_ahead_log_are_read(tmp_path):
    file = data_file(write_rosbag2(tmp_path / "bag", indices=range(3)))
    database = sqlite3.connect(file, isolation_level=None)
    database.execute("PRAGMA journal_mode = WAL")
    database.execute("INSERT INTO messages VALUES (4, 1, ?, ?)", (START + 3, JOY.encode(joy(3))))
    crashed = shutil.copytree(file.parent, tmp_path / "crashed")
    database.close()
    before = {part: part.read_bytes() for part in crashed.iterdir()}
    assert read_indices(crashed)[0] == [0, 1, 2, 3]
    assert {part: part.read_bytes() for part in crashed.iterdir()} == before


def test_split_files_and_overlapping_chunks_come_in_time_order(tmp_path):
    shuffled = np.random.default_rng(0).permutation(COUNT).tolist()
    for part in range(12):
        write_mcap(tmp_path / f"run_{part}.mcap", shuffled[part::12], chunk_size=5000)
    assert read_indices(tmp_path) == (list(range(COUNT)), [])


def write_lyrical_bag(folder, prefix, parts, hour=9):
    names = [f"{n}_{prefix}_2026_06_01-{hour:02}_{n:02}_30.mcap" for n in range(parts)]
    for part, name in enumerate(names):
        write_mcap(folder / name, range(5 * part, 5 * part + 5))
    return names


def test_files_named_with_the_counter_first_are_one_bag(tmp_path):
    names = write_lyrical_bag(tmp_path, "yard_2", 12)
    assert storage_files(tmp_path) == ([tmp_path / name for name in names], [])
    assert read_indices(tmp_path) == (list(range(60)), [])


@pytest.mark.parametrize("other_prefix", ["rosbag2", "yard"])
def test_two_bags_named_with_the_counter_first_are_not_mixed(other_prefix, tmp_path):
    names = write_lyrical_bag(tmp_path, "rosbag2", 2)
    write_lyrical_bag(tmp_path, other_prefix, 3, hour=10)
    with pytest.raises(VedetteError, match="several bags"):
        read_indices(tmp_path)
    (tmp_path / "metadata.yaml").write_text(
        f"rosbag2_bagfile_information: {{relative_file_paths: {names}}}"
    )
    assert read_indices(tmp_path) == (list(range(10)), [])


def test_messages_logged_before_simulated_time_began_are_kept(tmp_path):
    with BagWriter(tmp_path / "a.mcap") as writer:
        for log_ns in (0, 5):
            writer.write("/a", JOY.name, log_ns, joy(0))
            writer.flush()
    with Bag(writer.path) as bag:
        assert [log_ns for _, log_ns, _ in bag.messages()] == [0, 5]


def test_lost_parts_of_a_split_bag_are_reported(tmp_path):
    write_mcap(tmp_path / "run_0.mcap", range(10))
    (tmp_path / "run_2.mcap").touch()
    write_mcap(tmp_path / "decisions.mcap", range(10, 20))
    (tmp_path / "metadata.yaml").write_text(
        "rosbag2_bagfile_information: {relative_file_paths: [run_0.mcap, run_1.mcap]}"
    )
    indices, (missing, empty) = read_indices(tmp_path)
    assert indices == list(range(10))
    assert "run_1.mcap is missing" in missing
    assert "run_2.mcap was cut short" in empty


def test_a_damaged_chunk_is_an_error_and_not_a_silent_gap(tmp_path):
    path = write_mcap(tmp_path / "a.mcap", compression=CompressionType.NONE)
    path.write_bytes(path.read_bytes().replace(NOISE[300].tobytes(), NOISE[0].tobytes()))
    with pytest.raises(VedetteError, match=r"a\.mcap: damaged at .*mcap recover"):
        read_indices(path)


def test_a_bag_with_no_definitions_uses_known_types_and_names_unknown_ones(tmp_path):
    path = write_rosbag2(tmp_path / "bag", indices=range(6))
    with sqlite3.connect(data_file(path)) as database:
        database.execute("DROP TABLE message_definitions")
        database.execute("UPDATE topics SET type = 'lab/msg/Secret' WHERE name = '/b'")
    with Bag(path) as bag:
        assert [message.buttons[0] for _, _, message in bag.messages(["/a"])] == [0, 3]
        with pytest.raises(VedetteError, match="/b: the message type lab/msg/Secret is unknown"):
            list(bag.messages())


def test_what_is_not_a_bag_is_named(tmp_path):
    for name in ("empty", "two"):
        (tmp_path / name).mkdir()
    write_mcap(tmp_path / "two/monday.mcap", [0])
    write_mcap(tmp_path / "two/tuesday.mcap", [0])
    (tmp_path / "notes.mcap").write_text("hello")
    (tmp_path / "notes.zstd").write_bytes(zstandard.compress(b"hello"))
    (tmp_path / "nothing.db3").touch()
    for name, problem in {
        "absent": "there is no bag at",
        "empty": "holds no .mcap",
        "two": "several bags",
        "notes.mcap": "not an MCAP",
        "notes.zstd": "not an MCAP",
        "nothing.db3": "it is empty",
    }.items():
        with pytest.raises(VedetteError, match=problem):
            Bag(tmp_path / name)


def test_a_bag_is_checked_against_a_rig(tmp_path):
    def check(**topics):
        sensors = {name: {"topic": name, "type": kind, "rate": 1} for name, kind in topics.items()}
        return bag.check_rig(Rig(sensors=sensors))

    with Bag(write_mcap(tmp_path / "a.mcap", range(3))) as bag:
        assert check(a=JOY.name) == []
        assert "no /bb for the sensor 'bb'; did you mean '/b'" in check(a=JOY.name, bb=JOY.name)[0]
        with pytest.raises(VedetteError, match="none of the rig's topics"):
            check(c=JOY.name)
        with pytest.raises(VedetteError, match="/a is a sensor_msgs/msg/Joy, but"):
            check(a="sensor_msgs/Imu")


def test_memory_does_not_grow_with_the_bag(tmp_path):
    peaks = []
    data = JOY.encode(joy(0))
    for count in (4_000, 40_000):
        with BagWriter(tmp_path / f"{count}.mcap") as writer:
            for index in range(count):
                writer.write_raw("/a", JOY.name, index, data)
        tracemalloc.start()
        with Bag(writer.path) as bag:
            assert sum(1 for _ in bag.raw()) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("audio_ros1", 1603),
        ("db3_zstd_file", 6),
        ("images_zstd_messages", 2),
        ("imu_sqlite3", 4695),
    ],
)
def test_other_peoples_bags(data_dir, name, count):
    with Bag(data_dir / "bags" / name) as bag:
        assert (len(list(bag.messages())), bag.warnings) == (count, [])


def test_a_real_bag_reads_as_rosbags_reads_it(data_dir):
    path = data_dir / "bags/imu_sqlite3"
    store = get_typestore(Stores.ROS2_HUMBLE)
    with Bag(path) as bag, AnyReader([path], default_typestore=store) as reader:
        for ours, (link, log_ns, data) in zip(bag.messages(), reader.messages(), strict=True):
            theirs = reader.deserialize(data, link.msgtype)
            encode = bag.message_type(link.topic).encode
            assert (*ours[:2], encode(ours[2])) == (link.topic, log_ns, encode(theirs))
