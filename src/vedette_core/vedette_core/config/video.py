"""Recognises video streams, whose packets cannot be decoded one at a time as images are."""

import re

_TYPES = re.compile(
    r"(theora|h26[456]|ffmpeg)\w*/msg/\w*Packet\w*|.*/(CompressedVideo|(FFMPEG|H26[456])Packet)"
)
_CODECS = re.compile(r"[hx]\.?26[456]|hevc|theora|mpeg|(?<![a-z0-9])(avc1?|av1|vp[89])(?![a-z0-9])")


def is_video_type(type_name: str) -> bool:
    """Whether a full message type name is that of a video packet."""
    return bool(_TYPES.fullmatch(type_name))


def is_video_format(text: str) -> bool:
    """Whether a CompressedImage's `format`, or an Image's `encoding`, names a video codec."""
    return bool(_CODECS.search(text.lower()))


def video_problem(name: str) -> str:
    """What to tell the user about a video type or format."""
    return (
        f"{name} is video, which Vedette does not decode; use the camera's raw or JPEG topic, or "
        "decode it to an Image topic, as with `ros2 run image_transport republish`"
    )
