"""Checked kinds of text for settings files."""

import re
from typing import Annotated

from pydantic import AfterValidator

from vedette_core import limits
from vedette_core.names import full_type_name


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
