"""Positions, clocks, angles and rotations become signals, in standard and in custom types."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from support.meanings import RATE, TIMES, learnt, signal, windows
from vedette_core.bags import message_type, new_message
from vedette_core.errors import MessageError
from vedette_core.messages.samples import sample_reader, sample_writer

CUSTOM, FIX, IMU = "lab/msg/Probe", "sensor_msgs/msg/NavSatFix", "sensor_msgs/msg/Imu"
JOINTS, ARRAY = "sensor_msgs/msg/JointState", "std_msgs/msg/Float64MultiArray"
SWAY = np.sin(2 * np.pi * 1.3 * TIMES)
NOISE = np.random.default_rng(0).normal(size=len(TIMES))
TRAVEL = np.cumsum(5 + SWAY) / RATE


def custom(definition, **columns):
    known = message_type(CUSTOM, f"std_msgs/Header header\n{definition}")
    rows = zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True)
    made = (known.new(**dict(zip(columns, row, strict=True))) for row in rows)
    return [known.decode(known.encode(message)) for message in made]


def wrap(angles, period=2 * np.pi):
    return (angles + period / 2) % period - period / 2


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("uint32 seq", np.arange(200)),
        ("uint8 n", np.arange(100, 300) % 256),
        ("uint64 time_us", (1.7e15 + 1e6 * TIMES + 3000 * NOISE).astype(int)),
        ("float64 t", 1.7e9 + TIMES),
        ("uint16 sensor_id", np.full(200, 7)),
        ("float32 spare", np.full(200, np.nan)),
    ],
)
def test_what_is_no_signal_is_left_out(field, values):
    messages = custom(f"{field}\nfloat32 load", **{field.split()[1]: values}, load=NOISE)
    sensor = learnt(CUSTOM, messages)
    assert sensor.reading.left_out == (field.split()[1],)
    assert sample_reader(sensor)(messages[3]) == pytest.approx([NOISE[3]])


@pytest.mark.parametrize(("name", "wobble"), [("left_ticks", 0), ("left", 10)])
def test_a_wheel_at_cruising_speed_is_no_clock(name, wobble):
    ticks = (1e5 * TIMES + wobble * SWAY).astype(int)
    reading = learnt(CUSTOM, custom(f"int32 {name}\nfloat32 load", **{name: ticks})).reading
    assert (reading.left_out, len(reading.changes)) == ((), 1)


def test_a_nested_time_is_left_out():
    messages = custom("builtin_interfaces/Time fired\nfloat32 load", load=NOISE)
    assert learnt(CUSTOM, messages).reading.left_out == ("fired.sec", "fired.nanosec")


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("float32 temperature", 20 + TIMES),
        ("float32 value", NOISE),
        ("float32 value", np.sin(TIMES)),
        ("float32 value", 6.2 * (SWAY > 0)),
        ("uint8 value", 255 * (SWAY > 0)),
        ("uint8 value", np.random.default_rng(0).integers(0, 256, 200)),
        ("uint8 mode", (TIMES // 3).astype(int)),
        ("uint8 count", (2 + 2 * SWAY).astype(int)),
        ("int32 count", (300 + 20 * NOISE).astype(int)),
        ("float32 roll", 5 * SWAY),
        ("float32 position", 0.3 * SWAY),
        ("float32 yaw_rate", SWAY),
        ("float32 encoder_velocity", SWAY),
        ("float32 tow_force", SWAY),
    ],
)
def test_a_level_is_read_as_it_stands(field, values):
    sensor = learnt(CUSTOM, custom(field, **{field.split()[1]: values}))
    assert sensor.reading.model_dump(exclude_defaults=True) == {}


@pytest.mark.parametrize(
    ("field", "scale", "stored"),
    [
        ("float64 unnamed", 1, lambda total: total),
        ("float64 odometer", 1, lambda total: total + 4e8),
        ("int16 left_ticks", 1000, lambda total: wrap(np.rint(total), 2**16).astype(int)),
        ("uint16 unnamed", 2000, lambda total: np.rint(total).astype(int) % 2**16),
        ("float32 unnamed", 1, wrap),
        ("float32 heading", 20, lambda total: total % 360),
    ],
)
def test_a_total_gives_its_rate_wherever_it_started(field, scale, stored):
    def run(start):
        return custom(field, **{field.split()[1]: stored(scale * (start + TRAVEL))})

    rates = signal(learnt(CUSTOM, run(0)), run(12345))[-1, 0] / scale
    assert rates == pytest.approx(5 + SWAY[-2 * RATE :], abs=0.03)


def test_lost_messages_and_jitter_put_no_spikes_in_a_rate():
    messages = custom("float64 odometer", odometer=5 * TIMES)
    came = np.flatnonzero(np.arange(200) % 7 != 3)
    times = (TIMES + 0.003 * NOISE)[came]
    rates = signal(learnt(CUSTOM, messages), [messages[at] for at in came], times)
    assert rates == pytest.approx(5, rel=0.02)


def test_a_sensor_with_one_sample_in_a_window_has_a_rate():
    times = np.arange(2, 40, 2.0)
    messages = custom("float64 odometer", odometer=3 * times)
    cut = windows(learnt(CUSTOM, messages, rate=0.5), messages, times)
    assert [window.values.item() for window in cut[1:]] == pytest.approx([3] * (len(cut) - 1))


def test_a_wheel_is_read_by_its_change_and_an_arm_by_its_place():
    names = ["elbow", "left", "rear_wheel"]
    rows = zip(SWAY, 30 * np.sin(TIMES), SWAY, strict=True)
    messages = [new_message(JOINTS, name=names, position=row) for row in rows]
    assert [change.channel for change in learnt(JOINTS, messages).reading.changes] == [1, 2]
    chosen = learnt(JOINTS, messages, levels="position.left", changes="position.elbow")
    assert [change.channel for change in chosen.reading.changes] == [0, 2]
    with pytest.raises(MessageError, match=r"`levels` names 'effort'.*position\.elbow"):
        learnt(JOINTS, messages, levels="effort")


def test_an_array_keeps_its_clock_as_a_rate_and_large_coordinates_their_detail():
    rows = zip(1.7e9 + TIMES, 5e6 + 0.02 * SWAY, NOISE, strict=True)
    messages = [new_message(ARRAY, data=row) for row in rows]
    clock, north, load = signal(learnt(ARRAY, messages), messages)[-1]
    assert clock == pytest.approx(1, abs=1e-4)
    assert north == pytest.approx(0.02 * RATE * np.diff(SWAY)[-2 * RATE :], abs=1e-5)
    assert load == pytest.approx(NOISE[-2 * RATE :])


def fixes(latitude, longitude, **fields):
    degrees = 0.04 * SWAY / 111_195
    east = wrap(longitude + degrees / np.cos(np.radians(latitude)), 360)
    return [
        new_message(FIX, latitude=latitude + north, longitude=east, **{"altitude": 90.0} | fields)
        for north, east in zip(degrees, east, strict=True)
    ]


@pytest.mark.parametrize("place", [(48, 110), (-70, 180)])
def test_the_same_motion_reads_the_same_anywhere_on_earth(place):
    sensor = learnt(FIX, fixes(0, 0), fields=["latitude", "longitude", "altitude"])
    speed = 0.04 * RATE * np.diff(SWAY)[-2 * RATE :]
    expected = np.array([speed, speed, 0 * speed])
    assert signal(sensor, fixes(*place))[-1] == pytest.approx(expected, abs=1e-5)


def test_an_angle_that_sways_across_its_wrap_is_smooth():
    messages = custom("float32 roll", roll=wrap(np.pi + 0.2 * SWAY))
    roll = signal(learnt(CUSTOM, messages), messages)[-1, 0]
    assert roll - roll[-1] == pytest.approx(0.2 * (SWAY[-2 * RATE :] - SWAY[-1]), abs=1e-5)


def quaternions(heading=0.0, flips=False):
    angles = np.stack([heading + 0.5 * TIMES, 0 * TIMES, 0.1 * SWAY], 1)
    return (
        Rotation.from_euler("ZYX", angles).as_quat() * np.where(flips & (NOISE > 0), -1, 1)[:, None]
    )


def imus(rows):
    return [new_message(IMU, orientation=dict(zip("xyzw", row, strict=True))) for row in rows]


def named_parts(rows):
    parts = {f"q{part}": column for part, column in zip("xyzw", rows.T, strict=True)}
    return custom("float64 qw\nfloat64 qx\nfloat64 qy\nfloat64 qz", **parts)


def test_a_rotation_is_a_tilt_and_a_turn_whatever_its_sign_and_heading():
    sensor = learnt(IMU, imus(quaternions()), fields="orientation")
    roll = 0.1 * SWAY[-2 * RATE :]
    expected = np.array([0 * roll, np.sin(roll), np.cos(roll), 0 * roll + 0.5])
    assert signal(sensor, imus(quaternions(2.5, True)))[-1] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("type_name", "make", "keys"),
    [
        (IMU, imus, {"fields": "orientation", "levels": "orientation"}),
        (IMU, imus, {"fields": ["orientation.x", "orientation.y"]}),
        (IMU, imus, {"fields": ["orientation.z", "orientation.w"]}),
        (CUSTOM, named_parts, {}),
        (CUSTOM, lambda rows: custom("float64[4] attitude", attitude=rows), {}),
    ],
)
def test_q_and_minus_q_give_the_same_windows(type_name, make, keys):
    plain, flipping = make(quaternions()), make(quaternions(flips=True))
    sensor = learnt(type_name, flipping, **keys)
    assert signal(sensor, flipping) == pytest.approx(signal(sensor, plain), abs=1e-6)
    read = sample_reader(sensor)
    for message in flipping[:5]:
        assert list(read(sample_writer(sensor)(message, np.array(read(message))))) == list(
            read(message)
        )


def test_a_pose_far_from_where_training_was_reads_the_same():
    kind = "geometry_msgs/msg/PoseStamped"

    def poses(start):
        return [new_message(kind, pose={"position": {"x": start + x}}) for x in SWAY]

    sensor = learnt(kind, poses(0))
    assert signal(sensor, poses(5e5)) == pytest.approx(signal(sensor, poses(0)), abs=1e-6)


@pytest.mark.parametrize(
    ("definition", "good", "bad"),
    [
        ("bool valid", True, False),
        ("bool load_valid", True, False),
        ("bool has_error", False, True),
        ("uint8 OK=0\nuint8 NO_ERROR=1\nuint8 SENSOR_FAULT=2\nuint8 status", 1, 2),
        ("uint8 MODE_ERROR=1\nuint8 STATE_INVALID=3\nuint8 state", 1, 3),
        ("float64 load_variance", 0.1, -1.0),
        ("float64[2] covariance", [0, -1], [-1, 0]),
    ],
)
def test_a_message_that_says_it_is_invalid_is_a_lost_sample(definition, good, bad):
    name = definition.split()[-1]

    def run(is_bad):
        marks = [bad if one else good for one in is_bad]
        return custom(
            f"{definition}\nfloat32 load", load=np.where(is_bad, 999, SWAY), **{name: marks}
        )

    sensor = learnt(CUSTOM, run(TIMES < 0))
    assert signal(sensor, run(np.arange(200) % 9 == 5)).max() <= 1
    cut = windows(sensor, run((TIMES > 3.8) & (TIMES < 6.8)))
    assert [window.status for window in cut[:7]] == ["ok"] * 2 + ["invalid"] * 3 + ["ok"] * 2
    assert f"say that they are invalid: {name}" in cut[3].reason


def test_no_fix_is_believed_from_the_first_message_and_by_a_slow_sensor():
    good, lost = fixes(48, 11), fixes(0, 0, status={"status": -1})
    cut = windows(learnt(FIX, good), lost, example=good[0])
    assert {window.reason[-19:] for window in cut} == {"status.status is -1"}
    slow = learnt(FIX, good, rate=0.5)
    cut = windows(slow, good[:3] + lost[:1] + good[3:8], np.arange(1, 19, 2))
    assert [window.status for window in cut[3:7]] == ["ok", "invalid", "invalid", "ok"]


def test_a_marker_speaks_only_for_its_own_part():
    unmeasured = [-1, *[0] * 8]
    fields = {"orientation_covariance": unmeasured, "angular_velocity_covariance": unmeasured}
    messages = [new_message(IMU, linear_acceleration={"x": x}, **fields) for x in SWAY]
    assert signal(learnt(IMU, messages), messages).shape[1] == 3
    with pytest.raises(MessageError, match=r"by orientation_covariance\.0 that it is invalid"):
        learnt(IMU, messages, fields="orientation")
    ignoring = learnt(IMU, messages, fields="orientation", levels="orientation_covariance.0")
    assert not ignoring.reading.markers


def test_a_field_that_may_be_nan_does_not_disable_its_sensor():
    kind = "sensor_msgs/msg/BatteryState"

    def run(voltage, current):
        return [new_message(kind, voltage=voltage + x, current=current) for x in SWAY]

    assert signal(learnt(kind, run(12, 2.0)), run(12, np.nan))[:, 1] == pytest.approx(2)
    never = learnt(kind, run(12, np.nan), fields=["voltage", "current"])
    assert not signal(never, run(12, 5.0))[:, 1].any()
    assert windows(learnt(kind, run(12, 2.0)), run(np.nan, 2.0))[0].status == "invalid"

    gaps = np.where(NOISE > 1, np.nan, 3.0)
    messages = custom("float32 load\nfloat32 echo", load=SWAY, echo=gaps)
    assert signal(learnt(CUSTOM, messages), messages)[:, 1] == pytest.approx(3)


def test_a_tracker_may_send_only_nan_while_it_has_no_target():
    messages = custom("float32 echo", echo=np.where(TIMES > 5, np.nan, 3.0))
    assert signal(learnt(CUSTOM, messages), messages) == pytest.approx(3)
