"""What `vedette doctor` can tell with no live graph, and how it judges a topic's messages."""

import os
import platform
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from packaging.requirements import Requirement

from fusion_node.model import FusionModel
from fusion_node.windowing.timing import Timing
from hfr_node.networks.pretrained import SFACE, YUNET
from vedette_core.config.readings import Reading
from vedette_core.config.rig import Rig, Sensor, load_rig
from vedette_core.errors import MessageError, VedetteError
from vedette_core.launch.programs import require_ros
from vedette_core.messages.clouds import check_view
from vedette_core.messages.learning.reading import learn_reading
from vedette_core.messages.loss import LossCounter
from vedette_core.messages.samples import (
    OtherPublisherError,
    check_publisher,
    sample_reader,
    stamp_ns,
)
from vedette_core.messages.validity import DisownedError
from vedette_core.missing import explain_missing
from vedette_core.units import SECOND

_RATE_TOLERANCE = 0.2


class Finding(NamedTuple):
    """Anything but ok says how to mend it."""

    level: Literal["ok", "warning", "problem"]
    subject: str
    text: str


def _version(distribution: str) -> str:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return ""


def check_install() -> Iterator[Finding]:
    """Holds the installed libraries to what Vedette's own distribution requires."""
    yield Finding("ok", "python", platform.python_version())
    try:
        requirements = [*map(Requirement, metadata.requires("vedette") or ())]
    except metadata.PackageNotFoundError:
        requirements = []
        fix = "in the checkout, run: pip install -e ."
        yield Finding("warning", "libraries", f"not checked, as pip does not know Vedette; {fix}")
    for needed in requirements:
        if needed.marker and not needed.marker.evaluate({"extra": ""}):
            continue
        name, versions = needed.name, needed.specifier
        version = _version(name) or _version(f"{name}-gpu") or _version(name.split("-headless")[0])
        if version and versions.contains(version, prereleases=True):
            yield Finding("ok", name, version)
        else:
            found = f"{version} is not supported" if version else "not installed"
            yield Finding("problem", name, f'{found}; run: pip install "{name}{versions}"')
    if torch := _version("torch"):
        yield Finding("ok", "torch", torch)
    else:
        yield Finding("warning", "torch", explain_missing(ImportError(name="torch")))


def check_ros() -> Finding:
    """The distribution and domain, or a warning that ROS cannot be used."""
    try:
        require_ros()
    except VedetteError as error:
        return Finding("warning", "ROS 2", f"live topics are not checked: {error}")
    distribution = os.environ.get("ROS_DISTRO") or f"embedded, rclpy {_version('ros-rclpy')}"
    return Finding("ok", "ROS 2", f"{distribution}, domain {os.environ.get('ROS_DOMAIN_ID') or 0}")


def check_files(
    rig_path: Path | None, model_path: Path | None
) -> tuple[Rig | None, dict[str, int], list[Finding]]:
    """The rig if it can be read, the channels that the model expects, and what was found."""
    rig, channels, found = None, {}, []
    subject = "rig"
    try:
        if rig_path:
            rig = load_rig(rig_path)
            found.append(Finding("ok", subject, f"{rig_path}, {len(rig.sensors)} sensors"))
        subject = "model"
        if model_path:
            model = FusionModel.load(model_path)
            rig = model.rig_for(rig_path)
            channels = {name: layout.source[0] for name, layout in model.layouts.items()}
            found.append(Finding("ok", subject, f"{model_path} ({model.id}) fits the rig"))
            found += [Finding("warning", "events", text) for text in model.event_warnings(rig)]
    except VedetteError as error:
        found.append(Finding("problem", subject, str(error)))
    if rig and rig.faces and not os.environ.get("VEDETTE_MODELS"):
        found.append(Finding("ok", "faces", "pretrained files come from the model hub, once"))
    elif rig and rig.faces:
        try:
            found += [Finding("ok", "faces", str(file.path())) for file in (YUNET, SFACE)]
        except VedetteError as error:
            found.append(Finding("problem", "faces", str(error)))
    return rig, channels, found


@dataclass
class TopicSurvey:
    """Sums up one sensor's messages as they come. `channels` is what the model expects."""

    name: str
    sensor: Sensor
    channels: int | None = None
    rate_is_known: bool = True
    error: str = ""
    _arrivals: list[int] = field(default_factory=list)
    _stamps: list[int] = field(default_factory=list)
    _lags: list[int] = field(default_factory=list)
    _disowned: list[str] = field(default_factory=list)
    _samples: int = 0

    def __post_init__(self) -> None:
        self._read = sample_reader(self.sensor)
        self._is_trained = self.channels is not None

    def add(self, message: Any, arrival_ns: int) -> bool:
        """Whether the message was this sensor's, on a topic that others may share."""
        samples = 1
        try:
            values = self._values(message)
            samples = len(values) if self.sensor.kind == "waveform" else 1
            self._check_values(values)
        except OtherPublisherError:
            return False
        except DisownedError as error:
            self._disowned.append(str(error))
        except MessageError as error:
            self.error = str(error)
        self._samples += samples if self._arrivals else 0
        self._arrivals.append(arrival_ns)
        if self.sensor.stamp == "header" and (stamp := stamp_ns(message)) is not None:
            self._stamps.append(stamp)
            self._lags.append(arrival_ns - stamp - round((samples - 1) * SECOND / self.sensor.rate))
        return True

    def findings(self, rig: Rig, losses: LossCounter) -> Iterator[Finding]:
        """The faults in the messages so far, or else their rate and clock offset."""
        found = [*self._faults(rig, losses.count)]
        yield from found
        if not found:
            offset = f", clock offset {self._offset():+.3f} s" if self._lags else ""
            heard = f"{rate:.4g} Hz" if (rate := self._rate()) else "present"
            yield Finding("ok", self.name, f"{heard}{offset}")
        if losses.why_unknown:
            yield Finding("ok", self.name, f"its loss is unknown: {losses.why_unknown}")

    def _values(self, message: Any) -> Any:
        """With no model, the first usable message shows how training would read them."""
        if not self._is_trained and self.sensor.reading is None:
            check_publisher(self.sensor, message)
            self.sensor, _ = learn_reading(self.sensor, lambda: [[message]])
            self._read = sample_reader(self.sensor)
        return np.asarray(self._read(message))

    def _check_values(self, values: Any) -> None:
        if self.sensor.kind == "image":
            return
        reading = self.sensor.reading or Reading()
        if self.channels and values.shape[-1] != self.channels:
            self.error = (
                f"messages have {values.shape[-1]} channels, and the model was trained on "
                f"{self.channels}; set the driver as it was then, or train again"
            )
            return
        if reading.cloud and self._is_trained:
            check_view(reading.cloud, values[None])
        finite = np.isfinite(values)
        if reading.blanks and (finite.any() or reading.may_be_empty):
            finite |= np.isin(np.arange(len(finite)), [blank.channel for blank in reading.blanks])
        if not finite.all():
            self.error = "a value is NaN or infinite; check the driver, or leave that field out"

    def _rate(self) -> float | None:
        span = (self._arrivals[-1] - self._arrivals[0]) / SECOND if self._arrivals else 0
        return self._samples / span if span > 0 else None

    def _offset(self) -> float:
        return statistics.median(self._lags) / SECOND - self.sensor.offset

    def _faults(self, rig: Rig, lost: int) -> Iterator[Finding]:
        if not self._arrivals:
            yield Finding(
                "problem", self.name, "no message has its joints or frame_id; mend the rig"
            )
            return
        if self.error:
            yield Finding("problem", self.name, self.error)
        if self._disowned:
            count, heard = len(self._disowned), len(self._arrivals)
            unusable = 1 - count / heard < self.sensor.min_coverage
            text = f"{count} of {heard} messages are unusable: {self._disowned[-1]}"
            yield Finding("problem" if unusable else "warning", self.name, text)
        rate, declared = self._rate() if self.rate_is_known else None, self.sensor.rate
        if lost > len(self._arrivals) / 20:
            fix = "have the driver publish reliably, and set `qos: {reliability: reliable}`"
            text = f"{lost} of {lost + len(self._arrivals)} messages were lost; {fix}"
            yield Finding("warning", self.name, text)
        elif rate and not self.error and abs(rate / declared - 1) > _RATE_TOLERANCE:
            text = (
                f"it comes at {rate:.4g} Hz, and the rig says {declared:g}; set the driver's "
                f"rate, or set `rate: {rate:.4g}` and train again"
            )
            too_slow = rate < declared * self.sensor.min_coverage
            yield Finding("problem" if too_slow else "warning", self.name, text)
        if len(set(self._stamps)) == 1 and (len(self._stamps) > 1 or not self._stamps[0]):
            fault = "do not advance" if self._stamps[0] else "are zero"
            text = f"its stamps {fault}; mend the driver, or set `stamp: arrival`"
            yield Finding("problem", self.name, text)
        elif self._lags and abs(offset := self._offset()) * SECOND > Timing(rig.hop_ns).grace:
            text = (
                f"its stamps are {abs(offset):.2f} s {'behind' if offset > 0 else 'ahead of'} the "
                f"clock; synchronise the computers, or set `offset: "
                f"{offset + self.sensor.offset:.2f}` or `stamp: arrival`"
            )
            unusable = abs(offset) * SECOND > Timing(rig.hop_ns).skew
            yield Finding("problem" if unusable else "warning", self.name, text)
