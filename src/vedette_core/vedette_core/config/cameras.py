"""The `faces` section of a rig."""

from typing import Any, Literal, get_args

from pydantic import Field, model_validator

from vedette_core.config.settings import Settings
from vedette_core.config.settings_types import (
    COMPRESSED_IMAGE,
    IMAGE,
    Name,
    Qos,
    Topic,
    TypeName,
    absolute_topic,
    check_distinct,
)
from vedette_core.config.video import is_video_type, video_problem
from vedette_core.names import suggest

Modality = Literal["visible", "thermal", "near_infrared", "sketch", "low_resolution"]
Palette = Literal[
    "white_hot", "black_hot", "iron", "hot", "inferno", "jet", "magma", "plasma", "turbo"
]
MODALITIES: tuple[Modality, ...] = get_args(Modality)
PALETTES: tuple[Palette, ...] = get_args(Palette)
WRONG_NAME_RATE = 0.01
ROTATIONS = (0, 90, 180, 270)

_Row = tuple[float, float, float]


class Registration(Settings):
    """Where a point of a visible `camera` lies in this one: matrix @ (x, y, 1) + parallax * size.

    `size` is the face's in the visible image, which stands for its nearness. Points are in the
    images as published. With no matrix, the two show the same view once each is turned upright,
    whatever their sizes.
    """

    camera: str
    matrix: tuple[_Row, _Row] | None = None
    parallax: tuple[float, float] = (0.0, 0.0)

    @model_validator(mode="before")
    @classmethod
    def _name_alone(cls, given: object) -> object:
        return {"camera": given} if isinstance(given, str) else given


class Camera(Settings):
    """A camera for faces. `rotation` is the clockwise turn, in degrees, that makes it upright."""

    topic: Topic
    modality: Modality = "visible"
    type: TypeName = IMAGE
    palette: Palette = "white_hot"
    rotation: int = 0
    registered_to: Registration | None = None
    qos: Qos = Qos()

    @model_validator(mode="before")
    @classmethod
    def _type_from_topic(cls, given: Any) -> Any:
        if isinstance(given, dict) and str(given.get("topic")).endswith("/compressed"):
            return {"type": COMPRESSED_IMAGE} | given
        return given

    @model_validator(mode="after")
    def _keys_suit_the_camera(self) -> "Camera":
        if is_video_type(self.type):
            raise ValueError(video_problem(self.type))
        if self.type not in (IMAGE, COMPRESSED_IMAGE):
            raise ValueError(f"`type` must be {IMAGE} or {COMPRESSED_IMAGE}")
        if self.palette != "white_hot" and self.modality != "thermal":
            raise ValueError("`palette` is for thermal cameras; add `modality: thermal`")
        if self.rotation not in ROTATIONS:
            raise ValueError("`rotation` must be 0, 90, 180 or 270 degrees clockwise")
        if self.registered_to and self.modality == "visible":
            raise ValueError("`registered_to` belongs on the camera that is not visible")
        return self

    @property
    def bag_topic(self) -> str:
        """The topic as a bag names it, with a leading slash."""
        return absolute_topic(self.topic)


class Faces(Settings):
    """A rig's face cameras, by name, and the settings that they share.

    `wrong_name_rate` is the share of strangers that may be given a name.
    With `only_while`, faces are looked for only while fusion reports that class.
    """

    cameras: dict[Name, Camera] = Field(min_length=1)
    wrong_name_rate: float = Field(default=WRONG_NAME_RATE, ge=1e-9, le=0.2)
    only_while: Name | None = None
    host: Name | None = None

    @model_validator(mode="after")
    def _check_cameras(self) -> "Faces":
        check_distinct(self.cameras)
        visible = [name for name, camera in self.cameras.items() if camera.modality == "visible"]
        for name, camera in self.cameras.items():
            if camera.registered_to and (other := camera.registered_to.camera) not in visible:
                raise ValueError(
                    f"cameras.{name}.registered_to: {other!r} is not a visible camera; "
                    f"{suggest(other, visible)}"
                )
        return self
