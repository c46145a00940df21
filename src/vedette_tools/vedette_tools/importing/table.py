"""Reads one sensor's columns from a CSV file: at once where it is plain, else cell by cell."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vedette_core.arrays import Floats, Ints
from vedette_core.errors import VedetteError
from vedette_core.limits import MAX_CSV_BYTES
from vedette_core.names import fold
from vedette_core.tables import (
    DecimalMarks,
    Header,
    find_header,
    is_comment,
    parse_number,
    row_error,
    rows_after,
)
from vedette_core.text_files import read_text
from vedette_tools.importing.description import Source
from vedette_tools.importing.times import TimeError, parse_times

_MISSING = ("", "nan", "na", "n/a", "#n/a", "null", "none")
_WORDS = {"inf": math.inf, "+inf": math.inf, "-inf": -math.inf, "true": 1.0, "false": 0.0}
_MOST_TITLE_ROWS = 50


class Table(NamedTuple):
    """For each row: its line in the file, its time, its values (n, C), and its label."""

    lines: Sequence[int]
    times_ns: Ints | None
    values: Floats
    labels: Sequence[str]


class _Layout(NamedTuple):
    """`above` is the line above the first row of data. Positions count from 0."""

    above: Header
    width: int
    time: int | None
    values: list[int]
    label: int | None


class _Cells(NamedTuple):
    lines: Sequence[int]
    times: Sequence[str]
    values: Floats
    labels: Sequence[str]


def read_table(path: Path, source: Source) -> Table:
    text = read_text(path, MAX_CSV_BYTES)
    layout = _find_layout(path, text, source)
    cells = _read_plain(text, layout) or _read_carefully(path, text, layout)
    try:
        times = parse_times(cells.times, source) if source.has_time else None
    except TimeError as error:
        raise row_error(path, cells.lines[error.index], str(error)) from None
    return Table(cells.lines, times, cells.values * source.scale, cells.labels)


def _find_layout(path: Path, text: str, source: Source) -> _Layout:
    named = [column for column in source.used_columns if not column.isdecimal()]
    header = find_header(path, text, named) if named else Header(0, _delimiter(text), [])

    def position(column: str) -> int:
        return int(column) - 1 if column.isdecimal() else header.names.index(fold(column))

    time = position(source.time) if source.has_time else None
    values = [position(column) for column in source.columns]
    label = position(source.label_column) if source.label_column else None
    needed = max(*values, time or 0, label or 0) + 1
    start = "\n".join(text.split("\n", 2 * _MOST_TITLE_ROWS)[: 2 * _MOST_TITLE_ROWS])
    for line, cells in rows_after(path, start, header):
        # Titles, units and unwanted headers are skipped. A row of data with a bad cell is not.
        has_number = any(parse_number(cell) is not None for cell in cells)
        has_time = time is None or bool(re.search(r"\d", "".join(cells[time : time + 1])))
        is_data = (has_number or has_time) if named else (has_number and has_time)
        if is_data and not is_comment(cells[0]):
            width = len(header.names) or len(cells)
            if width < needed:
                raise row_error(
                    path, line, f"it has {width} columns, so there is no column {needed}"
                )
            return _Layout(header._replace(line=line - 1), width, time, values, label)
    raise VedetteError(f"{path} has no rows of data; check its delimiter and the `time` column")


def _delimiter(text: str) -> str:
    """Commas come last, because beside any other delimiter they mark decimals."""
    lines = list(islice(filter(str.strip, text.split("\n", 200)[:200]), _MOST_TITLE_ROWS))
    for delimiter in "\t;|":
        if 2 * sum(delimiter in line for line in lines) > len(lines):
            return delimiter
    return ","


def _read_plain(text: str, layout: _Layout) -> _Cells | None:
    """None unless every row is whole and every value is a plain number."""
    first, delimiter = layout.above.line, layout.above.delimiter
    lines = text.rstrip("\n").split("\n")[first:]
    if any(line.count(delimiter) != layout.width - 1 or line[:1] == "#" for line in lines):
        return None
    if delimiter == ";" and layout.label is None and not any("." in line for line in lines):
        lines = [line.replace(",", ".") for line in lines]
    wanted = [column for column in (layout.time, layout.label) if column is not None]
    fields: list[Any] = [(f"text{column}", object) for column in wanted]
    with suppress(ValueError):
        rows = np.loadtxt(
            lines,
            [*fields, ("values", float, (len(layout.values),))],
            comments=None,
            delimiter=delimiter,
            quotechar='"',
            usecols=[*wanted, *layout.values],
            ndmin=1,
        )
        if len(rows) == len(lines):
            texts: list[list[str]] = [
                [] if column is None else rows[f"text{column}"].tolist()
                for column in (layout.time, layout.label)
            ]
            times, labels = texts
            return _Cells(range(first + 1, first + 1 + len(rows)), times, rows["values"], labels)
    return None


def _read_carefully(path: Path, text: str, layout: _Layout) -> _Cells:
    lines, times, values, labels = [], [], [], []
    numbers = _NumberParser(path, text, layout.above.delimiter)
    needed = max(*layout.values, layout.time or 0, layout.label or 0) + 1
    for line, cells in rows_after(path, text, layout.above):
        if is_comment(cells[0]):
            continue
        if len(cells) < needed or any(cells[layout.width :]):
            raise row_error(
                path,
                line,
                f"it has {len(cells)} cells, not {layout.width}; check for a row that was cut "
                "short, or for decimal commas between commas",
            )
        # In a table that several sensors share, a row may hold nothing for this one.
        if any(cells[column] for column in layout.values):
            lines.append(line)
            values.append(numbers.parse_row(cells, layout.values, line))
            times.append("" if layout.time is None else cells[layout.time])
            labels.append("" if layout.label is None else cells[layout.label])
    if not lines:
        raise VedetteError(f"{path} has no values in column {layout.values[0] + 1}")
    numbers.marks.check()
    return _Cells(lines, times, np.array(values), labels)


class _NumberParser:
    """Takes decimal points or decimal commas, and refuses a mark that may group thousands."""

    def __init__(self, path: Path, text: str, delimiter: str) -> None:
        self._path = path
        self._may_hold_commas = ('"' if delimiter == "," else ",") in text
        self.marks = DecimalMarks(path, delimiter)

    def parse_row(self, cells: list[str], columns: list[int], line: int) -> list[float]:
        if not self._may_hold_commas:
            with suppress(ValueError):
                return [float(cells[column]) for column in columns]
        return [self._parse(cells[column], line, column) for column in columns]

    def _parse(self, cell: str, line: int, column: int) -> float:
        if (number := parse_number(cell)) is None:
            if cell.lower() in _MISSING or cell.lower() in _WORDS:
                return _WORDS.get(cell.lower(), math.nan)
            problem = f"{cell!r} in column {column + 1} is not a number"
            raise row_error(
                self._path, line, f"{problem}; write it like -1234.5, with nothing else"
            )
        self.marks.note(cell, line)
        return float(number)
