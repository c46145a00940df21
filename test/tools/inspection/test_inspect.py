import json

import cv2
import numpy as np
import pytest

from vedette_core.bags import BagWriter, new_header, new_message
from vedette_core.config.rig import IMAGE, SAMPLE_BLOCK, load_rig
from vedette_core.units import to_ns

START = 1_700_000_000
AUDIO = "audio_common_msgs/msg/AudioData"


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    """Ten seconds of a robot with the usual troubles."""
    rng = np.random.default_rng(0)
    path = tmp_path_factory.mktemp("bags") / "run $1^$"

    def send(topic, type_name, times, stamp=lambda time: START + time, **fields):
        for time in times:
            header = {"header": new_header(to_ns(stamp(time)))} if stamp else {}
            message = new_message(type_name, **header, **fields)
            writer.write(topic, type_name, to_ns(START + time + rng.uniform(0.002, 0.004)), message)

    def every(period, first=0.0):
        return np.arange(first, 10, period)

    with BagWriter(path) as writer:
        times = every(0.01)
        times = times[(times < 4) | (times > 5.495)]
        send("/imu/data", "sensor_msgs/msg/Imu", times, linear_acceleration={"x": 1, "z": 9.8})
        joints = {"name": ["left", "arm.1"], "effort": [1, 2], "velocity": [np.nan] * 2}
        send("/joints", "sensor_msgs/msg/JointState", every(0.05), lambda _: 0, **joints)
        scan = {"ranges": [*range(99), np.inf], "range_max": 99.0}
        send("/scan", "sensor_msgs/msg/LaserScan", every(0.1), lambda t: START + t - 37, **scan)
        picture = {"height": 2, "width": 2, "step": 6, "encoding": "rgb8", "data": range(12)}
        send("/camera/image_raw", IMAGE, every(0.2, 3), **picture)
        send("/geophone", SAMPLE_BLOCK, every(0.1), rate=500.0, channels=1, data=range(50))
        send("/audio/audio", AUDIO, every(0.1), None, data=bytes(3200))
        send("/talk", "std_msgs/msg/String", every(1), None)
        send("/rosout", "rcl_interfaces/msg/Log", every(1), None)
    return path


def test_rates_gaps_and_offsets(vedette, bag):
    topics = {
        one["topic"]: one for one in json.loads(vedette("inspect", bag, "--json").out)["topics"]
    }
    imu = topics["/imu/data"]
    assert (imu["type"], imu["count"], imu["gaps"]) == ("sensor_msgs/msg/Imu", 850, 1)
    assert [imu[key] for key in ("rate", "longest_gap", "longest_gap_at", "clock_offset")] == (
        pytest.approx([100, 1.51, 3.99, 0.003], abs=0.005)
    )
    assert topics["/scan"]["clock_offset"] == pytest.approx(37, abs=0.01)
    assert (topics["/talk"]["clock_offset"], topics["/talk"]["gaps"]) == (None, 0)


def test_each_trouble_is_told_with_its_fix(vedette, bag):
    notes = [line.strip() for line in vedette("inspect", bag).out.splitlines()[10:]]
    assert notes == [
        "/camera/image_raw starts late, at 3.0 s",
        "/imu/data has its longest gap, 1.51 s, at 4.0 s",
        "/joints has stamps that are zero; give it `stamp: arrival` in the rig",
        "/rosout cannot be a sensor: it is ROS's own bookkeeping",
        "/scan has stamps 37.0 s behind the others'; synchronise its clock, "
        "or give it `stamp: arrival` or `offset: 37.00`",
        "/talk cannot be a sensor: this std_msgs/msg/String holds no numbers",
    ]


def test_the_starting_rig_loads_and_fits_the_bag(vedette, bag, tmp_path):
    assert vedette("inspect", bag, "--write-rig", tmp_path / "rig.yaml").code == 0
    sensors = load_rig(tmp_path / "rig.yaml").sensors
    assert {name: (s.rate, s.stamp, s.fields) for name, s in sensors.items()} == {
        "audio_audio": (16000, "header", ()),
        "camera": (5, "header", ()),
        "geophone": (500, "header", ()),
        "imu": (100, "header", ("linear_acceleration.x", "linear_acceleration.z")),
        "joints": (20, "arrival", ("effort['arm.1']", "effort.left")),
        "scan": (10, "arrival", ("ranges",)),
    }


def test_the_labels_template_and_the_plot(vedette, bag, tmp_path):
    labels, plot = bag.parent / "labels.csv", tmp_path / "plot.png"
    assert vedette("inspect", bag, "--write-labels", labels, "--plot", plot).code == 0
    assert labels.read_text() == f"bag,start,end,label,group,split\n{bag.name},,,,,\n"
    six_panels = cv2.imread(str(plot)).shape[0]
    vedette("inspect", bag, "--topic", "imu/data", "--plot", plot)
    assert 3 * cv2.imread(str(plot)).shape[0] < six_panels


def test_wrong_requests_write_nothing(vedette, bag, tmp_path):
    (tmp_path / "mine.csv").write_text("hours of work")
    for arguments, message in [
        (["--write-labels", tmp_path / "mine.csv"], "already exists"),
        (["--topic", "/imu/dat"], "did you mean '/imu/data'"),
        (["--topic", "/talk", "--write-rig", tmp_path / "rig.yaml"], "no topic that can be"),
        (["--plot", tmp_path / "plot.doc"], ".png"),
        ([tmp_path / "absent", "--write-rig", tmp_path / "rig.yaml"], "no bag at"),
    ]:
        outcome = vedette("inspect", bag, *arguments)
        assert (outcome.code, message in outcome.err) == (1, True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["hours of work"]


def test_a_cut_bag_is_inspected_with_a_warning(vedette, data_dir, tmp_path):
    whole = (data_dir / "bags/imu_sqlite3/rosbag2_test_0.db3").read_bytes()
    (tmp_path / "cut.db3").write_bytes(whole[: len(whole) // 2])
    outcome = vedette("inspect", tmp_path / "cut.db3")
    assert "cut short" in outcome.err
    assert "25.0 Hz" in outcome.out


def test_real_audio_gets_its_rate_and_channels(vedette, data_dir, tmp_path):
    vedette("inspect", data_dir / "bags/audio_ros1", "--write-rig", tmp_path / "rig.yaml")
    audio = load_rig(tmp_path / "rig.yaml").sensors["audio"]
    assert (audio.rate, audio.channels) == (44100, 2)


@pytest.mark.parametrize(
    ("option", "name"),
    [
        ("--write-rig", "rig.yaml"),
        ("--write-labels", "labels.csv"),
        ("--plot", "plot.png"),
        ("--plot", "plot.svg"),
    ],
)
def test_only_its_own_unedited_output_is_replaced(vedette, bag, tmp_path, option, name):
    out = tmp_path / name
    command = ("inspect", bag, "--topic", "/scan", option, out)
    assert [vedette(*command).code for _ in range(2)] == [0, 0]
    own = out.read_bytes()
    for theirs in (own.replace(b",,,,,", b",,,ice,,").replace(b"s", b"S", 1), own + b"x", b"mine"):
        out.write_bytes(theirs)
        assert "already exists" in vedette(*command).err
        assert out.read_bytes() == theirs
