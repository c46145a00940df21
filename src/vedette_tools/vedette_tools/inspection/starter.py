"""A starting rig from what a bag holds."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from pydantic import ValidationError

from vedette_core import limits
from vedette_core.audio import locate_samples
from vedette_core.errors import MessageError
from vedette_core.fields import Joint, as_numbers, follow, resolve, usual_fields
from vedette_core.names import fold, printable
from vedette_core.rig import Sensor
from vedette_core.samples import OtherJointsError, sample_reader
from vedette_tools.inspection.survey import TopicSurvey, strays

_NOT_SENSORS = re.compile(
    r"(rcl_interfaces|rosgraph_msgs|rosbag2_interfaces|tf2_msgs|diagnostic_msgs|lifecycle_msgs"
    r"|action_msgs|visualization_msgs|statistics_msgs|vedette_msgs)/msg/(?!SampleBlock).*"
    r"|.*/(CameraInfo|AudioInfo|PointCloud2|OccupancyGrid|Path)"
)
_VAGUE_ENDINGS = ("data", "data_raw", "raw", "image", "image_raw", "compressed", "samples")
_AUDIO_RATES = (16000, 44100, 48000, 22050, 8000, 32000, 11025)
_MOST_FIELDS_SPELT_OUT = 24


@dataclass
class Proposal:
    """The sensors that a bag could feed, with remarks on some, and why other topics cannot."""

    sensors: dict[str, Sensor] = field(default_factory=dict)
    remarks: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)


def propose_sensors(surveys: list[TopicSurvey]) -> Proposal:
    proposal = Proposal()
    candidates = [survey for survey in surveys if not _NOT_SENSORS.fullmatch(survey.type)]
    offsets = strays(candidates)
    for survey in candidates:
        try:
            if len(proposal.sensors) == limits.MAX_SENSORS:
                raise MessageError(f"a rig holds at most {limits.MAX_SENSORS} sensors")
            sensor, remark = _sensor(survey, surveys)
        except MessageError as error:
            proposal.left_out[survey.topic] = str(error)
            continue
        except ValidationError as error:
            proposal.left_out[survey.topic] = error.errors()[0]["msg"]
            continue
        if survey.bad_stamps or survey.topic in offsets:
            sensor = sensor.model_copy(update={"stamp": "arrival"})
            remark += f" Its stamps {survey.bad_stamps or 'follow another clock'}."
        name = _name(survey.topic, proposal)
        proposal.sensors[name] = sensor
        proposal.remarks[name] = remark.strip()
    return proposal


def rig_text(proposal: Proposal, bag: Path) -> str:
    return "\n".join(_rig_lines(proposal, bag)) + "\n"


def _rig_lines(proposal: Proposal, bag: Path) -> Iterator[str]:
    yield f"# From {printable(str(bag))}. Name the classes, and delete unwanted sensors."
    yield "classes: []  # what to tell apart, such as [no_target, human, vehicle]"
    yield "window: 2.0  # seconds of data behind each decision"
    yield "hop: 0.5  # seconds between decisions"
    yield "sensors:"
    for name, sensor in proposal.sensors.items():
        if remark := proposal.remarks[name]:
            yield f"  # {remark}"
        yield f"  {name}:"
        settings = sensor.model_dump(mode="json", exclude_defaults=True)
        settings["rate"] = int(sensor.rate) if sensor.rate.is_integer() else sensor.rate
        flow = None if sensor.fields else False
        text = yaml.safe_dump(settings, default_flow_style=flow, sort_keys=False, width=70)
        yield from (f"    {line}" for line in text.splitlines())
    for topic, reason in proposal.left_out.items():
        yield printable(f"# Left out {topic}: {reason}")


def _name(topic: str, proposal: Proposal) -> str:
    parts = topic.strip("/").split("/")
    while len(parts) > 1 and parts[-1] in _VAGUE_ENDINGS:
        parts.pop()
    name = base = "_".join(parts)[-(limits.MAX_NAME_LENGTH - 4) :]
    taken = {fold(other) for other in proposal.sensors}
    for number in range(2, len(taken) + 2):
        if fold(name) in taken:
            name = f"{base}_{number}"
    return name


def _sensor(survey: TopicSurvey, surveys: list[TopicSurvey]) -> tuple[Sensor, str]:
    if survey.problem:
        raise MessageError(survey.problem)
    if survey.rate is None or (rate := _rounded(survey.rate)) < limits.MIN_RATE_HZ:
        raise MessageError(f"it has too few messages; a sensor needs {limits.MIN_RATE_HZ} Hz")
    sensor = Sensor(topic=survey.topic.removeprefix("/"), type=survey.type, rate=rate)
    changes: dict[str, Any] = {}
    remark = ""
    if sensor.kind == "numbers":
        changes = {"fields": _useful_fields(survey)}
    elif sensor.kind == "waveform":
        changes, remark = _waveform_settings(sensor, survey, surveys)
    sensor = Sensor(**sensor.model_dump(exclude_defaults=True) | changes)
    read = sample_reader(sensor)
    sizes = set()
    for message in survey.examples:
        try:
            sizes.add(np.shape(read(message))[sensor.kind == "waveform" :])
        except OtherJointsError:
            continue
    if len(sizes) > 1:
        raise MessageError("its messages differ in length")
    return sensor, remark


def _rounded(rate: float) -> float:
    """The roundest rate within 1.5%, since the measured one carries the jitter."""
    candidates = (float(f"{rate:.{digits}g}") for digits in (1, 2, 3))
    return next(near for near in candidates if abs(near - rate) <= 0.015 * rate)


def _useful_fields(survey: TopicSurvey) -> tuple[str, ...]:
    """The usual fields, without those that the driver never fills in."""
    first = survey.examples[0]
    usual = usual_fields(survey.type, first)
    paths = [path for name in usual for path in resolve(first, name)]
    has_joints = any(isinstance(path[-1], Joint) for path in paths)
    if len(paths) > _MOST_FIELDS_SPELT_OUT and not has_joints:
        return usual

    def is_filled(path: Any) -> bool:
        for message in survey.examples:
            try:
                if np.nan_to_num(as_numbers(follow(message, path))).any():
                    return True
            except MessageError:
                continue
        return False

    def spelt(path: Any) -> str:
        plain = (re.fullmatch(r"(?![-\d:])[^.\[\]]+", str(step)) for step in path)
        steps = zip(path, plain, strict=True)
        return "".join(f".{step}" if is_plain else f"[{step!r}]" for step, is_plain in steps)[1:]

    return tuple(map(spelt, list(filter(is_filled, paths)) or paths))


def _waveform_settings(
    sensor: Sensor, survey: TopicSurvey, surveys: list[TopicSurvey]
) -> tuple[dict[str, Any], str]:
    places = [locate_samples(sensor, message) for message in survey.examples]
    if stated_rate := places[0][3]:
        return {"rate": float(f"{stated_rate:.6g}")}, ""
    folder = survey.topic.rpartition("/")[0]
    for other in surveys:
        info = other.examples[0] if other.examples else None
        if other.topic.rpartition("/")[0] == folder and hasattr(info, "sample_format"):
            assert info is not None
            keys = {"rate": info.sample_rate, "channels": info.channels}
            return keys | {"sample_format": info.sample_format or "S16LE"}, ""
    size = np.mean([len(getattr(owner, name)) for owner, name, _, _ in places])
    per_second = size * (survey.rate or 0) / 2
    guesses = [(rate, channels) for channels in (1, 2, 4, 6, 8) for rate in _AUDIO_RATES]
    guesses.sort(key=lambda guess: _AUDIO_RATES.index(guess[0]) > 2)
    rate, channels = min(guesses, key=lambda guess: abs(guess[0] * guess[1] - per_second))
    remark = "The rate and channels are guessed from the bytes a second: check them."
    return {"rate": rate, "channels": channels}, remark
