"""The `faces` section of a rig."""

from typing import Literal

from vedette_core.settings import Settings

Modality = Literal["visible", "thermal", "near_infrared", "sketch", "low_resolution"]


class Camera(Settings):
    topic: str
    modality: Modality = "visible"
    type: str = "sensor_msgs/msg/Image"


class Faces(Settings):
    cameras: dict[str, Camera]
