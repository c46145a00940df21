"""Finds, reads and stores the numbers at a field path of a message."""

import re
from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np

from vedette_core.config.field_paths import Path, Step, parse_field
from vedette_core.errors import MessageError
from vedette_core.names import suggest

_NOT_MEASUREMENTS = re.compile(r"header|stamp|layout|.*covariance.*|structure_needs_.*")

# What is read when a sensor lists no fields. Poses and orientations are left out: they tell a
# model where the robot was, not what it met.
_USUAL_FIELDS = {
    "sensor_msgs/msg/Imu": ("angular_velocity", "linear_acceleration"),
    "sensor_msgs/msg/LaserScan": ("ranges",),
    "sensor_msgs/msg/Range": ("range",),
    "sensor_msgs/msg/Temperature": ("temperature",),
    "sensor_msgs/msg/FluidPressure": ("fluid_pressure",),
    "sensor_msgs/msg/Illuminance": ("illuminance",),
    "sensor_msgs/msg/RelativeHumidity": ("relative_humidity",),
    "sensor_msgs/msg/BatteryState": ("voltage", "current"),
    "nav_msgs/msg/Odometry": ("twist.twist",),
}


class Joint(str):
    """A step into an array by the entry of the `name` list beside it, as in JointState."""


class NoJointError(MessageError):
    """A message's `name` list lacks a joint."""


def field_names(value: Any) -> list[str]:
    """The fields of an rclpy or rosbags message, in order; none for anything else."""
    if hasattr(value, "get_fields_and_field_types"):
        return list(value.get_fields_and_field_types())
    names = getattr(value, "__dataclass_fields__", None) or getattr(value, "__dict__", ())
    return [name for name in names if not name.startswith("_") and not name.isupper()]


def usual_fields(type_name: str, message: Any) -> tuple[str, ...]:
    """The fields worth reading: those known for the type, or else every measurement."""
    return _USUAL_FIELDS.get(type_name) or tuple(
        name
        for name in _measurements(message)
        if any(_leaves(getattr(message, name), (name,), None))
    )


def resolve(message: Any, field: str) -> list[Path]:
    """The numbers and numeric arrays under `field`, as paths that `follow` can walk."""
    value, owner = message, None
    path: Path = ()
    steps = parse_field(field)
    for at, step in enumerate(steps):
        if names := field_names(value):
            if step not in names:
                raise MessageError(f"there is no field {field!r}; {suggest(str(step), names)}")
            owner, value = value, getattr(value, str(step))
        elif not _is_array(value) or (isinstance(step, slice) and at < len(steps) - 1):
            raise MessageError(f"there is no field {field!r}; nothing lies under {steps[at - 1]!r}")
        else:
            step = Joint(step) if isinstance(step, str) else step
            value = _pick(value, step, owner)
        path = (*path, step)
    if not (leaves := list(_leaves(value, path, owner))):
        raise MessageError(f"the field {field!r} holds no numbers; remove it from `fields`")
    return leaves


def follow(message: Any, path: Path) -> Any:
    """The value at a path that `resolve` gave. Raises MessageError for an absent entry."""
    value, owner = message, None
    for step in path:
        if type(step) is str:
            owner, value = value, getattr(value, step)
        else:
            value = _pick(value, step, owner)
    return value


def assign(message: Any, path: Path, values: Any) -> None:
    """Store `values` (n,) at `path`, in the field's own type. Arrays are copied, not edited."""
    *above, last = path
    if type(last) is str:
        owner = follow(message, tuple(above))
        types: dict[str, str] = getattr(owner, "get_fields_and_field_types", dict)()
        declared = types.get(last, "")
        if re.fullmatch(r"u?int\d+", declared):
            values = like(np.empty(0, declared), values)
        setattr(owner, last, like(getattr(owner, last), values))
        return
    owner = follow(message, tuple(above[:-1]))
    whole = as_numbers(getattr(owner, str(above[-1]))).astype(float)
    whole[np.arange(len(whole))[position(last, owner)]] = np.squeeze(values)
    assign(message, tuple(above), whole)


def as_numbers(value: Any) -> Any:
    """A number or numeric array of a message as a flat ndarray."""
    if isinstance(value, list) and value and isinstance(value[0], bytes):
        value = b"".join(value)  # rclpy's form of byte[]
    return np.frombuffer(value, np.uint8) if isinstance(value, bytes) else np.ravel(value)


def like(old: Any, values: Any) -> Any:
    """`values` in the container and number type of `old`. Integers round and saturate."""
    dtype = as_numbers(old).dtype
    values = np.ravel(values)
    if dtype.kind in "iu" and values.dtype != dtype:
        bounds = np.iinfo(dtype)
        values = np.clip(np.nan_to_num(values).round(), bounds.min, bounds.max)
    values = values.astype(dtype)
    if isinstance(old, np.ndarray):
        return values
    if isinstance(old, bytes):
        return values.tobytes()
    if hasattr(old, "typecode"):
        return type(old)(old.typecode, values.tobytes())
    if isinstance(old, list):
        return [like(item, new) for item, new in zip(old, values, strict=True)]
    return values.item()


def _is_array(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str)


def _measurements(message: Any) -> list[str]:
    return [name for name in field_names(message) if not _NOT_MEASUREMENTS.fullmatch(name)]


def _joint_names(owner: Any) -> list[str]:
    names = getattr(owner, "name", None) or getattr(owner, "joint_names", None)
    return names if isinstance(names, list) else []


def position(step: Step, owner: Any) -> int | slice:
    """Where a step leads in one of `owner`'s arrays: a joint's name becomes its index."""
    if not isinstance(step, str):
        return step
    if step not in (names := _joint_names(owner)):
        raise NoJointError(f"there is no joint {step!r}; {suggest(step, names)}")
    return names.index(step)


def _pick(array: Any, step: Step, owner: Any) -> Any:
    try:
        return array[position(step, owner)]
    except IndexError:
        raise MessageError(f"an array of {len(array)} values has no entry {step!r}") from None


def _leaves(value: Any, path: Path, owner: Any) -> Iterator[Path]:
    if isinstance(value, Real | bytes | np.bool_):
        yield path
    elif not _is_array(value):
        for name in _measurements(value):
            yield from _leaves(getattr(value, name), (*path, name), value)
    elif not len(value) or isinstance(value[0], str):
        return
    elif type(path[-1]) is str and len(_joint_names(owner)) == len(value):
        # Publishers list joints in any order, so they are taken by name.
        for name in sorted(_joint_names(owner)):
            yield from _leaves(_pick(value, name, owner), (*path, Joint(name)), None)
    elif field_names(value[0]):
        for index, item in enumerate(value):
            yield from _leaves(item, (*path, index), None)
    else:
        yield path
