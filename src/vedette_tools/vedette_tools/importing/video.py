"""Reads a video file through OpenCV, as a camera's messages at a sensor's rate."""

import math
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from vedette_core.arrays import Array
from vedette_core.bags import message_type, new_header
from vedette_core.config.rig import IMAGE, Sensor
from vedette_core.errors import VedetteError
from vedette_core.limits import MAX_IMAGE_PIXELS
from vedette_core.messages.images import encoding_of
from vedette_core.units import SECOND

_JPEG_OPTIONS = (cv2.IMWRITE_JPEG_QUALITY, 95)
_GREY_SPREAD = 4  # Rounding in a codec's colour space parts a grey pixel's channels a little.
_LEAST_SHARE = 0.9
_GREY_16 = int.from_bytes(b"Y1\0\x10", "little")  # FFmpeg's tag for gray16le.


def video_messages(
    file: Path, sensor: Sensor, start_ns: int, warnings: list[str]
) -> Iterator[tuple[int, bytes]]:
    """Each kept frame's stamp and CDR message, one at a time. Adds to `warnings` at the end."""
    with closing(_frames(file, sensor.rate, [])) as frames:
        is_grey = all(frame.ndim == 2 or _is_grey(frame) for _, frame in frames)
    known = message_type(sensor.type)
    for time_ns, frame in _frames(file, sensor.rate, warnings):
        pixels = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) if is_grey and frame.ndim == 3 else frame
        encoding = encoding_of(pixels)
        header = new_header(start_ns + time_ns, sensor.frame_id or "")
        if sensor.type == IMAGE:
            size = {"height": len(pixels), "width": pixels.shape[1], "step": pixels[0].nbytes}
            message = known.new(
                header=header, **size, encoding=encoding, data=pixels.ravel().view(np.uint8)
            )
        else:
            codec, options = ("jpeg", _JPEG_OPTIONS) if pixels.itemsize == 1 else ("png", ())
            data = cv2.imencode(f".{codec}", pixels, options)[1]
            name = f"{encoding}; {codec} compressed {encoding}"
            message = known.new(header=header, format=name, data=data.ravel())
        yield start_ns + time_ns, known.encode(message)


def _is_grey(frame: Array) -> bool:
    blue, green, red = cv2.split(frame)
    return all(cv2.norm(green, other, cv2.NORM_INF) <= _GREY_SPREAD for other in (blue, red))


def _frames(
    file: Path, rate: float, warnings: list[str]
) -> Generator[tuple[int, Array], None, None]:
    """The first frame in each period of `rate`, with its time in ns: BGR, or (H, W) uint16."""
    # An absolute path, because FFmpeg takes what stands before a colon for a protocol.
    video = cv2.VideoCapture(str(file.absolute()), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    try:
        video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        if video.get(cv2.CAP_PROP_FRAME_WIDTH) * video.get(cv2.CAP_PROP_FRAME_HEIGHT) > (
            MAX_IMAGE_PIXELS
        ):
            raise VedetteError(f"{file} is over {MAX_IMAGE_PIXELS:,} pixels; scale it down")
        if video.get(cv2.CAP_PROP_CODEC_PIXEL_FORMAT) == _GREY_16:
            video.set(cv2.CAP_PROP_CONVERT_RGB, 0)  # A thermal scene may lie in the lower byte.
        own_rate = video.get(cv2.CAP_PROP_FPS)
        step = 1 / (own_rate if own_rate > 0 else rate)
        declared_s = video.get(cv2.CAP_PROP_FRAME_COUNT) * step
        seconds, last_period, kept = -step, -1, 0
        while video.grab():
            # A bare stream has no times, and some formats give none for their last frames.
            stated = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
            seconds = stated if stated > seconds else seconds + step
            # Half a frame's grace, or rounded times would fall just short of their period.
            period = math.floor((seconds + min(step, 1 / rate) / 2) * rate)
            if period > last_period and (frame := video.retrieve()[1]) is not None:
                last_period, kept = period, kept + 1
                yield round(seconds * SECOND), frame
    finally:
        video.release()
    if not kept:
        raise VedetteError(
            f"{file} cannot be read as video; save it as MP4 with H.264, or give `time`, "
            "`columns` and `shape` if it is a table"
        )
    length_s = seconds + step
    if length_s < _LEAST_SHARE * declared_s:
        warnings.append(f"{file} can be read for {length_s:.1f} s of its {declared_s:.1f} s")
    if kept < _LEAST_SHARE * math.floor(length_s * rate):
        warnings.append(
            f"{file} has {kept / length_s:.3g} frames a second, but the rig says {rate:g}; "
            "lower the rig's `rate`"
        )
