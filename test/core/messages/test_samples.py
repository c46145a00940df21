from contextlib import suppress
from math import inf, nan

import numpy as np
import pytest

from vedette_core.bags import message_type, new_header, new_message
from vedette_core.config.rig import Sensor
from vedette_core.errors import MessageError
from vedette_core.messages.samples import (
    OtherPublisherError,
    sample_reader,
    sample_writer,
    stamp_ns,
    vector_channels,
)

XYZ = {"x": 1.0, "y": 2.0, "z": 3.0}
JOINTS = {"name": ["wrist", "arm.1"], "position": [1, 2], "velocity": [3, 4]}
SCAN = {"range_max": 10.0, "ranges": [1, inf, -inf, nan, 2], "intensities": [5] * 5}

# Type, fields of the message, the rig's fields, and the values that they give.
CASES = [
    ("sensor_msgs/Imu", {"linear_acceleration": XYZ}, [], [0, 0, 0, 1, 2, 3]),
    ("sensor_msgs/Imu", {"angular_velocity": XYZ}, ["angular_velocity.z"], [3]),
    ("geometry_msgs/WrenchStamped", {"wrench": {"torque": XYZ}}, [], [0, 0, 0, 1, 2, 3]),
    ("nav_msgs/Odometry", {"twist": {"twist": {"linear": XYZ}}}, [], [1, 2, 3, 0, 0, 0]),
    ("nav_msgs/Odometry", {"twist": {"twist": {"linear": XYZ}}}, ["twist"], [1, 2, 3, 0, 0, 0]),
    ("sensor_msgs/JointState", JOINTS, [], [2, 1, 4, 3]),
    ("sensor_msgs/JointState", JOINTS, ["velocity.wrist", "position[arm.1]"], [3, 2]),
    ("sensor_msgs/LaserScan", SCAN, [], [1, 10, 0, 10, 2]),
    ("sensor_msgs/LaserScan", SCAN, ["ranges[::2]", "intensities.0"], [1, 0, 2, 5]),
    ("sensor_msgs/Range", {"range": inf, "max_range": 4.0}, [], [4]),
    ("sensor_msgs/Joy", {"axes": [0.5], "buttons": [1, 0]}, [], [0.5, 1, 0]),
    ("std_msgs/Float64", {"data": 2.5}, [], [2.5]),
    ("std_msgs/Bool", {"data": True}, [], [1]),
    ("std_msgs/Byte", {"data": 7}, [], [7]),
    ("std_msgs/ByteMultiArray", {"data": [200, 1]}, [], [200, 1]),
    ("std_msgs/Int16MultiArray", {"data": [-4, 5, 6]}, [], [-4, 5, 6]),
    ("std_msgs/Float32MultiArray", {"data": [4, 5, 6]}, ["data.-1", "data[0:2]"], [6, 4, 5]),
    ("geometry_msgs/Polygon", {"points": [XYZ, {}]}, [], [1, 2, 3, 0, 0, 0]),
    ("geometry_msgs/Polygon", {"points": [{}, XYZ]}, ["points[1].y"], [2]),
]


def make(type_name, fields=(), **content):
    sensor = Sensor(topic="a", type=type_name, rate=10, fields=fields)
    return sensor, new_message(sensor.type, **content)


def as_rclpy(type_name, message):
    serialization = pytest.importorskip("rclpy.serialization")
    package, _, name = type_name.split("/")
    ros_type = getattr(pytest.importorskip(f"{package}.msg"), name)
    return serialization.deserialize_message(message_type(type_name).encode(message), ros_type)


@pytest.mark.parametrize("library", ["rosbags", "rclpy"])
@pytest.mark.parametrize(("type_name", "content", "fields", "values"), CASES)
def test_fields_are_read_and_written(type_name, content, fields, values, library):
    sensor, message = make(type_name, fields, **content)
    if library == "rclpy":
        message = as_rclpy(sensor.type, message)
    read = sample_reader(sensor)
    assert list(read(message)) == values

    others = np.arange(len(values), dtype=np.float32)
    changed = sample_writer(sensor)(message, others)
    assert list(read(changed)) == list(others)
    assert list(read(message)) == values
    if library == "rosbags":
        known = message_type(sensor.type)
        assert list(read(known.decode(known.encode(changed)))) == list(others)


def test_a_stamp_needs_a_header():
    assert stamp_ns(new_message("sensor_msgs/msg/Imu", header=new_header(2_000_000_003))) == (
        2_000_000_003
    )
    assert stamp_ns(new_message("std_msgs/msg/Float32")) is None


def test_a_custom_type_needs_no_code():
    known = message_type("lab/msg/Probe", "int32 KIND=3\nstring unit\nint16 depth\nfloat32[2] pair")
    sensor = Sensor(topic="a", type="lab/Probe", rate=1)
    message = known.decode(known.encode(known.new(unit="mm", depth=-7, pair=[1, 2])))
    assert list(sample_reader(sensor)(message)) == [-7, 1, 2]


def test_joints_are_followed_by_name_and_other_publishers_are_told_apart():
    sensor, message = make(
        "sensor_msgs/JointState", ["position[arm.1]", "position.wrist"], **JOINTS
    )
    read = sample_reader(sensor)
    reordered = new_message(sensor.type, name=["arm.1", "wrist"], position=[2, 1])
    assert read(message) == read(reordered)
    with pytest.raises(OtherPublisherError):
        read(new_message(sensor.type, name=["gripper"], position=[0]))
    with pytest.raises(MessageError, match=r"no joint 'arm\.1'") as caught:
        read(new_message(sensor.type, name=["wrist"], position=[0]))
    assert not isinstance(caught.value, OtherPublisherError)


def test_publishers_that_share_a_topic_need_named_joints():
    sensor, message = make("sensor_msgs/JointState", ["position"], **JOINTS)
    read = sample_reader(sensor)
    read(message)
    with pytest.raises(MessageError, match="name yours in `fields`"):
        read(new_message(sensor.type, name=["hip", "knee"], position=[0, 0]))


def test_a_list_that_grows_is_not_cut_to_fit():
    sensor, message = make("geometry_msgs/Polygon", points=[XYZ])
    read = sample_reader(sensor)
    assert [len(read(one)) for one in (message, new_message(sensor.type, points=[XYZ] * 2))] == [
        3,
        6,
    ]


def test_another_publisher_may_come_first():
    sensor, message = make("sensor_msgs/JointState", ["position.wrist"], **JOINTS)
    read = sample_reader(sensor)
    with pytest.raises(OtherPublisherError):
        read(new_message(sensor.type, name=["gripper"], position=[0]))
    assert list(read(message)) == [1]


def test_a_joint_that_never_comes_is_a_fault():
    sensor, message = make("sensor_msgs/JointState", ["position.wirst"], **JOINTS)
    read = sample_reader(sensor)
    with pytest.raises(MessageError, match="did you mean 'wrist'"):
        for _ in range(50):
            with suppress(OtherPublisherError):
                read(message)


@pytest.mark.parametrize(
    ("type_name", "content", "fields", "message"),
    [
        ("sensor_msgs/Imu", {}, ["linear_aceleration.x"], "did you mean 'linear_acceleration'"),
        ("sensor_msgs/Imu", {}, ["orientation.x.y"], "nothing lies under 'x'"),
        ("sensor_msgs/Imu", {}, ["header.frame_id"], "holds no numbers"),
        ("sensor_msgs/JointState", JOINTS, ["effort.wrist"], "0 values has no entry 'wrist'"),
        ("sensor_msgs/LaserScan", {"ranges": [nan, nan]}, [], "every distance is NaN"),
        ("sensor_msgs/Range", {"range": nan}, [], "NaN"),
        ("std_msgs/String", {}, [], "holds no numbers"),
        ("std_msgs/Int8MultiArray", {"data": [0] * 5000}, [], "limit of 4096"),
    ],
)
def test_an_unusable_message_says_why(type_name, content, fields, message):
    sensor, bad = make(type_name, fields, **content)
    with pytest.raises(MessageError, match=message):
        sample_reader(sensor)(bad)


def test_integers_saturate_when_written():
    sensor, message = make("std_msgs/Int8MultiArray", data=[0, 0])
    assert list(sample_writer(sensor)(message, np.array([300.0, -1.6])).data) == [127, -2]
    sensor, message = make("std_msgs/UInt8", data=100)
    assert sample_writer(sensor)(message, np.array([500.0])).data == 255


@pytest.mark.parametrize(
    ("kind", "fields", "vectors"),
    [
        ("sensor_msgs/msg/Imu", [], [[0, 1, 2], [3, 4, 5]]),
        ("sensor_msgs/msg/Imu", ["orientation_covariance", "angular_velocity"], [[9, 10, 11]]),
        ("sensor_msgs/msg/Imu", [f"angular_velocity.{axis}" for axis in "zxy"], [[1, 2, 0]]),
        ("sensor_msgs/msg/Imu", ["angular_velocity.x", "linear_acceleration"], [[1, 2, 3]]),
        ("sensor_msgs/msg/Imu", ["orientation"], []),
        ("geometry_msgs/msg/Vector3", [], [[0, 1, 2]]),
        ("geometry_msgs/msg/PointStamped", [], []),
        ("sensor_msgs/msg/Image", [], []),
    ],
)
def test_whole_vectors_are_known_from_the_message_type(kind, fields, vectors):
    sensor = Sensor(topic="a", type=kind, rate=10, fields=fields)
    assert vector_channels(sensor, new_message(kind)) == vectors
