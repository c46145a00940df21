"""The rig file: sensors, classes and cameras."""

from pathlib import Path
from typing import Literal

import yaml
from pydantic import Field, PositiveFloat

from vedette_core.cameras import Faces
from vedette_core.settings import Settings
from vedette_core.units import to_ns

Kind = Literal["numbers", "waveform", "image"]


class Qos(Settings):
    reliability: Literal["best_effort", "reliable"] = "best_effort"
    depth: int | None = Field(default=None, gt=0)


class Sensor(Settings):
    """`rate` counts samples a second: messages for most types, waveform samples for blocks."""

    topic: str
    type: str
    rate: PositiveFloat
    fields: tuple[str, ...] = ()
    stamp: Literal["header", "arrival"] = "header"
    offset: float = 0.0
    window: PositiveFloat | None = None
    min_coverage: float = Field(default=0.5, gt=0, le=1)
    max_age: PositiveFloat | None = None
    host: str | None = None
    qos: Qos = Qos()

    @property
    def kind(self) -> Kind:
        if self.type in ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"):
            return "image"
        if self.type.startswith("audio_common_msgs/") or self.type.endswith("/SampleBlock"):
            return "waveform"
        return "numbers"


class Rig(Settings):
    window: PositiveFloat = 1.0
    hop: PositiveFloat = 0.5
    classes: tuple[str, ...] = ()
    sensors: dict[str, Sensor] = Field(default_factory=dict)
    faces: Faces | None = None
    credit: str = ""

    @property
    def hop_ns(self) -> int:
        return to_ns(self.hop)

    def window_ns(self, sensor: str) -> int:
        return to_ns(self.sensors[sensor].window or self.window)


def load_rig(path: Path) -> Rig:
    return Rig.model_validate(yaml.safe_load(path.read_bytes()))
