"""The parts that sensors, cameras and other settings have in common."""

import re
from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from vedette_core import limits
from vedette_core.config.settings import Settings
from vedette_core.names import fold, full_type_name

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"


def _check_name(name: str) -> str:
    if not name.strip() or len(name) > limits.MAX_NAME_LENGTH:
        raise ValueError(f"a name needs 1 to {limits.MAX_NAME_LENGTH} characters")
    if re.search(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", name):
        raise ValueError(f"{name!r} holds a control character; remove it")
    return name


def _check_topic(topic: str) -> str:
    if not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", topic, re.ASCII):
        raise ValueError(
            f"{topic!r} is not a ROS topic; use letters, digits and _ between slashes, "
            "as `ros2 topic list` prints it"
        )
    return topic


def _check_type(name: str) -> str:
    full = full_type_name(name)
    if not re.fullmatch(r"[a-z][a-z0-9_]*/msg/[A-Z][A-Za-z0-9]*", full):
        raise ValueError(f"{name!r} is not a message type; write it like sensor_msgs/msg/Imu")
    return full


def one_or_many(value: object) -> object:
    """Lets a list of one item be written without its brackets."""
    return [value] if isinstance(value, str) and "," not in value else value


Name = Annotated[str, AfterValidator(_check_name)]
Topic = Annotated[str, AfterValidator(_check_topic)]
TypeName = Annotated[str, AfterValidator(_check_type)]


def absolute_topic(topic: str) -> str:
    """The name that a rig's topic has in a bag."""
    return topic if topic.startswith("/") else f"/{topic}"


def check_distinct(names: Iterable[str]) -> None:
    """Raise ValueError if two names differ only in case, spaces, `_` or `-`."""
    seen: dict[str, str] = {}
    for name in names:
        if fold(name) in seen:
            raise ValueError(f"{name!r} repeats {seen[fold(name)]!r}; remove or rename one")
        seen[fold(name)] = name


class Qos(Settings):
    """A subscription's quality of service. With no `depth`, its node chooses the queue's."""

    reliability: Literal["best_effort", "reliable"] = "best_effort"
    depth: int | None = Field(default=None, gt=0, le=100_000)
