"""The rig file: sensors, classes and cameras."""

from os.path import expanduser
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from vedette_core import limits
from vedette_core.config.cameras import Faces
from vedette_core.config.field_paths import parse_field
from vedette_core.config.readings import Reading
from vedette_core.config.settings import Settings
from vedette_core.config.settings_file import load_settings
from vedette_core.config.settings_types import (
    COMPRESSED_IMAGE,
    IMAGE,
    Name,
    Qos,
    Topic,
    TypeName,
    absolute_topic,
    check_distinct,
    one_or_many,
)
from vedette_core.config.video import is_video_type, video_problem
from vedette_core.names import suggest
from vedette_core.units import to_ns

__all__ = [
    "COMPRESSED_IMAGE",
    "DETECTIONS",
    "IMAGE",
    "POINT_CLOUD",
    "SAMPLE_BLOCK",
    "Kind",
    "Qos",
    "Rig",
    "Sensor",
    "absolute_topic",
    "kind_of",
    "load_rig",
]

Kind = Literal["numbers", "waveform", "image"]
SampleFormat = Literal["U8", "S8", "S16LE", "S16BE", "S24LE", "S32LE", "F32LE", "F64LE"]

SAMPLE_BLOCK = "vedette_msgs/msg/SampleBlock"
POINT_CLOUD = "sensor_msgs/msg/PointCloud2"
DETECTIONS = "vision_msgs/msg/Detection2DArray"
_AUDIO = ("AudioData", "AudioDataStamped", "Audio", "AudioStamped")


def kind_of(type_name: str) -> Kind:
    """The kind of sensor that a full message type, such as `sensor_msgs/msg/Imu`, makes."""
    package, _, name = type_name.partition("/msg/")
    if type_name in (IMAGE, COMPRESSED_IMAGE):
        return "image"
    if type_name == SAMPLE_BLOCK or (package == "audio_common_msgs" and name in _AUDIO):
        return "waveform"
    return "numbers"


def _check_field(field: str) -> str:
    parse_field(field)
    return field


FieldPath = Annotated[str, AfterValidator(_check_field)]
FieldPaths = Annotated[tuple[FieldPath, ...], BeforeValidator(one_or_many)]
Duration = Annotated[float, Field(ge=limits.MIN_HOP_S, le=limits.MAX_WINDOW_S)]


class Sensor(Settings):
    """One entry of a rig's `sensors`. Times are in seconds.

    `rate` counts samples a second: messages for most types, waveform samples for blocks.
    `channels` and `sample_format` describe audio whose messages are bare bytes. `frame_id` picks
    one publisher's messages from a shared topic. `encoder` is the frozen network that describes a
    sound or a picture: auto, none, or an ONNX file. `levels` and `changes` name fields that are to
    be read by their value, or by its change. Training fills in `reading`; with none, every number
    is taken as it stands.
    """

    topic: Topic
    type: TypeName
    rate: float = Field(ge=limits.MIN_RATE_HZ, le=limits.MAX_RATE_HZ)
    fields: FieldPaths = ()
    levels: FieldPaths = ()
    changes: FieldPaths = ()
    frame_id: str | None = None
    channels: int = Field(default=1, ge=1, le=64)
    sample_format: SampleFormat = "S16LE"
    stamp: Literal["header", "arrival"] = "header"
    offset: float = Field(default=0.0, ge=-(2**32), le=2**32)
    window: Duration | None = None
    min_coverage: float = Field(default=0.5, gt=0, le=1)
    max_age: Duration | None = None
    mount_tolerance: float = Field(default=15.0, ge=0, le=90)
    encoder: str = "auto"
    host: Name | None = None
    qos: Qos = Qos()
    reading: Reading | None = None

    @model_validator(mode="after")
    def _keys_suit_the_type(self) -> "Sensor":
        if is_video_type(self.type) and (not self.fields or "data" in self.fields):
            raise ValueError(video_problem(self.type))
        if self.fields and self.kind != "numbers":
            raise ValueError(f"a {self.type} is used whole; remove `fields`")
        is_whole = self.type in (POINT_CLOUD, DETECTIONS) and not self.fields
        if (self.levels or self.changes) and (self.kind != "numbers" or is_whole):
            raise ValueError(f"a {self.type} is used whole; remove `levels` and `changes`")
        if both := set(self.levels) & set(self.changes):
            raise ValueError(f"{min(both)!r} is in both `levels` and `changes`; choose one")
        if (self.channels, self.sample_format) != (1, "S16LE") and "/AudioData" not in self.type:
            raise ValueError(
                "`channels` and `sample_format` are only for AudioData and AudioDataStamped"
            )
        if repeated := [field for field in set(self.fields) if self.fields.count(field) > 1]:
            raise ValueError(f"the field {min(repeated)!r} is listed twice")
        return self

    @field_validator("fields", mode="before")
    @classmethod
    def _not_too_many(cls, fields: object) -> object:
        if isinstance(fields, list) and len(fields) > limits.MAX_CHANNELS:
            raise ValueError(f"more than the limit of {limits.MAX_CHANNELS} fields")
        return fields

    @property
    def kind(self) -> Kind:
        """Whether its messages hold numbers, blocks of a waveform, or images."""
        return kind_of(self.type)

    @property
    def bag_topic(self) -> str:
        """The topic as a bag names it, with a leading slash."""
        return absolute_topic(self.topic)


class Rig(Settings):
    """A robot's sensors, classes and cameras, as docs/rig.md describes. Times are in seconds."""

    version: int = Field(default=1, ge=1, le=1)
    window: Duration = 1.0
    hop: Duration = 0.5
    classes: tuple[Name, ...] = ()
    background: Annotated[tuple[Name, ...] | None, BeforeValidator(one_or_many)] = None
    hysteresis: int = Field(default=3, ge=1, le=1000)
    false_events_per_hour: float | None = Field(default=None, gt=0, le=3600)
    sensors: dict[Name, Sensor] = Field(default_factory=dict)
    faces: Faces | None = None
    credit: str = ""

    @field_validator("classes")
    @classmethod
    def _check_classes(cls, classes: tuple[str, ...]) -> tuple[str, ...]:
        if len(classes) > limits.MAX_CLASSES:
            raise ValueError(f"{len(classes)} is more than the limit of {limits.MAX_CLASSES}")
        check_distinct(classes)
        return classes

    @field_validator("sensors")
    @classmethod
    def _check_sensors(cls, sensors: dict[str, Sensor]) -> dict[str, Sensor]:
        if len(sensors) > limits.MAX_SENSORS:
            raise ValueError(f"{len(sensors)} is more than the limit of {limits.MAX_SENSORS}")
        check_distinct(sensors)
        types: dict[str, str] = {}
        for name, sensor in sensors.items():
            if types.setdefault(sensor.bag_topic, sensor.type) != sensor.type:
                raise ValueError(
                    f"{name!r} reads {sensor.topic} as {sensor.type}, but another sensor reads it "
                    f"as {types[sensor.bag_topic]}; a topic has one type"
                )
        return sensors

    @model_validator(mode="after")
    def _check_window_sizes(self) -> "Rig":
        for name, sensor in self.sensors.items():
            samples = self.window_of(name) * sensor.rate
            if samples > limits.MAX_WINDOW_SAMPLES:
                raise ValueError(
                    f"sensors.{name}: a window holds {samples:,.0f} samples, over the limit of "
                    f"{limits.MAX_WINDOW_SAMPLES:,}; give this sensor a shorter `window`"
                )
        return self

    @model_validator(mode="after")
    def _check_named_classes(self) -> "Rig":
        named = [("background", name) for name in self.background or ()]
        if self.faces and self.faces.only_while:
            named.append(("faces.only_while", self.faces.only_while))
        for key, name in named:
            if self.classes and name not in self.classes:
                raise ValueError(f"{key}: {name!r} is not a class; {suggest(name, self.classes)}")
        return self

    @property
    def background_classes(self) -> tuple[str, ...]:
        """The classes that raise no target events."""
        return ("no_target",) if self.background is None else self.background

    @property
    def hop_ns(self) -> int:
        """The time between decisions, in nanoseconds."""
        return to_ns(self.hop)

    def read_as(self, trained: "Rig") -> "Rig":
        """A copy whose sensors have the `reading` of those of the same name in a model's rig."""
        readings = {name: sensor.reading for name, sensor in trained.sensors.items()}
        sensors = {
            name: sensor.model_copy(update={"reading": readings.get(name)})
            for name, sensor in self.sensors.items()
        }
        return self.model_copy(update={"sensors": sensors})

    def window_of(self, sensor: str) -> float:
        """The named sensor's window in seconds: its own, or else the rig's."""
        return self.sensors[sensor].window or self.window

    def window_ns(self, sensor: str) -> int:
        """The named sensor's window in nanoseconds."""
        return to_ns(self.window_of(sensor))


def load_rig(path: Path) -> Rig:
    """The rig in a YAML file. A VedetteError names the line and the key of any mistake.

    The path of an `encoder` is taken from the file's folder.
    """
    rig = load_settings(path, Rig)
    sensors = {name: _encoder_from(path.parent, sensor) for name, sensor in rig.sensors.items()}
    return rig.model_copy(update={"sensors": sensors})


def _encoder_from(folder: Path, sensor: Sensor) -> Sensor:
    word = sensor.encoder.lower()
    file = (folder / expanduser(sensor.encoder)).absolute()  # noqa: PTH111 (it cannot fail)
    return sensor.model_copy(update={"encoder": word if word in ("auto", "none") else str(file)})
