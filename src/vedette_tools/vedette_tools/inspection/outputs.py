"""Recognises the files that `inspect` wrote and nobody has changed, which it may replace."""

import csv
import zlib
from functools import partial
from pathlib import Path

from vedette_core.datasets.labels import COLUMNS
from vedette_core.errors import VedetteError
from vedette_core.files.own_output import check_replaceable

# A comment in each format. A PNG's readers stop before it.
_COMMENTS = {".svg": "<!-- {} -->\n", ".pdf": "% {}\n"}


def check_outputs(rig: Path | None, labels: Path | None, plot: Path | None) -> None:
    """Refuse a path that holds anything but an unedited earlier output of its kind."""
    places = [path.resolve() for path in (rig, labels, plot) if path]
    if len(set(places)) < len(places):
        raise VedetteError("--write-rig, --write-labels and --plot each need a file of their own")
    if rig:
        check_replaceable(rig, "an unedited starting rig", partial(_is_sealed, kind="rig"))
    if labels:
        check_replaceable(labels, "an unedited labels template", _is_template)
    if plot:
        check_replaceable(plot, "an unedited plot from `inspect`", partial(_is_sealed, kind="plot"))


def seal(path: Path, kind: str) -> None:
    """End the file with a comment that holds its checksum."""
    content = path.read_bytes()
    path.write_bytes(content + _seal_of(path, kind, content))


def _seal_of(path: Path, kind: str, content: bytes) -> bytes:
    text = f"vedette inspect may replace this {kind} until it is edited: {zlib.crc32(content):08x}"
    comment = _COMMENTS.get(path.resolve().suffix.lower() if kind == "plot" else "", "# {}\n")
    return comment.format(text).encode()


def _is_sealed(path: Path, kind: str) -> bool:
    if path.stat().st_size > 256 << 20:  # A recording named by mistake is not read into memory.
        return False
    whole, size = path.read_bytes(), len(_seal_of(path, kind, b""))
    return whole[-size:] == _seal_of(path, kind, whole[:-size])


def _is_template(path: Path) -> bool:
    with path.open(newline="", encoding="utf-8") as file:
        rows = csv.reader(file)
        return next(rows) == list(COLUMNS) and all(
            row[1:] == [""] * (len(COLUMNS) - 1) and not row[0].startswith("#") for row in rows
        )
