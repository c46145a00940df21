"""From a message to its sensor's samples, and back. rclpy and rosbags messages both work."""

import copy
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from vedette_core.arrays import Array
from vedette_core.config.field_paths import Path, parse_field, spell_field
from vedette_core.config.readings import Reading
from vedette_core.config.rig import Sensor
from vedette_core.errors import MessageError
from vedette_core.limits import MAX_CHANNELS
from vedette_core.messages import audio
from vedette_core.messages.clouds import cell_ranges, read_points, with_cell_ranges
from vedette_core.messages.detections import class_totals, read_detections, with_class_totals
from vedette_core.messages.fields import (
    Joint,
    NoJointError,
    as_numbers,
    assign,
    follow,
    position,
    resolve,
    usual_fields,
)
from vedette_core.messages.ranges import mend_ranges, widen_limits
from vedette_core.messages.validity import marker_check
from vedette_core.units import SECOND

Reader = Callable[[Any], Any]
Writer = Callable[[Any, Any], Any]

_JOINT_PATIENCE_S = 2
# Type: the field of distances, and the field that gives the farthest it can see.
RANGERS = {
    "sensor_msgs/msg/LaserScan": ("ranges", "range_max"),
    "sensor_msgs/msg/Range": ("range", "max_range"),
}


class OtherPublisherError(MessageError):
    """The message comes from another publisher on a shared topic. It is no fault: skip it."""


def stamp_ns(message: Any) -> int | None:
    """The header's stamp in nanoseconds, or None for a message with no header."""
    try:
        stamp = message.header.stamp
        return stamp.sec * SECOND + stamp.nanosec
    except AttributeError:
        return None


def sample_reader(sensor: Sensor) -> Reader:
    """A function from a message to its samples, which raises MessageError for a bad message.

    numbers: a flat sequence of C numbers. waveform: (n, C) float32. image: (H, W), or (H, W, 3)
    BGR if the sensor has a `reading`, in the message's own dtype. The caller checks C and that
    numbers are finite, once for each window.
    """
    read = _reader_of_kind(sensor)
    if sensor.frame_id is None:
        return read

    def read_own(message: Any) -> Any:
        check_publisher(sensor, message)
        return read(message)

    return read_own


def check_publisher(sensor: Sensor, message: Any) -> None:
    """Raise OtherPublisherError if the sensor names a `frame_id`, and the message has another."""
    if sensor.frame_id is None:
        return
    if not hasattr(message, "header"):
        raise MessageError(f"a {sensor.type} has no header; remove `frame_id`")
    if (found := message.header.frame_id) != sensor.frame_id:
        raise OtherPublisherError(
            f"its frame_id is {found!r}, and the rig says {sensor.frame_id!r}"
        )


def _reader_of_kind(sensor: Sensor) -> Reader:
    if sensor.kind == "image":
        from vedette_core.messages.images import read_grey, read_picture

        return read_picture if sensor.reading else read_grey
    if sensor.kind == "waveform":
        return partial(audio.read_waveform, sensor)
    reading = sensor.reading
    if reading and (cloud := reading.cloud):
        return lambda message: cell_ranges(cloud, read_points(message))
    if reading and (class_ids := reading.class_ids) is not None:
        return lambda message: class_totals(class_ids, read_detections(message))
    read = _number_reader(sensor)
    if reading and (ranger := reading.ranger):
        return lambda message: read(mend_ranges(ranger, message))
    if reading and any(rotation.w_field for rotation in reading.rotations):
        return lambda message: _with_positive_w(reading, message, read(message))
    return read


def _with_positive_w(reading: Reading, message: Any, values: Any) -> Array:
    """The values, with parts of a quaternion as they are when its w is positive."""
    signed = np.array(values, float)
    for rotation in reading.rotations:
        if rotation.w_field and follow(message, parse_field(rotation.w_field)) < 0:
            signed[list(rotation.channels)] *= -1
    return signed


def sample_writer(sensor: Sensor) -> Writer:
    """The inverse of `sample_reader`: a function to copy a message with new samples."""
    if sensor.kind == "image":
        from vedette_core.messages.images import with_picture

        return with_picture

    reading = sensor.reading or Reading()
    if reading.cloud:
        return partial(with_cell_ranges, reading.cloud)
    if reading.class_ids is not None:
        return partial(with_class_totals, reading.class_ids)

    def write(message: Any, values: Any) -> Any:
        if reading.ranger:
            message = mend_ranges(reading.ranger, message)
        changed = copy.deepcopy(message)
        if sensor.kind == "waveform":
            audio.write_waveform(sensor, changed, values)
            return changed
        if reading.rotations:
            values = _with_positive_w(reading, message, values)
        at = 0
        for path in field_paths(sensor, message):
            size = as_numbers(follow(message, path)).size
            assign(changed, path, values[at : at + size])
            at += size
        if reading.ranger:
            widen_limits(reading.ranger, changed)
        return changed

    return write


def field_paths(sensor: Sensor, message: Any) -> list[Path]:
    """Where a numeric sensor's values lie in a message, in the order of its channels."""
    fields = sensor.fields or usual_fields(sensor.type, message)
    if not fields:
        raise MessageError(f"this {sensor.type} holds no numbers")
    paths = [path for field in fields for path in resolve(message, field)]
    if sensor.reading and (left_out := sensor.reading.left_out):
        return [path for path in paths if spell_field(path) not in left_out]
    return paths


def vector_channels(sensor: Sensor, message: Any) -> list[list[int]]:
    """The channels (x, y, z) of each whole geometry_msgs/Vector3 that a sensor reads."""
    if sensor.reading and (sensor.reading.cloud or sensor.reading.class_ids is not None):
        return []
    vectors: dict[Path, dict[object, int]] = {}
    channel = 0
    for path in field_paths(sensor, message) if sensor.kind == "numbers" else ():
        if type(follow(message, path[:-1])).__name__.endswith("Vector3"):
            vectors.setdefault(path[:-1], {})[path[-1]] = channel
        channel += as_numbers(follow(message, path)).size
    return [[axes[axis] for axis in "xyz"] for axes in vectors.values() if len(axes) == 3]


def _number_reader(sensor: Sensor) -> Reader:
    get: Reader | None = None
    # Other publishers may speak first. If the joint never comes, its name is wrong.
    patience = _JOINT_PATIENCE_S * sensor.rate + 10
    patience_ns = max(_JOINT_PATIENCE_S, 3 / sensor.rate) * SECOND
    first_ns: int | None = None
    markers = sensor.reading.markers if sensor.reading else ()
    check = marker_check(markers) if markers else None

    def read(message: Any) -> Any:
        nonlocal get, patience, first_ns
        if get is None:
            try:
                get = _getter(sensor, message)
            except NoJointError as error:
                patience -= 1
                stamp = stamp_ns(message) or 0
                first_ns = first_ns or stamp
                # A much faster publisher uses up the count before this one's turn has come.
                is_early = patience > 0 or 0 < stamp - first_ns < patience_ns
                raise OtherPublisherError(*error.args) if is_early else error from None
        try:
            if check:
                check(message)
            return get(message)
        except (AttributeError, IndexError) as error:
            raise MessageError(f"the message lacks a field: {error}") from None

    return read


def _getter(sensor: Sensor, message: Any) -> Reader:
    """The cheapest function that reads the sensor's fields from messages like this one."""
    paths = field_paths(sensor, message)
    found = [follow(message, path) for path in paths]
    channels = sum(as_numbers(value).size for value in found)
    if channels > MAX_CHANNELS:
        raise MessageError(
            f"{channels} values in a message is over the limit of {MAX_CHANNELS}; "
            "take a part, as in fields: ['data[0:4096]']"
        )
    if sensor.type in RANGERS and not sensor.reading:
        return partial(_read_ranger, paths, *RANGERS[sensor.type])
    if hasattr(message, "name") and all(
        [type(step) for step in path] == [str, Joint] for path in paths
    ):
        return _joint_getter(sensor, paths)
    if any(isinstance(step, int) for path in paths for step in path[:-1]):
        # A list of messages may change length, and only resolving it again shows that.
        return lambda message: _read_paths(field_paths(sensor, message), message)
    if all(type(step) is str for path in paths for step in path):
        get = attrgetter(*(".".join(map(str, path)) for path in paths))
        if all(isinstance(value, int | float) for value in found):
            return get if len(paths) > 1 else lambda message: (get(message),)
        if len(paths) == 1:
            return lambda message: as_numbers(get(message))
    return partial(_read_paths, paths)


def _read_paths(paths: list[Path], message: Any) -> Array:
    return np.concatenate([as_numbers(follow(message, path)) for path in paths])


def _joint_getter(sensor: Sensor, paths: list[Path]) -> Reader:
    """For paths of the form (array, joint). Their places are found again if the names change."""
    left_out = map(parse_field, sensor.reading.left_out if sensor.reading else ())
    wanted = {path[-1] for path in (*paths, *left_out)}
    is_explicit = bool(sensor.fields) and all(len(parse_field(f)) > 1 for f in sensor.fields)
    names: list[str] = []
    places: list[tuple[str, int | slice]] = []

    def read(message: Any) -> list[float]:
        nonlocal names, places
        if message.name != names:
            if not is_explicit and not wanted.issuperset(message.name):
                raise MessageError("its messages list different joints; name yours in `fields`")
            if wanted.isdisjoint(message.name):
                raise OtherPublisherError("the message has none of this sensor's joints")
            places = [(str(array), position(joint, message)) for array, joint in paths]
            names = list(message.name)
        return [getattr(message, array)[index] for array, index in places]

    return read


def _read_ranger(paths: list[Path], distances: str, farthest: str, message: Any) -> Array:
    """REP 117: -inf is too near, +inf is nothing in range, and NaN is a failed beam."""
    parts = []
    for path in paths:
        values = as_numbers(follow(message, path))
        if path[0] == distances and not np.isfinite(values).all():
            if np.isnan(as_numbers(getattr(message, distances))).all():
                raise MessageError("every distance is NaN")
            far = getattr(message, farthest)
            values = np.nan_to_num(values, nan=far, posinf=far, neginf=0.0)
        parts.append(values)
    return np.concatenate(parts)
