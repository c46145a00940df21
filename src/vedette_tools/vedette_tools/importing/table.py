"""Reads one sensor's columns from a CSV file: at once where it is plain, else cell by cell."""

import math
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vedette_core.arrays import Floats, Ints
from vedette_core.errors import VedetteError
from vedette_core.files.decimal_marks import check_decimal_marks
from vedette_core.files.tables import (
    Header,
    find_header,
    is_comment,
    parse_number,
    refuse_rows_above,
    row_error,
    rows_after,
    rows_warning,
    text_after,
)
from vedette_core.files.text_files import read_text
from vedette_core.limits import MAX_CSV_BYTES
from vedette_core.names import fold
from vedette_tools.importing.delimiters import find_delimiter, spaces_as_tabs
from vedette_tools.importing.description import Source
from vedette_tools.importing.times import parse_times

_MISSING = ("", "nan", "na", "n/a", "#n/a", "null", "none")
_WORDS = {"inf": math.inf, "+inf": math.inf, "-inf": -math.inf, "true": 1.0, "false": 0.0}
_MOST_TITLE_ROWS = 50


class Table(NamedTuple):
    """For each row: its line in the file, its time, its values (n, C), and its label."""

    lines: Sequence[int]
    times_ns: Ints | None
    values: Floats
    labels: Sequence[str]


@dataclass
class Remarks:
    """What reading a table left out. `empty` has the lines with no value for this sensor."""

    warnings: list[str] = field(default_factory=list)
    empty: set[int] = field(default_factory=set)


class _Layout(NamedTuple):
    """`above` is the line above the first row of data. Positions count from 0."""

    above: Header
    width: int
    time: int | None
    values: list[int]
    label: int | None

    @property
    def needed(self) -> int:
        return max(*self.values, self.time or 0, self.label or 0) + 1

    @property
    def numbers(self) -> list[int]:
        return self.values if self.time is None else [self.time, *self.values]

    def has_time(self, cells: list[str]) -> bool:
        return self.time is None or bool(re.search(r"\d", "".join(cells[self.time :][:1])))

    def has_value(self, cells: list[str]) -> bool:
        return any(_is_value(cells[column]) for column in self.values if column < len(cells))

    def is_row(self, cells: list[str]) -> bool:
        return len(cells) >= self.needed and self.has_time(cells) and self.has_value(cells)


class _Cells(NamedTuple):
    lines: Sequence[int]
    times: Sequence[str]
    values: Floats
    labels: Sequence[str]


def read_table(path: Path, source: Source, labels: Collection[str] = ()) -> tuple[Table, Remarks]:
    """`labels` are the known ones, folded, which tells a label such as `#1` from a comment."""
    text = spaces_as_tabs(read_text(path, MAX_CSV_BYTES))
    remarks = Remarks()
    layout = _find_columns(path, text, source)
    comments = _comments(path, text, layout, labels, remarks)
    layout = _skip_titles(path, text, layout, comments, remarks)
    cells = None if max(comments, default=0) > layout.above.line else _read_plain(text, layout)
    cells = cells or _read_carefully(path, text, layout, comments, remarks)
    numbers = layout.values if source.time_format else layout.numbers
    check_decimal_marks(path, text, layout.above, numbers, comments)
    times = None
    if source.has_time:
        times = parse_times(path, cells.lines, cells.times, source.time_unit, source.time_format)
    return Table(cells.lines, times, cells.values * source.scale, cells.labels), remarks


def _is_value(cell: str) -> bool:
    return bool(cell) and (parse_number(cell) is not None or cell.lower() in (*_MISSING, *_WORDS))


def _find_columns(path: Path, text: str, source: Source) -> _Layout:
    named = [column for column in source.used_columns if not column.isdecimal()]
    header = find_header(path, text, named) if named else Header(0, find_delimiter(text), [])

    def position(column: str) -> int:
        return int(column) - 1 if column.isdecimal() else header.names.index(fold(column))

    time = position(source.time) if source.time and source.has_time else None
    values = [position(column) for column in source.columns]
    label = position(source.label_column) if source.label_column else None
    layout = _Layout(header, len(header.names), time, values, label)

    def is_whole_row(cells: list[str]) -> bool:
        if len(cells) != layout.width or not layout.is_row(cells):
            return False
        has_values = all(_is_value(cells[column]) for column in values)
        return has_values and (time is None or cells[time][0].isdigit())

    refuse_rows_above(path, text, header, is_whole_row)
    return layout


def _comments(
    path: Path, text: str, layout: _Layout, labels: Collection[str], remarks: Remarks
) -> set[int]:
    """The lines to leave out. A `#` starts no comment where it can belong to the cell."""
    if "#" not in text_after(text, layout.above):
        return set()
    marked, numbered, others = {}, 0, 0
    for line, cells in rows_after(path, text, layout.above):
        if is_comment(cells[0]):
            if not (layout.label == 0 and fold(cells[0]) in labels):
                marked[line] = layout.is_row(cells)
        elif layout.is_row(cells):
            others += 1
            numbered += bool(re.match(r"[-+.]?\d", cells[0]))
    rows = [line for line, is_row in marked.items() if is_row]
    if 0 in (*layout.numbers, layout.label) or 2 * numbered > others:
        remarks.warnings += rows_warning(path, rows, "commented out with #, so not used")
        return set(marked)
    what = "used, with # as part of the first cell; to leave a row out, delete it"
    remarks.warnings += rows_warning(path, rows, what)
    return marked.keys() - set(rows)


def _skip_titles(
    path: Path, text: str, layout: _Layout, comments: set[int], remarks: Remarks
) -> _Layout:
    """Titles, units and unwanted headers are skipped. A row of data with a bad cell is not."""
    start = "\n".join(text.split("\n", 2 * _MOST_TITLE_ROWS)[: 2 * _MOST_TITLE_ROWS])
    doubtful: list[int] = []
    for line, cells in rows_after(path, start, layout.above):
        if line in comments:
            continue
        has_value = layout.has_value(cells)
        has_number = has_value or any(parse_number(cell) is not None for cell in cells)
        has_time = layout.has_time(cells)
        if (has_number or has_time) if layout.above.names else (has_number and has_time):
            width = layout.width or len(cells)
            if width < layout.needed:
                problem = f"it has {width} columns, so there is no column {layout.needed}"
                raise row_error(path, line, problem)
            what = "taken for a title and not used, for lack of a time or of values"
            remarks.warnings += rows_warning(path, doubtful, what)
            return layout._replace(above=layout.above._replace(line=line - 1), width=width)
        if has_value or (layout.time is not None and has_time and len(cells) >= layout.needed):
            doubtful.append(line)
    raise VedetteError(f"{path} has no rows of data; check its delimiter and the `time` column")


def _read_plain(text: str, layout: _Layout) -> _Cells | None:
    """None unless every row is whole and every value is a plain number."""
    first, delimiter = layout.above.line, layout.above.delimiter
    lines = text.rstrip("\n").split("\n")[first:]
    if any(line.count(delimiter) != layout.width - 1 for line in lines):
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
            times = [] if layout.time is None else rows[f"text{layout.time}"].tolist()
            labels = [] if layout.label is None else rows[f"text{layout.label}"].tolist()
            return _Cells(range(first + 1, first + 1 + len(rows)), times, rows["values"], labels)
    return None


def _read_carefully(
    path: Path, text: str, layout: _Layout, comments: set[int], remarks: Remarks
) -> _Cells:
    lines, times, values, labels = [], [], [], []
    may_hold_commas = ('"' if layout.above.delimiter == "," else ",") in text
    needed = layout.needed
    spare_labels = []
    for line, cells in rows_after(path, text, layout.above):
        if line in comments:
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
            row = None
            if not may_hold_commas:
                with suppress(ValueError):
                    row = [float(cells[column]) for column in layout.values]
            values.append(row or _parse_values(path, line, cells, layout.values))
            times.append("" if layout.time is None else cells[layout.time])
            labels.append("" if layout.label is None else cells[layout.label])
        else:
            remarks.empty.add(line)
            if layout.label is not None and cells[layout.label]:
                spare_labels.append((line, len(lines), cells[layout.label]))
    if not lines:
        raise VedetteError(f"{path} has no values in column {layout.values[0] + 1}")
    what = "the label is not used, since no row with values follows under it"
    remarks.warnings += rows_warning(path, _pass_labels_on(spare_labels, labels), what)
    if layout.time is None:
        blank = set(range(lines[0], lines[-1])).difference(lines, comments, remarks.empty)
        what = "empty, and with `time: none` that takes no time; write nan for a lost sample"
        remarks.warnings += rows_warning(path, sorted(blank), what)
    return _Cells(lines, times, np.array(values), labels)


def _pass_labels_on(spare: list[tuple[int, int, str]], labels: list[str]) -> list[int]:
    """Give the label of each row with no values to the next row. Returns the lines it fails for."""
    for _, following, label in reversed(spare):
        if labels[following : following + 1] == [""] and labels[following - 1 : following] != [
            label
        ]:
            labels[following] = label
    return [line for line, at, label in spare if label not in labels[max(0, at - 1) : at + 1]]


def _parse_values(path: Path, line: int, cells: list[str], columns: list[int]) -> list[float]:
    """The numbers in these columns, with decimal points or commas, or spelt as words."""
    values = []
    for column in columns:
        number, word = parse_number(cells[column]), cells[column].lower()
        if number is None and word not in _MISSING and word not in _WORDS:
            problem = f"{cells[column]!r} in column {column + 1} is not a number"
            raise row_error(path, line, f"{problem}; write it like -1234.5, with nothing else")
        values.append(_WORDS.get(word, math.nan) if number is None else float(number))
    return values
