"""What each number of a message is: a level, a position, a clock, an angle or part of a rotation.

The type's structure and the field's name come first. The data decides where they say nothing.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from vedette_core.arrays import Floats
from vedette_core.config.field_paths import Path, spell_field
from vedette_core.messages.fields import Joint, as_numbers, field_names, follow
from vedette_core.messages.signals import wrapped

TURN = 2 * np.pi


def _words(alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"(?:^|_)(?:{alternatives})\d*(?:_|$)")


_LEVEL = _words(
    "vel|velocity|velocities|speeds?|rate|rpm|twist|acc|accel|accelerations?|gyro|force|torque"
    "|efforts?|current|voltage|temp|temperature|pressure|humidity|illuminance|magnetic|ranges?"
    "|intensity|intensities|delta|diff|error|std|stddev|accuracy|(?:co)?variance"
)
_CLOCK = _words("seq|sequence|timestamp|stamp|uptime|nanosec|itow|tow|time_boot|frame_number")
_MAYBE_CLOCK = _words("time|secs?|millis|micros|counter|index|frame")
_LABEL = re.compile(r"(?:\w+_)?(?:id|variance|checksum|crc)|service")
_TOTAL = _words("odometer|odometry|mileage|encoders?|enc|easting|northing|cumulative|revolutions")
_MAYBE_TOTAL = _words("ticks?|counts?|steps|pulses|positions?|pos|total")
_ROLLING = re.compile(r"wheel|\.\w*track(?!s?\.|ing|er|ed)|caster|rotor|sprocket|roller")
_HEADING = _words("yaw|heading|course|cog$")
_ANGLE = _words("angles?|roll|pitch|theta|phase|bearing|azimuth|direction|rpy|euler")
_LATITUDE, _LONGITUDE = _words("lat|latitude"), _words("lon|lng|longitude")
_QUATERNIONS = (("x", "y", "z", "w"), ("1", "2", "3", "0"))
# The fewest steps from which a channel's behaviour is judged.
_FEWEST_STEPS = 15


@dataclass(frozen=True)
class Channel:
    """One number of a message, and its `runs`: its values in each recording, in order.

    `entry` is its place in the array at `path`, if that is one. `siblings` are the fields beside
    it. `overflow` is the count at which an integer starts again, and 0 for a float.
    """

    path: Path
    entry: int | None
    siblings: tuple[str, ...]
    overflow: float
    runs: tuple[Floats, ...]

    @cached_property
    def name(self) -> str:
        """As a rig's `fields` would name it."""
        return spell_field(self.path if self.entry is None else (*self.path, self.entry))

    @cached_property
    def fields(self) -> list[str]:
        """The names along its path in snake case, without joints and indices."""
        names = (step for step in self.path if type(step) is str)
        return [re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower() for name in names]

    @cached_property
    def values(self) -> Floats:
        """Its finite values."""
        values = np.concatenate(self.runs)
        return values[np.isfinite(values)]

    @cached_property
    def blank_share(self) -> float:
        """The share of its values that are NaN."""
        return float(np.isnan(np.concatenate(self.runs)).mean())

    @cached_property
    def is_level(self) -> bool:
        """Whether its name says that it is measured afresh each time, as a speed or a force is."""
        *above, name = self.fields
        is_total = _TOTAL.search(name) or _CLOCK.search(name)
        return bool(_LEVEL.search(name)) or (any(map(_LEVEL.search, above)) and not is_total)

    @property
    def is_label(self) -> bool:
        """Whether it names or qualifies a measurement, and is none."""
        return bool(_LABEL.fullmatch(self.fields[-1]))

    @property
    def is_latitude(self) -> bool:
        """Whether it is a latitude in degrees."""
        return self._is_degrees(_LATITUDE, 90)

    @property
    def is_longitude(self) -> bool:
        """Whether it is a longitude in degrees."""
        return self._is_degrees(_LONGITUDE, 360)

    @cached_property
    def is_clock(self) -> bool:
        """Whether it counts time or messages."""
        if {"sec", "nanosec"} <= set(self.siblings):
            return True
        if _CLOCK.search(self.fields[-1]) or self.is_level:
            return not self.is_level
        if self._is_position or _MAYBE_TOTAL.search(self.fields[-1]) or not self._only_grows:
            return False
        steps = np.concatenate(self._steps)
        # Strict, as a wheel at cruising speed is nearly as steady, and must not be left out.
        steady = np.mean(np.abs(steps - np.median(steps)) < 1e-4 * np.median(steps)) > 0.9
        return bool(steady or (_MAYBE_CLOCK.search(self.fields[-1]) and np.all(steps > 0)))

    @cached_property
    def accumulates(self) -> bool:
        """Whether its value depends on where and when the sensor started, so only changes tell."""
        if self.is_clock or self._is_position:
            return True
        if self.is_level:
            return False
        return self._only_grows or self._circles or self._outruns_single_precision

    @cached_property
    def period(self) -> float:
        """The value at which it wraps round, or 0 if nothing says that it does."""
        if self.is_longitude:
            return 360.0
        for period in filter(None, (TURN, 360.0, self.overflow)):
            if self._is_seen_to_wrap(period):
                return period
        if self._is_heading or self._is_rolling or self.is_angle:
            reach = np.abs(self.values).max(initial=0)
            if reach <= 1.001 * TURN and not self.overflow and "deg" not in self.fields[-1]:
                return TURN
            if reach <= 360 and not self._is_rolling and not self._is_joint:
                return 360.0
        return self.overflow

    @property
    def is_angle(self) -> bool:
        """Whether its name says that it is an angle."""
        return not self.is_level and any(map(_ANGLE.search, self.fields[-2:]))

    @property
    def may_wrap(self) -> bool:
        """Whether a level is known to have a `period`: small degrees look just like radians."""
        if self.is_level or not self.period:
            return False
        if self._is_seen_to_wrap(self.period):
            return True
        reach = np.abs(self.values).max(initial=0)
        return self.is_angle and (self.period == 360 or 0.95 * np.pi < reach < 1.001 * np.pi)

    @property
    def _is_joint(self) -> bool:
        return isinstance(self.path[-1], Joint)

    @property
    def _is_rolling(self) -> bool:
        turns = _MAYBE_TOTAL.search(self.fields[-1]) or _ANGLE.search(self.fields[-1])
        name = self.name.lower()
        return bool(turns and _ROLLING.search(name)) and "steer" not in name

    @property
    def _is_heading(self) -> bool:
        is_planar_pose = self.fields[-1] == "theta" and {"x", "y"} <= set(self.siblings)
        return is_planar_pose or bool(_HEADING.search(self.fields[-1]))

    @cached_property
    def _is_position(self) -> bool:
        name, above = self.fields[-1], "_".join(self.fields[:-1])
        if self.is_level:
            return False
        if name in ("x", "y", "z"):
            return "theta" in self.siblings or bool(re.search("pos(e|ition)|translation", above))
        if _LATITUDE.search(name) or _LONGITUDE.search(name) or _TOTAL.search(name):
            return True
        if re.match("alt(itude)?(_|$)|height", name):
            return any(map(_LATITUDE.search, self.siblings))
        if self._is_heading or self._is_rolling:
            return True
        # A total that goes both ways still moves in steps that are small beside its extent.
        if _MAYBE_TOTAL.search(name) and len(moves := self._moves) >= _FEWEST_STEPS:
            limit = 2 * TURN if self._is_joint else 200 * np.median(moves)
            return (self._is_joint or self.overflow > 0) and bool(np.ptp(self.values) > limit)
        return False

    @cached_property
    def _steps(self) -> list[Floats]:
        return [wrapped(np.diff(run[np.isfinite(run)]), self.period) for run in self.runs]

    @cached_property
    def _moves(self) -> Floats:
        sizes = np.abs(np.concatenate(self._steps))
        return sizes[sizes > 0]

    @cached_property
    def _only_grows(self) -> bool:
        """Or only falls: nearly all its travel in a recording is one way, and in many steps."""
        if len(self._moves) < _FEWEST_STEPS:
            return False
        # One large step, such as a restart's, must neither hide a counter nor make one.
        most = np.quantile(self._moves, 0.9)
        steps = [run.clip(-most, most) for run in self._steps]
        net, travel = sum(abs(run.sum()) for run in steps), sum(abs(run).sum() for run in steps)
        return bool(net > 0.9 * travel)

    @property
    def _circles(self) -> bool:
        """Whether it goes all the way round, so that no place is left to cut the circle."""
        if not self.may_wrap:
            return False
        return len(np.unique(np.floor(self.values / self.period % 1 * 12))) >= 12

    @property
    def _outruns_single_precision(self) -> bool:
        if len(self._moves) < _FEWEST_STEPS:
            return False
        return bool(np.median(self._moves) < 2**-22 * np.median(np.abs(self.values)))

    def _is_degrees(self, name: re.Pattern[str], most: float) -> bool:
        is_named = bool(name.search(self.fields[-1])) and not self.is_level
        return is_named and bool(np.abs(self.values).max(initial=0) <= most)

    def _is_seen_to_wrap(self, period: float) -> bool:
        """Whether it leaps by about a period, and moves no faster there than elsewhere."""
        if not len(self.values) or not 0.75 * period < np.ptp(self.values) <= 1.001 * period:
            return False
        steps = np.abs(np.concatenate([np.diff(run[np.isfinite(run)]) for run in self.runs]))
        leaps, others = (
            period - steps[steps > period / 2],
            steps[(steps > 0) & (steps <= period / 2)],
        )
        if not len(leaps) or len(others) < max(_FEWEST_STEPS, len(leaps)):
            return False
        return bool(np.quantile(leaps, 0.9) <= min(4 * np.quantile(others, 0.9), period / 8))


class Quaternion(NamedTuple):
    """`is_ordered` if its channels are x, y, z and w. `w_field` names w if they lack it."""

    channels: list[int]
    is_ordered: bool
    w_field: str = ""


def find_channels(message: Any, paths: Sequence[Path], runs: Sequence[Floats]) -> list[Channel]:
    """The channels at these paths of a message. `runs` holds each recording's (n, channels)."""
    channels: list[Channel] = []
    for path in paths:
        value = follow(message, path)
        last = max(at for at, step in enumerate(path) if type(step) is str)
        owner = follow(message, path[:last])
        whole = getattr(owner, str(path[last]))
        types: dict[str, str] = getattr(owner, "get_fields_and_field_types", dict)()
        declared = types.get(str(path[last]), "")
        bits = re.fullmatch(r"u?int(8|16|32|64)", str(getattr(whole, "dtype", declared)))
        overflow, siblings = 2.0 ** int(bits[1]) if bits else 0.0, tuple(field_names(owner))
        for entry in range(as_numbers(value).size) if np.ndim(value) else [None]:
            own = tuple(run[:, len(channels)] for run in runs)
            channels.append(Channel(path, entry, siblings, overflow, own))
    return channels


def find_quaternions(channels: Sequence[Channel]) -> Iterator[Quaternion]:
    """Each quaternion of which some part is among the channels."""
    groups: dict[tuple[str, str], dict[str, int]] = {}
    for at, channel in enumerate(channels):
        if channel.entry is not None or isinstance(channel.path[-1], int):
            array = channel.path if channel.entry is not None else channel.path[:-1]
            entry = channel.path[-1] if channel.entry is None else channel.entry
            groups.setdefault((spell_field(array), "[]"), {})[str(entry)] = at
        elif match := re.fullmatch(r"(|\w+_|q|\w+_q)([xyzw0-3])", channel.fields[-1]):
            groups.setdefault((spell_field(channel.path[:-1]), match[1]), {})[match[2]] = at
    for (_, stem), parts in groups.items():
        first = channels[next(iter(parts.values()))]
        if stem == "[]":
            # ROS puts w last and most others first, so an array's order is not known.
            if len(parts) == 4 and _has_unit_length([channels[at] for at in parts.values()]):
                yield Quaternion(list(parts.values()), is_ordered=False)
            continue
        for order in _QUATERNIONS if "q" in stem else _QUATERNIONS[:1]:
            names = {name.lower(): name for name in first.siblings}
            if {stem + part for part in order} <= names.keys():
                w_field = spell_field((*first.path[:-1], names[stem + order[-1]]))
                own = [parts[part] for part in order if part in parts]
                yield Quaternion(own, len(own) == 4, "" if order[-1] in parts else w_field)


def _has_unit_length(parts: Sequence[Channel]) -> bool:
    values = np.array([np.concatenate(part.runs) for part in parts])
    # One of four flags is also of unit length.
    return bool(np.mean(np.abs(np.square(values).sum(0) - 1) < 0.01) > 0.95 and np.any(values % 1))
