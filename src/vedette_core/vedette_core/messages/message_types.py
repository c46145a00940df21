"""Message types: where their definitions come from, and how to make, encode and decode them."""

import os
import re
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.serde import SerdeError
from rosbags.typesys import (
    Stores,
    TypesysError,
    get_types_from_idl,
    get_types_from_msg,
    get_typestore,
)

from vedette_core.errors import MessageError, VedetteError
from vedette_core.messages.cdr import CODES, Decoder, compile_decoder
from vedette_core.names import suggest
from vedette_core.resources import MESSAGE_DEFINITIONS
from vedette_core.units import SECOND

_HEADER = "std_msgs/msg/Header"
_AUDIO = "audio_common_msgs/msg/"
# Two packages share this name and disagree about AudioData, so each layout is a set of its own.
AUDIO_LAYOUTS = (
    {
        "AudioData": "uint8[] data",
        "AudioDataStamped": "std_msgs/Header header\nAudioData audio",
        "AudioInfo": "uint8 channels\nuint32 sample_rate\nstring sample_format\n"
        "uint32 bitrate\nstring coding_format",
    },
    {
        "AudioStamped": "std_msgs/Header header\nAudio audio",
        "Audio": "AudioData audio_data\nAudioInfo info",
        "AudioData": "float32[] float32_data\nint32[] int32_data\nint16[] int16_data\n"
        "int8[] int8_data\nuint8[] uint8_data",
        "AudioInfo": "uint8 format\nint32 channels\nint32 rate\nint32 chunk",
    },
)
# Many detectors publish these, and few machines have vision_msgs installed.
_VISION = {
    "Detection2DArray": "std_msgs/Header header\nDetection2D[] detections",
    "Detection2D": "std_msgs/Header header\nObjectHypothesisWithPose[] results\n"
    "BoundingBox2D bbox\nstring id",
    "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis\n"
    "geometry_msgs/PoseWithCovariance pose",
    "ObjectHypothesis": "string class_id\nfloat64 score",
    "BoundingBox2D": "Pose2D center\nfloat64 size_x\nfloat64 size_y",
    "Pose2D": "Point2D position\nfloat64 theta",
    "Point2D": "float64 x\nfloat64 y",
}


class MessageType:
    """One type with those that it holds. `decode(cdr)` raises MessageError for other bytes."""

    def __init__(self, name: str, types: dict[str, Any]) -> None:
        self.name = name
        self._store: Any = get_typestore(Stores.EMPTY)
        self._store.register(types)
        # As rclpy's messages do, these say what their fields are, and how wide each number is.
        for nested, (_, members) in self._store.fielddefs.items():
            declared = {key: of[0] if kind == Nodetype.BASE else "" for key, (kind, of) in members}
            message_class: Any = self._store.types[nested]
            message_class.get_fields_and_field_types = staticmethod(declared.copy)
        self.decode: Decoder = compile_decoder(name, self._store.fielddefs, self._store.types)

    @cached_property
    def definition(self) -> str:
        """The .msg text with its dependencies, as bags store it."""
        return self._store.generate_msgdef(self.name, ros_version=2)[0]

    @cached_property
    def starts_with_header(self) -> bool:
        return self._store.fielddefs[self.name][1][0] == ("header", (Nodetype.NAME, _HEADER))

    def encode(self, message: Any) -> bytes:
        """The message as little-endian CDR."""
        return bytes(self._store.serialize_cdr(message, self.name, little_endian=True))

    def ros1_to_cdr(self, data: bytes) -> bytes:
        """CDR from ROS 1's wire format. Raises MessageError for other bytes."""
        try:
            return bytes(self._store.ros1_to_cdr(data, self.name))
        except SerdeError:
            raise MessageError(f"the bytes are not a {self.name}") from None

    def new(self, **fields: Any) -> Any:
        """A message with zeros for absent fields. A nested message may be given as a dict."""
        return self._build((Nodetype.NAME, self.name), fields)

    def _build(self, field: Any, value: Any) -> Any:
        kind, detail = field
        if kind == Nodetype.BASE:
            return ("" if detail[0] == "string" else 0) if value is None else value
        if kind == Nodetype.NAME:
            if value is not None and not isinstance(value, dict):
                return value
            given, members = value or {}, dict(self._store.fielddefs[detail][1])
            if unknown := given.keys() - members.keys():
                name = min(unknown)
                raise VedetteError(f"{detail} has no field {name!r}; {suggest(name, members)}")
            values = (self._build(member, given.get(name)) for name, member in members.items())
            return self._store.types[detail](*values)
        item, length = detail
        if value is None:
            value = [self._build(item, None) for _ in range(length * (kind == Nodetype.ARRAY))]
        if item[0] == Nodetype.NAME or item[1][0] == "string":
            return [self._build(item, entry) for entry in value]
        if isinstance(value, bytes):
            value = np.frombuffer(value, np.uint8)
        return np.ascontiguousarray(value, CODES[item[1][0]]).ravel()


def new_message(type_name: str, /, **fields: Any) -> Any:
    """A message of a known type, with zeros for the fields that are not given."""
    return message_type(type_name).new(**fields)


def new_header(stamp_ns: int, frame_id: str = "") -> Any:
    """A std_msgs/Header, from a stamp in nanoseconds."""
    sec, nanosec = divmod(int(stamp_ns), SECOND)
    return new_message(_HEADER, stamp={"sec": sec, "nanosec": nanosec}, frame_id=frame_id)


@lru_cache(maxsize=512)
def message_type(name: str, definition: str = "", *, old_bag: bool = False) -> MessageType:
    """The type that `definition` (.msg or IDL text) describes, or else the known one of that name.

    A bag with no definitions is Humble's or older, so `old_bag` prefers Humble's layouts.
    """
    try:
        given = _parse(name, definition) if definition.strip() else {}
        types: dict[str, Any] = {}
        wanted = [name]
        while wanted:
            if (current := wanted.pop()) not in types:
                types[current] = given.get(current) or _known(current, name, old_bag)
                wanted += _nested(types[current])
        return MessageType(name, types)
    except (TypesysError, KeyError, ValueError, SyntaxError, RecursionError) as error:
        problem = str(error).partition("\n")[0]
        raise VedetteError(f"the definition of {name} cannot be used ({problem})") from None


def _parse(name: str, definition: str) -> dict[str, Any]:
    types: dict[str, Any] = {}
    sections = re.split(r"^=+\nIDL: .*\n", definition, flags=re.MULTILINE)
    if len(sections) > 1 or re.search(r"^\s*module \w+\s*\{", definition, re.MULTILINE):
        for section in filter(str.strip, sections):
            types |= get_types_from_idl(section)
    else:
        types |= get_types_from_msg(definition, name)
    # ROS 1's header has a counter, which the conversion to CDR drops.
    types.pop(_HEADER, None)
    return types


def _item(field: Any) -> Any:
    """The field itself, or its entries if it is an array."""
    return field[1][0] if field[0] in (Nodetype.ARRAY, Nodetype.SEQUENCE) else field


def _nested(parsed: Any) -> list[str]:
    items = (_item(field) for _, field in parsed[1])
    return [name for kind, name in items if kind == Nodetype.NAME]


def _known(name: str, outermost: str, old_bag: bool) -> Any:
    if old_bag and name in _standard(Stores.ROS2_HUMBLE):
        return _standard(Stores.ROS2_HUMBLE)[name]
    if text := _installed_text(name):
        return get_types_from_msg(text, name)[name]
    standard = _standard(Stores.LATEST)
    if name in standard:
        return standard[name]
    typed = outermost in (f"{_AUDIO}AudioStamped", f"{_AUDIO}Audio")
    audio = AUDIO_LAYOUTS[typed].get(name.removeprefix(_AUDIO))
    if text := audio or _VISION.get(name.removeprefix("vision_msgs/msg/"), ""):
        return get_types_from_msg(text, name)[name]
    raise VedetteError(
        f"the message type {name} is unknown here; check its spelling, and source the "
        "workspace that defines it"
    )


def _installed_text(name: str) -> str:
    if not (match := re.fullmatch(r"(\w+)/msg/(\w+)", name)):
        return ""
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    folders = [Path(prefix, "share", match[1], "msg") for prefix in prefixes]
    if match[1] == "vedette_msgs":
        folders.insert(0, MESSAGE_DEFINITIONS)
    files = (folder / f"{match[2]}.msg" for folder in folders)
    return next((file.read_text(encoding="utf-8") for file in files if file.is_file()), "")


@cache
def _standard(store: Stores) -> dict[str, Any]:
    return get_typestore(store).fielddefs
