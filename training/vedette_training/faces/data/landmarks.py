"""landmarks.csv: five points for images in which the detector should not be relied on."""

import csv
import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from vedette_core.arrays import Floats
from vedette_core.files.tables import (
    escape_cell,
    find_header,
    parse_number,
    row_error,
    rows_after,
    unescape_cell,
)
from vedette_core.files.text_files import read_text
from vedette_core.limits import MAX_LABELS_BYTES

FILE = "landmarks.csv"
_POINTS = [f"{axis}{number}" for number in range(1, 6) for axis in "xy"]
_LEAST_SPAN = 3


def read_landmarks(path: Path) -> dict[Path, Floats]:
    """Points (5, 2) in pixels, by the image's absolute path. A row with none is left out."""
    text = read_text(path, MAX_LABELS_BYTES)
    header = find_header(path, text, ["file", *_POINTS])
    found: dict[Path, Floats] = {}
    for line, cells in rows_after(path, text, header):
        row = dict(zip(header.names, cells, strict=False))
        name = unescape_cell(row.get("file", "")).replace("\\", "/")
        image = Path(os.path.abspath(path.parent / name))  # noqa: PTH100 (links stay as they are)
        if not any(row.get(column) for column in _POINTS):
            continue
        try:
            if any(cells[len(header.names) :]):
                raise ValueError("there are more cells than columns; quote decimal commas")
            if not image.is_file():
                raise ValueError(f"there is no image {name!r}; mend the path, or delete the row")
            points = _points(row)
            if not np.array_equal(found.setdefault(image, points), points):
                raise ValueError(f"{name!r} has other points in an earlier row; delete one")
        except ValueError as error:
            raise row_error(path, line, str(error)) from None
    return found


def _points(row: Mapping[str, str]) -> Floats:
    values = []
    for column in _POINTS:
        if (number := parse_number(row.get(column, ""))) is None or abs(number) > 1e6:
            raise ValueError(f"{column} is {row.get(column, '')!r}; give a number of pixels")
        values.append(float(number))
    points = np.reshape(values, (5, 2))
    across, down = points[1] - points[0], points[3:].mean(0) - points[:2].mean(0)
    if np.linalg.norm(down) < _LEAST_SPAN:
        raise ValueError("the points are almost in one place; give pixels, not fractions")
    if across[0] * down[1] < across[1] * down[0]:
        raise ValueError(
            "the points are in mirror order; give the eyes, the nose and the mouth's corners, "
            "each pair from the image's left"
        )
    return points


def write_landmarks(path: Path, landmarks: Mapping[str, Floats]) -> None:
    """The keys are images' paths, relative to the file."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["file", *_POINTS])
        for name, points in landmarks.items():
            writer.writerow([escape_cell(name), *(f"{value:.2f}" for value in points.ravel())])
