"""A starting rig from what a bag holds."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from pydantic import ValidationError

from vedette_core import limits
from vedette_core.arrays import Array
from vedette_core.bags import Bag
from vedette_core.config.field_paths import spell_field
from vedette_core.config.readings import Reading
from vedette_core.config.rig import DETECTIONS, POINT_CLOUD, Sensor
from vedette_core.config.video import is_video_type, video_problem
from vedette_core.errors import MessageError
from vedette_core.messages.audio import locate_samples
from vedette_core.messages.fields import Joint, as_numbers, follow, resolve, usual_fields
from vedette_core.messages.learning.reading import learn_reading
from vedette_core.messages.ranges import learn_ranger
from vedette_core.messages.samples import sample_reader
from vedette_core.names import fold, printable
from vedette_tools.inspection.survey import TopicSurvey, clock_outliers, streams
from vedette_tools.inspection.trial import HOP_S, WINDOW_S, try_sensors

_NOT_SENSORS = {
    r"(rcl_interfaces|rosgraph_msgs|rosbag2_interfaces|tf2_msgs|diagnostic_msgs|lifecycle_msgs"
    r"|action_msgs|visualization_msgs|statistics_msgs)/.*": "it is ROS's own bookkeeping",
    r"vedette_msgs/msg/(?!SampleBlock).*": "it is Vedette's own output",
    r".*/(CameraInfo|AudioInfo)": "it describes another topic, and measures nothing",
    r".*/PointCloud": "this old kind of point cloud is not read; publish a PointCloud2",
    r"sensor_msgs/msg/TimeReference|builtin_interfaces/.*": "it is a clock, and measures nothing",
    r".*/(OccupancyGrid|Path)": "maps and paths tell where the robot was, not what it met",
}
_VAGUE_ENDINGS = ("data", "data_raw", "raw", "image", "image_raw", "compressed", "samples")
_AUDIO_RATES = (16000, 44100, 48000, 22050, 8000, 32000, 11025)
_MOST_FIELDS_SPELT_OUT = 24
_STEADY_SHARE = 0.9


@dataclass
class Proposal:
    """The sensors that a bag could feed, with remarks on some, and why other topics cannot."""

    sensors: dict[str, Sensor] = field(default_factory=dict)
    remarks: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)


def propose_sensors(bag: Bag, surveys: list[TopicSurvey]) -> Proposal:
    """A sensor for each topic, or each publisher of a shared one, that gives a usable window."""
    proposal = Proposal()
    candidates = []
    for survey in surveys:
        if reason := _why_not(survey):
            proposal.left_out[survey.topic] = reason
        else:
            candidates += streams([survey])
    offsets = clock_outliers(candidates)
    drafts = {}
    for survey in candidates:
        try:
            sensor, remark, example = _sensor(survey, surveys)
        except MessageError as error:
            proposal.left_out[survey.label] = str(error)
            continue
        except ValidationError as error:
            fault = error.errors()[0]
            problem = f"`{fault['loc'][0]}: {fault['input']}` is refused: " if fault["loc"] else ""
            proposal.left_out[survey.label] = problem + fault["msg"].removeprefix("Value error, ")
            continue
        if survey.bad_stamps or survey.label in offsets:
            sensor = sensor.model_copy(update={"stamp": "arrival"})
            remark += f" Its stamps {survey.bad_stamps or 'follow another clock'}."
        drafts[survey.label] = (survey, remark.strip(), (sensor, example))
    proposal.left_out |= try_sensors(bag, {label: draft[2] for label, draft in drafts.items()})
    for label, (survey, remark, (sensor, _)) in drafts.items():
        if len(proposal.sensors) == limits.MAX_SENSORS:
            proposal.left_out.setdefault(label, f"a rig holds at most {limits.MAX_SENSORS} sensors")
        if label not in proposal.left_out:
            name = _name(survey, proposal)
            proposal.sensors[name], proposal.remarks[name] = sensor, remark
    for topic in sorted(bag.topics.keys() - {survey.topic for survey in surveys}):
        proposal.left_out[topic] = "--topic does not name it"
    return proposal


def _why_not(survey: TopicSurvey) -> str:
    if is_video_type(survey.type):
        return video_problem(survey.type)
    reasons = (why for types, why in _NOT_SENSORS.items() if re.fullmatch(types, survey.type))
    return next(reasons, survey.problem if survey.count else "it has no messages")


def rig_text(proposal: Proposal, bag: Path) -> str:
    """The YAML of a rig, with the remarks and the topics left out as comments."""
    lines = [
        f"# From {printable(str(bag))}. Delete unwanted sensors.",
        "classes: []  # none for health alone, or such as [no_target, human, vehicle]",
        f"window: {WINDOW_S}  # seconds of data behind each decision",
        f"hop: {HOP_S}  # seconds between decisions",
        "sensors:",
    ]
    for name, sensor in proposal.sensors.items():
        if remark := proposal.remarks[name]:
            lines.append(printable(f"  # {remark}"))
        lines.append(f"  {yaml.safe_dump([name])[2:].strip()}:")
        settings = sensor.model_dump(mode="json", exclude_defaults=True, exclude={"reading"})
        settings["rate"] = int(sensor.rate) if sensor.rate.is_integer() else sensor.rate
        flow = None if sensor.fields else False
        text = yaml.safe_dump(settings, default_flow_style=flow, sort_keys=False, width=70)
        lines += [f"    {line}" for line in text.splitlines()]
    lines += [printable(f"# Left out {topic}: {why}") for topic, why in proposal.left_out.items()]
    return "\n".join(lines) + "\n"


def _name(survey: TopicSurvey, proposal: Proposal) -> str:
    parts = survey.topic.strip("/").split("/")
    while len(parts) > 1 and parts[-1] in _VAGUE_ENDINGS:
        parts.pop()
    parts += re.findall(r"[A-Za-z0-9]+", " ".join([survey.frame_id or "", *survey.joints[:1]]))
    name = base = "_".join(parts)[-(limits.MAX_NAME_LENGTH - 4) :]
    taken = {fold(other) for other in proposal.sensors}
    for number in range(2, len(taken) + 2):
        if fold(name) in taken:
            name = f"{base}_{number}"
    return name


def _sensor(survey: TopicSurvey, surveys: list[TopicSurvey]) -> tuple[Sensor, str, Array]:
    """The sensor, a remark on it, and the values of one of its messages."""
    rate = _rounded(survey.rate) if survey.rate else 0
    sensor = Sensor(
        topic=survey.topic.removeprefix("/"),
        type=survey.type,
        rate=max(rate, limits.MIN_RATE_HZ),
        frame_id=survey.frame_id,
    )
    changes: dict[str, Any] = {}
    remark = ""
    if sensor.kind == "numbers" and sensor.type not in (POINT_CLOUD, DETECTIONS):
        fields, remark = _useful_fields(sensor, survey)
        changes = {"fields": fields}
    elif sensor.kind == "waveform":
        changes, remark = _waveform_settings(sensor, survey, surveys)
    sensor = Sensor(**sensor.model_dump(exclude_defaults=True) | changes)
    sensor, how_read = learn_reading(sensor, lambda: [survey.examples])
    remark = f"{remark} {how_read}"
    example = _example_values(sensor, survey.examples)
    if rate < limits.MIN_RATE_HZ:
        raise MessageError(f"it has too few messages; a sensor needs {limits.MIN_RATE_HZ} Hz")
    return sensor, remark, example


def _example_values(sensor: Sensor, messages: list[Any]) -> Array:
    read = sample_reader(sensor)
    by_size = {}
    problem = "its messages are empty"
    for message in messages:
        try:
            if (values := np.asarray(read(message))).size:
                by_size[values.shape[sensor.kind == "waveform" :]] = values
        except MessageError as error:
            problem = str(error)
    if len(by_size) != 1:
        raise MessageError("its messages differ in size" if by_size else problem)
    return by_size.popitem()[1]


def _rounded(rate: float) -> float:
    """The roundest rate within 1.5%, since the measured one carries the jitter."""
    candidates = (float(f"{rate:.{digits}g}") for digits in (1, 2, 3))
    return next(near for near in candidates if abs(near - rate) <= 0.015 * rate)


def _useful_fields(sensor: Sensor, survey: TopicSurvey) -> tuple[tuple[str, ...], str]:
    """The usual fields, but for those that are unfilled or no signal, and a remark on them."""
    # A driver's first messages are often still empty.
    example = survey.examples[len(survey.examples) // 2]
    usual = usual_fields(survey.type, example)
    paths = [path for name in usual for path in resolve(example, name)]
    if survey.joints:
        paths = [path for path in paths if path[-1] in survey.joints]
        if not paths:
            raise MessageError("its joints have no values")
    has_joints = any(isinstance(path[-1], Joint) for path in paths)
    if len(paths) > _MOST_FIELDS_SPELT_OUT and not has_joints:
        return (), ""
    no_signals = ""
    if not survey.joints:
        reading = learn_reading(sensor, lambda: [survey.examples])[0].reading or Reading()
        paths = [path for path in paths if spell_field(path) not in reading.left_out]
        if reading.left_out:
            no_signals = f"Left out, as no signal: {', '.join(reading.left_out)}."

    is_ranger = learn_ranger([example]) is not None

    def is_filled(path: Any) -> bool:
        found = []
        for message in survey.examples:
            with suppress(MessageError, IndexError):
                found.append(as_numbers(follow(message, path)))
        if not is_ranger:
            found = [values for values in found if np.isfinite(values).all()]
        is_steady = len(found) >= _STEADY_SHARE * len(survey.examples)
        return is_steady and any(np.nan_to_num(values).any() for values in found)

    # A quaternion's parts mean something only together, even those that are always zero.
    wholes = {path[:-1] for path in paths if path[-1] == "w" and is_filled(path)}
    filled = [path for path in paths if path[:-1] in wholes or is_filled(path)] or paths
    unfilled = ", ".join(spell_field(path) for path in paths if path not in filled)
    remark = unfilled and f"Left out, as always zero or often missing or NaN: {unfilled}."
    fields = tuple(dict.fromkeys(map(spell_field, filled)))
    return fields, f"{no_signals} {remark}".strip()


def _waveform_settings(
    sensor: Sensor, survey: TopicSurvey, surveys: list[TopicSurvey]
) -> tuple[dict[str, Any], str]:
    places = [locate_samples(sensor, message) for message in survey.examples]
    if stated_rate := places[0][3]:
        return {"rate": float(f"{stated_rate:.6g}")}, ""
    folder = survey.topic.rpartition("/")[0]
    for other in surveys:
        info: Any = other.examples[0] if other.examples else None
        if other.topic.rpartition("/")[0] == folder and hasattr(info, "sample_format"):
            keys = {"rate": info.sample_rate, "channels": info.channels}
            return keys | {"sample_format": info.sample_format or "S16LE"}, ""
    size = np.mean([len(getattr(owner, name)) for owner, name, _, _ in places])
    per_second = size * (survey.rate or 0) / 2
    guesses = [(rate, channels) for channels in (1, 2, 4, 6, 8) for rate in _AUDIO_RATES]
    guesses.sort(key=lambda guess: _AUDIO_RATES.index(guess[0]) > 2)
    rate, channels = min(guesses, key=lambda guess: abs(guess[0] * guess[1] - per_second))
    remark = "The rate and channels are guessed from the bytes a second: check them."
    return {"rate": rate, "channels": channels}, remark
