"""The one image decoder: a strided view of the message, then OpenCV. It agrees with cv_bridge."""

import copy
import re
import struct
from functools import lru_cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from vedette_core.arrays import Array
from vedette_core.config.video import is_video_format, video_problem
from vedette_core.errors import MessageError
from vedette_core.limits import MAX_IMAGE_PIXELS
from vedette_core.messages.fields import as_numbers, like

_DEPTHS = {"8U": "u1", "8S": "i1", "16U": "u2", "16S": "i2", "32S": "i4", "32F": "f4", "64F": "f8"}
_YUV = {"yuv422": "UYVY", "uyvy": "UYVY", "yuv422_yuy2": "YUY2", "yuyv": "YUY2"}
# OpenCV names a Bayer pattern from its second row and column.
_BAYER = {"rggb": "BG", "bggr": "RG", "gbrg": "GR", "grbg": "GB"}
_PNG = b"\x89PNG\r\n\x1a\n"
_TIFF_ORDERS = {b"II*\0": "<", b"MM\0*": ">"}
_NOT_BGR = re.compile(r"(rgba?|bgra|bayer_(rggb|bggr|gbrg|grbg))(8|16)")
_SIXTEEN_BITS = re.compile(r"(mono|rgba?|bgra?|bayer_[rgb]{4})16|16u(c[134])?")
_DEPTH_HEADER = struct.Struct("<iff")


class _Layout(NamedTuple):
    """The conversions are OpenCV's codes; None where the pixels are already in that form."""

    dtype: str
    channels: int
    to_bgr: int | None = None
    to_grey: int | None = None
    has_chroma_plane: bool = False


def decode_image(message: Any) -> Array:
    """An Image or CompressedImage as (H, W) or (H, W, 3) BGR in its own dtype; maybe read-only."""
    if hasattr(message, "format"):
        return _decompress(message, grey=False)
    layout = _layout(message)
    return _convert(_pixels(message, layout), layout.to_bgr)


def read_picture(message: Any) -> Array:
    """As `decode_image`. A depth image's holes, NaN or infinite, read 0."""
    return _without_holes(decode_image(message))


def read_grey(message: Any) -> Array:
    """As `read_picture`, but always (H, W), which is quicker."""
    if hasattr(message, "format"):
        return _without_holes(_decompress(message, grey=True))
    layout = _layout(message)
    return _without_holes(_convert(_pixels(message, layout), layout.to_grey))


def _without_holes(picture: Array) -> Array:
    if picture.dtype.kind == "f" and not (finite := np.isfinite(picture)).all():
        if not finite.any():
            raise MessageError("every pixel is NaN or infinite")
        return np.where(finite, picture, 0)
    return picture


def with_picture(message: Any, picture: Array) -> Any:
    """A copy of the message that shows (H, W) or (H, W, 3) BGR, in the same depth, without loss."""
    picture = like(read_grey(message), picture).reshape(np.shape(picture))
    changed = copy.copy(message)
    if hasattr(message, "format"):
        changed.format = "tiff" if picture.dtype.kind == "f" else "png"
        data = cv2.imencode(f".{changed.format}", picture)[1]
    else:
        layout = _layout(message)
        if picture.ndim == 3 or layout.channels > 1 or layout.to_grey is not None:
            changed.encoding = encoding_of(picture)
        changed.height, changed.width = picture.shape[:2]
        changed.step, changed.is_bigendian = picture[0].nbytes, 0
        data = picture.view(np.uint8)
    changed.data = like(message.data, data)
    return changed


def encoding_of(picture: Array) -> str:
    """The Image `encoding` of (H, W) or (H, W, 3) BGR pixels, such as mono8, bgr8 or 32FC1."""
    depth = next(name for name, code in _DEPTHS.items() if picture.dtype == code)
    name, channels = ("bgr", 3) if picture.ndim == 3 else ("mono", 1)
    return name + depth[:-1] if depth in ("8U", "16U") else f"{depth}C{channels}"


def _layout(message: Any) -> _Layout:
    if not hasattr(message, "encoding"):
        raise MessageError("the message is not an Image or a CompressedImage")
    return _layout_of(message.encoding)


@lru_cache(maxsize=64)
def _layout_of(encoding: str) -> _Layout:
    def converted(dtype: str, channels: int, source: str, suffix: str = "") -> _Layout:
        codes = (getattr(cv2, f"COLOR_{source}2{to}{suffix}", None) for to in ("BGR", "GRAY"))
        return _Layout(dtype, channels, next(codes), next(codes), suffix.startswith("_NV"))

    name = encoding.lower()
    if match := re.fullmatch(r"(mono|rgba?|bgra?|bayer_(rggb|bggr|gbrg|grbg))(8|16)", name):
        dtype = _DEPTHS[f"{match[3]}U"]
        if match[2]:
            return converted(dtype, 1, f"Bayer{_BAYER[match[2]]}")
        if match[1] == "mono":
            return _Layout(dtype, 1)
        return converted(dtype, len(match[1]), match[1].upper())
    if name in _YUV:
        return converted("u1", 2, "YUV", f"_{_YUV[name]}")
    if name in ("nv12", "nv21"):
        return converted("u1", 1, "YUV", f"_{name.upper()}")
    if match := re.fullmatch(r"(8U|8S|16U|16S|32S|32F|64F)(?:C([134]))?", encoding.upper()):
        channels = int(match[2] or 1)
        if channels == 1:
            return _Layout(_DEPTHS[match[1]], 1)
        if match[1] in ("8U", "16U", "32F"):
            return converted(_DEPTHS[match[1]], channels, "BGRA"[:channels])
    if is_video_format(encoding):
        raise MessageError(video_problem(f"the encoding {encoding!r}"))
    raise MessageError(
        f"the image encoding {encoding!r} is not supported; have the driver send a mono, RGB, "
        "BGR, Bayer, YUV 4:2:2, NV12, NV21, 16UC1 or 32FC1 image"
    )


def _check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_IMAGE_PIXELS:
        raise MessageError(
            f"the image is {width}x{height}; it must have 1 to {MAX_IMAGE_PIXELS:,} pixels"
        )


def _pixels(message: Any, layout: _Layout) -> Array:
    width, rows, step = message.width, message.height, message.step
    _check_size(width, rows)
    if layout.has_chroma_plane:
        rows += rows // 2
    dtype = np.dtype((">" if message.is_bigendian else "<") + layout.dtype)
    data = as_numbers(message.data)
    pixel = layout.channels * dtype.itemsize
    if step < width * pixel or data.size != rows * step:
        raise MessageError(
            f"{data.size} bytes in rows of {step} are not a {width}x{message.height} "
            f"{message.encoding} image"
        )
    strides = (step, pixel, dtype.itemsize)
    pixels: Array = np.ndarray((rows, width, layout.channels), dtype, data, 0, strides)
    if not (dtype.isnative and pixels.flags.aligned):
        pixels = pixels.astype(layout.dtype)
    return pixels[:, :, 0] if layout.channels == 1 else pixels


def _convert(pixels: Array, code: int | None) -> Array:
    try:
        return pixels if code is None else cv2.cvtColor(pixels, code)
    except cv2.error:
        raise MessageError(
            f"the image's size, {pixels.shape[1]}x{pixels.shape[0]}, does not suit its encoding"
        ) from None


def _decompress(message: Any, *, grey: bool) -> Array:
    """image_transport's `format` is "SOURCE; CODEC compressed TARGET"; older ones are "CODEC".

    The codec was handed pixels in the target encoding, or in the source's where none is named.
    """
    source, has_source, codec = message.format.lower().partition(";")
    source = source.strip() if has_source else ""
    data = as_numbers(message.data)
    if "compresseddepth" in message.format.lower():
        return _decompress_depth(message.format, data)
    stored = codec.partition("compressed")[2].strip() or source
    if _NOT_BGR.fullmatch(stored):
        image = _decode_file(message.format, data, cv2.IMREAD_UNCHANGED)
        channels = image.shape[2] if image.ndim == 3 else 1
        if channels > 1:
            stored = f"{('rgba' if stored.startswith('rgb') else 'bgra')[:channels]}8"
        if channels > 1 or stored.startswith("bayer"):
            layout = _layout_of(stored)
            image = _convert(image, layout.to_grey if grey else layout.to_bgr)
    else:
        colours = cv2.IMREAD_GRAYSCALE if grey else cv2.IMREAD_ANYCOLOR
        flags = colours | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
        image = _decode_file(message.format, data, flags)
    if image.dtype == np.uint8 and _SIXTEEN_BITS.fullmatch(source):
        return image.astype(np.uint16) << 8  # A JPEG keeps only the upper byte.
    return image


def _decompress_depth(name: str, data: Array) -> Array:
    """compressed_depth_image_transport puts its quantisation in front of a PNG."""
    image = _decode_file(name, data[_DEPTH_HEADER.size :], cv2.IMREAD_ANYDEPTH)
    if not name.startswith("32F"):
        return image
    _, scale, shift = _DEPTH_HEADER.unpack_from(data.data)
    with np.errstate(all="ignore"):
        return np.where(image > 0, scale / (image - shift), np.nan).astype(np.float32)


def _decode_file(name: str, data: Array, flags: int) -> Array:
    check_declared_size(data.data)
    try:
        image = cv2.imdecode(data, flags)
    except cv2.error:
        image = None
    if image is None:
        if is_video_format(name):
            raise MessageError(video_problem(f"the format {name!r}"))
        raise MessageError(
            f"the {name!r} image cannot be decoded; it must be a whole JPEG, PNG or TIFF"
        )
    _check_size(image.shape[1], image.shape[0])
    return image


def check_declared_size(data: bytes | memoryview) -> None:
    """Raise MessageError for a PNG, JPEG, TIFF, WebP or BMP whose header is over the limit."""
    if size := _declared_size(memoryview(data)):
        _check_size(*size)


def _declared_size(data: memoryview) -> tuple[int, int] | None:
    """Pillow misses some float TIFFs, and adds 40% to decoding a 160x120 JPEG; this adds 4%."""
    if data[:8] == _PNG and len(data) >= 24:
        return struct.unpack_from(">II", data, 16)
    if order := _TIFF_ORDERS.get(bytes(data[:4])):
        return _tiff_size(data, order)
    if bytes(data[:2]) == b"BM" and len(data) >= 26 and data[14] >= 40:
        width, height = struct.unpack_from("<ii", data, 18)
        return width, abs(height)
    if bytes(data[8:12]) == b"WEBP" and len(data) >= 30:
        return _webp_size(data)
    at = 2 if bytes(data[:2]) == b"\xff\xd8" else len(data)
    while at + 9 <= len(data) and data[at] == 0xFF:
        marker, length, _, height, width = struct.unpack_from(">BHBHH", data, at + 1)
        if marker in (0xC0, 0xC1, 0xC2):
            return width, height
        at += 2 + length
    return None


def _webp_size(data: memoryview) -> tuple[int, int]:
    if bytes(data[12:16]) == b"VP8X":
        sides = int.from_bytes(data[24:30], "little")
        return (sides & 0xFFFFFF) + 1, (sides >> 24) + 1
    if bytes(data[12:16]) == b"VP8L":
        sides = int.from_bytes(data[21:25], "little")
        return (sides & 0x3FFF) + 1, (sides >> 14 & 0x3FFF) + 1
    width, height = struct.unpack_from("<HH", data, 26)
    return width & 0x3FFF, height & 0x3FFF


def _tiff_size(data: memoryview, order: str) -> tuple[int, int] | None:
    sides = {}
    try:
        (directory,) = struct.unpack_from(f"{order}I", data, 4)
        (entries,) = struct.unpack_from(f"{order}H", data, directory)
        for at in range(directory + 2, directory + 2 + 12 * entries, 12):
            tag, kind = struct.unpack_from(f"{order}HH", data, at)
            (sides[tag],) = struct.unpack_from(order + ("H" if kind == 3 else "I"), data, at + 8)
        return sides[256], sides[257]  # The tags of the width and the height.
    except (struct.error, KeyError):
        return None
