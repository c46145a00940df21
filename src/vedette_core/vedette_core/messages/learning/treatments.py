"""Which of a sensor's channels are read as changes, angles or rotations, and which may be NaN."""

from collections.abc import Collection, Sequence

import numpy as np

from vedette_core.config.field_paths import is_under, parse_field
from vedette_core.config.readings import Angle, Blank, Change, Reading, Rotation
from vedette_core.config.rig import Sensor
from vedette_core.errors import MessageError
from vedette_core.messages.learning.meanings import TURN, Channel, find_quaternions

# A field that is NaN less often than this in training is NaN by a fault. So is a whole message.
_HABITUALLY_BLANK, _HABITUALLY_EMPTY = 0.01, 0.05
# The fields that their type's definition allows to be NaN.
_MAY_BE_BLANK = {
    "sensor_msgs/msg/BatteryState": (
        *("temperature", "current", "charge", "capacity", "design_capacity", "percentage"),
        *("cell_voltage", "cell_temperature"),
    ),
    "sensor_msgs/msg/NavSatFix": ("altitude",),
}


def choose_treatments(sensor: Sensor, channels: list[Channel], markers: Collection[str]) -> Reading:
    """The parts of a reading that act on channels. `levels` may name these `markers` too."""
    levels = _asked_for("levels", [one for one in sensor.levels if one not in markers], channels)
    as_changes = _asked_for("changes", sensor.changes, channels)
    rotations = _rotations(channels, levels)
    turning = {at for rotation in rotations for at in rotation.channels}
    ranger = sensor.reading.ranger if sensor.reading else None
    latitude = next((at for at, channel in enumerate(channels) if channel.is_latitude), None)
    changes, angles = [], []
    for at, channel in enumerate(channels):
        is_distance = ranger is not None and channel.path[0] == ranger.distances
        if at in turning or (is_distance and at not in as_changes):
            continue
        if at in as_changes or (at not in levels and channel.accumulates):
            changes.append(
                Change(
                    channel=at,
                    period=channel.period,
                    geographic=channel.is_latitude or channel.is_longitude,
                    latitude=latitude if channel.is_longitude else None,
                )
            )
        elif channel.may_wrap:
            mean = np.exp(1j * TURN * channel.values / channel.period).mean()
            centre = float(np.angle(mean)) / TURN * channel.period
            angles.append(Angle(channel=at, period=channel.period, centre=centre))
    may_be_empty = _may_be_empty(sensor, channels)
    moving = turning | {change.channel for change in changes}
    return Reading(
        changes=tuple(changes),
        angles=tuple(angles),
        rotations=rotations,
        blanks=_blanks(sensor, channels, moving) if may_be_empty or len(channels) > 1 else (),
        may_be_empty=may_be_empty,
    )


def _asked_for(key: str, fields: Sequence[str], channels: list[Channel]) -> set[int]:
    """The channels that the rig's `levels` or `changes` name."""
    found: set[int] = set()
    for field in fields:
        part = [parse_field(field)]
        own = {at for at, one in enumerate(channels) if is_under(parse_field(one.name), part)}
        if not own:
            names = ", ".join(channel.name for channel in channels[:8])
            raise MessageError(f"`{key}` names {field!r}, which is not among its numbers: {names}")
        found |= own
    return found


def _rotations(channels: list[Channel], levels: set[int]) -> tuple[Rotation, ...]:
    rotations = []
    for parts, is_ordered, w_field in find_quaternions(channels):
        as_tilt = is_ordered and levels.isdisjoint(parts)
        if not as_tilt:  # The largest part is the least likely to change its sign.
            parts.sort(key=lambda at: np.square(channels[at].values).sum())
        rotations.append(Rotation(channels=tuple(parts), as_tilt=as_tilt, w_field=w_field))
    return tuple(rotations)


def _may_be_empty(sensor: Sensor, channels: list[Channel]) -> bool:
    """A tracker may send NaN while it has no target. A standard sensor that does so has failed."""
    if sensor.type.startswith("sensor_msgs/") or not channels:
        return False
    empty = np.all([np.isnan(np.concatenate(channel.runs)) for channel in channels], 0)
    return bool(_HABITUALLY_EMPTY <= empty.mean() < 1)


def _blanks(sensor: Sensor, channels: list[Channel], moving: set[int]) -> tuple[Blank, ...]:
    allowed = _MAY_BE_BLANK.get(sensor.type, ())
    return tuple(
        Blank(
            channel=at,
            fill=0.0 if at in moving or not len(one.values) else float(np.median(one.values)),
            unused=one.blank_share == 1,
        )
        for at, one in enumerate(channels)
        if one.blank_share >= _HABITUALLY_BLANK or one.path[0] in allowed
    )
