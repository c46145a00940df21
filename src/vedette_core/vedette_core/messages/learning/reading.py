"""Decides from a sensor's recorded messages how they are to be read."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, compress, islice
from typing import Any

import numpy as np

from vedette_core.arrays import Floats
from vedette_core.config.field_paths import Path, is_under, parse_field
from vedette_core.config.readings import Marker, Reading
from vedette_core.config.rig import DETECTIONS, POINT_CLOUD, Sensor
from vedette_core.errors import MessageError
from vedette_core.messages.clouds import learn_cloud, read_points
from vedette_core.messages.detections import learn_class_ids, read_detections
from vedette_core.messages.learning.meanings import Channel, find_channels
from vedette_core.messages.learning.treatments import choose_treatments
from vedette_core.messages.ranges import learn_ranger, mend_ranges
from vedette_core.messages.samples import check_publisher, field_paths, sample_reader
from vedette_core.messages.validity import DisownedError, find_markers, marker_check

# Each call gives the sensor's messages, recording by recording.
Recordings = Callable[[], Iterable[Iterable[Any]]]

_EXAMPLES = 400
_MOST_ROWS, _MOST_VALUES = 200_000, 4_000_000
_IMU = "sensor_msgs/msg/Imu"


def learn_reading(sensor: Sensor, recordings: Recordings, count: int = 1) -> tuple[Sensor, str]:
    """The sensor with its `reading`, learnt from `count` recordings, and a remark on that.

    Raises MessageError if no message can be read.
    """
    sensor = _with(sensor, Reading())
    if sensor.kind != "numbers":
        return sensor, ""

    def own_messages(most: int | None) -> Iterator[Any]:
        runs = (islice(_of_publisher(sensor, messages), most) for messages in recordings())
        return chain.from_iterable(runs)

    if sensor.type == DETECTIONS and not sensor.fields:
        found = chain.from_iterable(map(read_detections, own_messages(None)))
        return _with(sensor, Reading(class_ids=learn_class_ids(found))), ""
    few = -(-_EXAMPLES // count)
    if sensor.type == POINT_CLOUD and not sensor.fields:
        clouds = [*_each_usable(read_points, own_messages(few))]
        return _with(sensor, Reading(cloud=learn_cloud([points for _, points in clouds]))), ""
    first = next(own_messages(1), None)
    if first is not None and learn_ranger([first]):
        sensor = _with(sensor, Reading(ranger=learn_ranger([*own_messages(few)])))
    return _learn_numbers(sensor, recordings, count)


def _with(sensor: Sensor, reading: Reading) -> Sensor:
    return sensor.model_copy(update={"reading": reading})


def _of_publisher(sensor: Sensor, messages: Iterable[Any]) -> Iterator[Any]:
    for message in messages:
        with suppress(MessageError):
            check_publisher(sensor, message)
            yield message


def _each_usable(read: Callable[[Any], Any], messages: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
    """The messages that can be read, with their values. If there is none, the last one's error."""
    problem: MessageError | None = MessageError("no message has its `frame_id`; mend the rig")
    for message in messages:
        try:
            values = read(message)
        except MessageError as error:
            problem = problem and error
        else:
            problem = None
            yield message, values
    if problem:
        raise problem


def _learn_numbers(sensor: Sensor, recordings: Recordings, count: int) -> tuple[Sensor, str]:
    assert sensor.reading
    # A driver's first messages may be short, so the middle width is the true one.
    usable = _each_usable(sample_reader(sensor), chain.from_iterable(recordings()))
    examples = sorted(islice(usable, 25), key=lambda pair: len(pair[1]))
    example, values = examples[len(examples) // 2]
    if sensor.reading.ranger:
        example = mend_ranges(sensor.reading.ranger, example)
    paths = field_paths(sensor, example)
    asked = [parse_field(field) for field in (*sensor.fields, *sensor.levels)]
    scopes = {
        marker: parts
        for marker, parts in find_markers(example)
        if parse_field(marker.field) not in asked and any(is_under(path, parts) for path in paths)
    }
    most = max(min(_MOST_ROWS, _MOST_VALUES // max(len(values), 1)) // count, 50)
    # The commonest sensor gives only levels, so its bags need not be read twice.
    is_plain = sensor.type == _IMU and all(path[0] != "orientation" for path in paths)
    is_plain &= bool(np.isfinite(values).all()) and not _raises(marker_check([*scopes]), example)
    messages = [[message for message, _ in examples]] if is_plain else recordings()
    runs, always_set = _read_runs(sensor, messages, list(scopes), len(values), most)
    channels = find_channels(example, paths, runs)
    disowned = [part for marker in always_set for part in scopes[marker]]
    left_out = {} if sensor.fields else _no_signals(sensor, channels, list(scopes), disowned)
    channels = [channel for channel in channels if channel.name not in left_out]
    markers = tuple(
        marker
        for marker, parts in scopes.items()
        if any(is_under(channel.path, parts) for channel in channels)
    )
    if fields := [marker.field for marker in markers if marker in always_set]:
        raise DisownedError(
            f"every message says by {fields[0]} that it is invalid; mend the driver, or to "
            "ignore that field, name it in `levels`"
        )
    ignored = [marker.field for marker, _ in find_markers(example)]
    reading = choose_treatments(sensor, channels, ignored).model_copy(
        update={"left_out": tuple(left_out), "markers": markers, "ranger": sensor.reading.ranger}
    )
    return _with(sensor, reading), _remark(reading, channels, left_out)


def _read_runs(
    sensor: Sensor,
    recordings: Iterable[Iterable[Any]],
    markers: list[Marker],
    width: int,
    most: int,
) -> tuple[list[Floats], list[Marker]]:
    """Each recording's valid rows (n, width), and the markers that are set in every message."""
    read, checks = sample_reader(sensor), [marker_check([marker]) for marker in markers]
    runs = []
    for messages in recordings:
        rows: list[list[float]] = []
        with suppress(MessageError):
            for message, values in _each_usable(read, messages):
                if len(values) == width:
                    rows.append([*values, *(_raises(check, message) for check in checks)])
                if len(rows) == most:
                    break
        runs.append(np.array(rows, float).reshape(len(rows), width + len(checks)))
    always = np.ravel(np.concatenate(runs)[:, width:].all(0))
    valid = [run[~run[:, width:][:, ~always].any(1), :width] for run in runs]
    always_set = list(compress(markers, always))
    return valid if any(map(len, valid)) else [run[:, :width] for run in runs], always_set


def _raises(check: Callable[[Any], None], message: Any) -> bool:
    with suppress(MessageError):
        check(message)
        return False
    return True


def _no_signals(
    sensor: Sensor, channels: list[Channel], markers: list[Marker], disowned: list[Path]
) -> dict[str, str]:
    """The single numbers to leave out, and why. An array is kept whole, and so is all there is."""
    qualifiers = [marker.field for marker in markers]
    if sensor.reading and (ranger := sensor.reading.ranger):
        qualifiers += [ranger.nearest, ranger.farthest]
    asked = [*map(parse_field, (*sensor.levels, *sensor.changes))]
    found = {}
    for channel in channels:
        if channel.entry is not None or is_under(channel.path, asked):
            continue
        if channel.name in qualifiers or channel.is_label:
            found[channel.name] = "no measurement"
        elif channel.is_clock:
            found[channel.name] = "a clock or a counter"
        elif channel.blank_share == 1 or is_under(channel.path, disowned):
            found[channel.name] = "never measured"
    return found if len(found) < len(channels) else {}


def _remark(reading: Reading, channels: list[Channel], left_out: dict[str, str]) -> str:
    """What a user would not expect from the fields' names alone, in sentences."""
    groups: dict[str, list[str]] = {}
    for name, why in left_out.items():
        groups.setdefault(f"Left out, as {why}", []).append(name)
    tilts = [at for rotation in reading.rotations if rotation.as_tilt for at in rotation.channels]
    for heading, places in {
        "Read by its change, unless `levels` names it": [one.channel for one in reading.changes],
        "Read as a tilt and a rate of turn, unless `levels` names it": tilts,
        "Ignored, as always NaN": [blank.channel for blank in reading.blanks if blank.unused],
    }.items():
        if places:
            groups[heading] = [channels[at].name for at in places]
    return " ".join(
        f"{heading}: {', '.join(names[:8])}{f' and {len(names) - 8} more' * (len(names) > 8)}."
        for heading, names in groups.items()
    )
