"""Image files."""

from pathlib import Path

import cv2
import numpy as np

from vedette_core.arrays import Array
from vedette_core.errors import VedetteError

SUFFIXES = (".png", ".jpg", ".jpeg", ".pgm", ".ppm", ".bmp", ".tif", ".tiff", ".webp")


def read_image(path: Path) -> Array:
    """(H, W) or BGR (H, W, 3) in the file's own depth, turned upright by its EXIF tag."""
    try:
        content = np.frombuffer(path.read_bytes(), np.uint8)
        image = cv2.imdecode(content, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    except OSError as error:
        raise VedetteError(f"cannot read {path}: {error.strerror}") from None
    except cv2.error:
        image = None
    if image is None:
        raise VedetteError(f"{path} is not a readable image; save it as JPEG, PNG or TIFF")
    return image


def image_files(folder: Path) -> list[Path]:
    """The images in and below a folder, less hidden ones such as macOS's `._` files."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES and not path.name.startswith(".")
    )
