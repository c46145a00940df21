import shutil

import pytest
from mcap.reader import make_reader
from rosbags.highlevel import AnyReader

from vedette_core.bags import Bag, BagWriter, message_type, new_message, writer
from vedette_core.errors import VedetteError

FLOAT = "std_msgs/msg/Float32"


def write_numbers(bag, numbers):
    for number in numbers:
        bag.write("level", FLOAT, number, new_message(FLOAT, data=number))


def numbers_in(path):
    with Bag(path) as bag:
        return [message.data for _, _, message in bag.messages()]


@pytest.mark.parametrize("name", ["run", "run.mcap"])
def test_other_readers_open_the_bag(name, tmp_path):
    with BagWriter(tmp_path / name) as bag:
        write_numbers(bag, [5, 6, 7])
    with AnyReader([tmp_path / name]) as reader:
        assert (reader.start_time, reader.message_count) == (5, 3)
        found = [
            (link.topic, reader.deserialize(data, FLOAT).data)
            for link, _, data in reader.messages()
        ]
    assert found == [("/level", 5), ("/level", 6), ("/level", 7)]
    with next(tmp_path.rglob("*.mcap")).open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        assert (reader.get_header().profile, len(list(reader.iter_messages()))) == ("ros2", 3)


def test_rosbag2_opens_the_bag(tmp_path):
    rosbag2_py = pytest.importorskip("rosbag2_py")
    with BagWriter(tmp_path / "run") as bag:
        write_numbers(bag, [5])
    reader = rosbag2_py.SequentialReader()
    storage = rosbag2_py.StorageOptions(str(tmp_path / "run"), "mcap")
    reader.open(storage, rosbag2_py.ConverterOptions("", ""))
    assert reader.read_next()[::2] == ("/level", 5)


def test_a_custom_definition_travels_in_the_bag(tmp_path):
    known = message_type("lab/msg/Depth", "float64 metres")
    with BagWriter(tmp_path / "run") as bag:
        bag.define(known.name, known.definition)
        bag.write("/depth", known.name, 1, known.new(metres=2.5))
    with Bag(tmp_path / "run") as bag:
        assert next(bag.messages())[2].metres == 2.5


def test_a_failure_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), BagWriter(tmp_path / "run") as bag:
        write_numbers(bag, [1])
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_a_live_bag_is_on_disk_before_it_is_closed(tmp_path, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(writer.time, "monotonic", lambda: clock[0])
    with BagWriter(tmp_path / "run", live=True) as bag:
        for tenth in range(24):
            clock[0] = tenth / 10
            write_numbers(bag, [tenth])
        killed = shutil.copytree(tmp_path / "run", tmp_path / "killed")
    assert numbers_in(killed) == list(range(21))
    assert "message_count: 21" in (killed / "metadata.yaml").read_text()
    assert numbers_in(tmp_path / "run") == list(range(24))


def test_recordings_and_other_folders_are_never_written_over(tmp_path):
    with BagWriter(tmp_path / "run") as bag:
        write_numbers(bag, [1])
    for path, live in [
        (tmp_path / "run", True),
        (tmp_path / "run/run_0.mcap", True),
        (tmp_path / "run", False),
        (tmp_path / "run/run_0.mcap", False),
        (tmp_path, False),
    ]:
        with pytest.raises(VedetteError, match="already exists"):
            BagWriter(path, live=live)
    assert numbers_in(tmp_path / "run") == [1]


def test_an_empty_bag_opens(tmp_path):
    BagWriter(tmp_path / "run").close()
    with Bag(tmp_path / "run") as bag:
        assert (bag.topics, bag.warnings, list(bag.messages())) == ({}, [], [])
