"""Image files."""

import io
import warnings
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from vedette_core.arrays import Array
from vedette_core.errors import VedetteError

SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".avif", ".webp"),
    *(".pgm", ".ppm", ".pnm", ".bmp", ".tif", ".tiff"),
)
# More than a camera topic may have, since a phone's photographs are larger than any video.
MAX_PHOTOGRAPH_PIXELS = 8192 * 8192
_MAX_BYTES = 512 << 20
_BACKDROP = (128, 128, 128, 255)
_MOST_NAMED = 10
NOT_IMAGES = "only JPEG, PNG, TIFF, WebP, AVIF, BMP and PNM files are read"
# Only these headers are read, so that no file can make Pillow start another program.
_FORMATS = ("PNG", "JPEG", "AVIF", "WEBP", "PPM", "BMP", "TIFF", "GIF", "JPEG2000")


def read_image(path: Path) -> Array:
    """(H, W) or BGR (H, W, 3) in the file's own depth, turned upright by its EXIF tag.

    An image with transparent parts is laid over grey, as bytes.
    """
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise VedetteError(f"{path} is over {_MAX_BYTES >> 20} MB; save a smaller copy")
        content = path.read_bytes()
    except OSError as error:
        raise VedetteError(f"cannot read {path}: {error.strerror}") from None
    try:
        image = _decode(content)
    except Image.DecompressionBombError:
        raise VedetteError(
            f"{path} has more than {MAX_PHOTOGRAPH_PIXELS:,} pixels; save a smaller copy"
        ) from None
    except (cv2.error, OSError, ValueError, SyntaxError):
        image = None
    if image is None:
        raise VedetteError(f"{path} is not a readable image; save it as JPEG, PNG or TIFF")
    return image


def _decode(content: bytes) -> Array | None:
    """Pillow gives the size and transparency. OpenCV keeps the depth, and knows more of TIFF."""
    Image.init()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            header = Image.open(
                io.BytesIO(content), formats=[f for f in _FORMATS if f in Image.OPEN]
            )
    except UnidentifiedImageError:
        pass
    else:
        _check_size(*header.size)
        if header.has_transparency_data:
            layer = (ImageOps.exif_transpose(header) or header).convert("RGBA")
            if np.asarray(layer)[..., 3].min() < 255:
                seen = Image.alpha_composite(Image.new("RGBA", layer.size, _BACKDROP), layer)
                return cv2.cvtColor(np.asarray(seen), cv2.COLOR_RGBA2BGR)
    image = cv2.imdecode(
        np.frombuffer(content, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
    )
    if image is not None:
        _check_size(*image.shape[:2])
    return image


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PHOTOGRAPH_PIXELS:
        raise Image.DecompressionBombError


def image_files(folder: Path) -> list[Path]:
    """The images in and below a folder, less hidden ones such as macOS's `._` files."""
    return [path for path in _entries(folder) if path.suffix.lower() in SUFFIXES]


def other_files(folder: Path) -> list[Path]:
    """What `image_files` passes over: files of other kinds, and links to folders."""
    return [path for path in _entries(folder) if path.suffix.lower() not in SUFFIXES]


def left_out(paths: Sequence[Path], reason: str) -> str:
    """A note that names files and why they are not used. Empty if there are none."""
    names = ", ".join(map(str, paths[:_MOST_NAMED]))
    more = f" and {len(paths) - _MOST_NAMED} more" if len(paths) > _MOST_NAMED else ""
    return f"left out, as {reason}: {names}{more}" if paths else ""


def _entries(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob("*")
        if not path.name.startswith(".") and (path.is_symlink() or not path.is_dir())
    )
