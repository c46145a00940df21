"""The labels file: which class was there, in which stretch of which bag."""

import csv
import logging
import math
import os
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from operator import itemgetter
from pathlib import Path

from vedette_core.datasets.splits import Split, choose_splits
from vedette_core.errors import VedetteError
from vedette_core.files.atomic import atomic_path
from vedette_core.files.decimal_marks import check_decimal_marks
from vedette_core.files.tables import (
    Header,
    escape_cell,
    find_header,
    is_comment,
    parse_seconds,
    refuse_rows_above,
    row_error,
    rows_after,
    rows_warning,
    unescape_cell,
)
from vedette_core.files.text_files import read_text
from vedette_core.limits import MAX_LABELS_BYTES
from vedette_core.names import fold, suggest
from vedette_core.units import to_ns

COLUMNS = ("bag", "start", "end", "label", "group", "split")
_NOTE_COLUMNS = ("note", "notes", "comment", "comments", "remark", "remarks", "description")
_SECONDS_UNIT = r" ?[(\[](s|sec|seconds)[)\]]$"
_SPLITS: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "validation": "validation",
    "val": "validation",
    "valid": "validation",
    "test": "test",
    "testing": "test",
}
_LONGEST_BAG_S = 1e7


@dataclass(frozen=True, slots=True)
class LabelRow:
    """`start` and `end` are seconds from the bag's first message; None is its start or its end.

    `load_labels` always fills in `group` and `split`. `line` is the row's place in its file.
    """

    bag: Path
    start: float | None
    end: float | None
    label: str
    group: str = ""
    split: str = ""
    line: int = 0

    @property
    def span(self) -> tuple[float, float]:
        """Start and end in seconds, with 0 and infinity for those left open."""
        return self.start or 0.0, math.inf if self.end is None else self.end


class LabelIndex:
    """The rows of one bag, searchable by time. Give `bag_end_ns` to close rows with no end."""

    def __init__(
        self, rows: Iterable[LabelRow], bag_start_ns: int, bag_end_ns: int = 2**63 - 1
    ) -> None:
        ordered = sorted(rows, key=lambda row: row.span)
        self._starts = [bag_start_ns + to_ns(row.span[0]) for row in ordered]
        self._ends = [
            (bag_end_ns if row.end is None else bag_start_ns + to_ns(row.end), row)
            for row in ordered
        ]
        self._furthest: list[tuple[int, LabelRow]] = list(
            accumulate(self._ends, partial(max, key=itemgetter(0)))
        )

    def find(self, begin_ns: int, end_ns: int) -> LabelRow | None:
        """The row that holds the whole window, if one does."""
        if not (begun := bisect_right(self._starts, begin_ns)):
            return None
        row_end_ns, row = self._furthest[begun - 1]
        return row if end_ns <= row_end_ns else None

    def overlapping(self, begin_ns: int, end_ns: int) -> set[str]:
        """The labels of all the rows that hold any part of the window."""
        labels = set()
        for at in reversed(range(bisect_left(self._starts, end_ns))):
            if self._furthest[at][0] <= begin_ns:
                break
            if self._ends[at][0] > begin_ns:
                labels.add(self._ends[at][1].label)
        return labels


def load_labels(path: Path, classes: Sequence[str]) -> list[LabelRow]:
    """The file's rows, checked. Rows that start with `#` are named in a logged warning."""
    text = read_text(path, MAX_LABELS_BYTES)
    header = find_labels_header(path, text, ("bag", "label"))
    _check_columns(path, header)
    parser = _RowParser(path, header, classes)
    refuse_rows_above(path, text, header, parser.is_row)
    table = dict(rows_after(path, text, header))
    comments = _comments(path, header, table, parser)
    rows = []
    for line, cells in table.items():
        try:
            if line not in comments:
                rows.append(parser.parse(line, cells))
        except ValueError as error:
            raise row_error(path, line, str(error)) from None
    times = [at for at, name in enumerate(header.names) if name in ("start", "end")]
    check_decimal_marks(path, text, header, times, comments)
    if not rows:
        raise VedetteError(f"{path} has no rows below its header; label some stretches of a bag")
    rows = _with_groups(path, rows)
    _check_times(path, rows)
    return _with_splits(path, rows)


def find_labels_header(path: Path, text: str, required: Sequence[str]) -> Header:
    """As `find_header`, where names may carry a unit of seconds."""
    return find_header(path, text, required, _SECONDS_UNIT)


def bag_path(path: Path, cell: str) -> Path:
    """The bag that a cell of the labels file at `path` names."""
    return path.parent / os.path.expanduser(cell.replace("\\", "/"))  # noqa: PTH111


def write_labels(path: Path, rows: Iterable[LabelRow]) -> None:
    """Replace the CSV file at `path` with these rows, whole or not at all."""
    table = [list(COLUMNS), *(label_cells(path, row) for row in rows)]
    with atomic_path(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows(table)


def label_cells(path: Path, row: LabelRow) -> list[str]:
    """The row's cells in the order of COLUMNS, with its bag relative to the file at `path`."""
    bag = Path(os.path.relpath(row.bag.resolve(), path.parent.resolve())).as_posix()
    times = ("" if time is None else str(round(time, 6)) for time in (row.start, row.end))
    return [escape_cell(bag), *times, *map(escape_cell, (row.label, row.group, row.split))]


def _check_columns(path: Path, header: Header) -> None:
    # While one of ours is absent, an unknown column may be that one under another name.
    has_all = set(COLUMNS) <= set(header.names)
    for name in filter(None, header.names):
        if not has_all and name not in COLUMNS + _NOTE_COLUMNS:
            hint = suggest(name, (*COLUMNS, "notes"))
            raise row_error(path, header.line, f"unknown column {name!r}; {hint}")
        if name in COLUMNS and header.names.count(name) > 1:
            raise row_error(path, header.line, f"there are two columns {name!r}; remove one")


def _comments(
    path: Path, header: Header, table: dict[int, list[str]], parser: "_RowParser"
) -> set[int]:
    """The lines to leave out. A `#` starts no comment where it can belong to the cell."""
    first, bag = header.names[0], header.names.index("bag")
    holds_text = first not in COLUMNS or (
        first == "group" and all(cells[0][:1] in "#" for cells in table.values())
    )
    comments, notes = set(), []
    for line, cells in table.items():
        if any(is_comment(cell) and not parser.is_bag(cell) for cell in cells[bag : bag + 1]):
            comments.add(line)
        elif bag and is_comment(cells[0]) and not (first == "label" and parser.is_class(cells[0])):
            if holds_text and parser.is_row(cells):
                notes.append(line)
            else:
                comments.add(line)
    left_out = [line for line in sorted(comments) if parser.is_row(table[line])]
    advice = "to leave a row out, put # in front of its bag"
    for warning in (
        *rows_warning(path, left_out, "commented out with #, so not used"),
        *rows_warning(path, notes, f"used, with # as part of the first cell; {advice}"),
    ):
        logging.getLogger(__name__).warning("warning: %s", warning)
    return comments


class _RowParser:
    def __init__(self, path: Path, header: Header, classes: Sequence[str]) -> None:
        self._path = path
        self._header = header
        self._classes = {fold(name): name for name in classes}
        self._bags: dict[str, Path] = {}
        self._first_spelling: dict[Path, Path] = {}

    def is_bag(self, cell: str) -> bool:
        return bool(cell) and os.path.exists(bag_path(self._path, cell))  # noqa: PTH110

    def is_class(self, cell: str) -> bool:
        return fold(unescape_cell(cell)) in self._classes

    def is_row(self, cells: list[str]) -> bool:
        """Whether the cells were meant as a row, and not as a title or a remark."""
        cell = defaultdict(str, zip(self._header.names, cells, strict=False))
        has_both = bool(cell["bag"] and cell["label"])
        return has_both and (self.is_class(cell["label"]) or self.is_bag(cell["bag"]))

    def parse(self, line: int, cells: list[str]) -> LabelRow:
        names = self._header.names
        if any(cell for at, cell in enumerate(cells) if at >= len(names) or not names[at]):
            raise ValueError(
                "it has a cell with no column name above it; put quotes round a cell that holds "
                f"{self._header.delimiter!r}, and write decimals with a point"
            )
        cell = defaultdict(str, zip(names, map(unescape_cell, cells), strict=False))
        return LabelRow(
            self._bag(cell["bag"]),
            _seconds("start", cell["start"]),
            _seconds("end", cell["end"]),
            self._label(cell["label"]),
            cell["group"],
            _split(cell["split"]),
            line,
        )

    def _bag(self, cell: str) -> Path:
        if not cell:
            raise ValueError("the bag is empty; name it on every row")
        if cell not in self._bags:
            bag = bag_path(self._path, cell)
            if not self.is_bag(cell):
                beside = next((folders + files for _, folders, files in os.walk(bag.parent)), [])
                hint = suggest(bag.name, beside) if beside else "paths start at the labels file"
                raise ValueError(f"there is no bag at {bag}; {hint}")
            self._bags[cell] = self._first_spelling.setdefault(bag.resolve(), bag)
        return self._bags[cell]

    def _label(self, cell: str) -> str:
        if not cell:
            raise ValueError("the label is empty; fill it in, or remove the row")
        if not self._classes:
            raise ValueError(f"the rig has no `classes`; list {cell!r} and the others there")
        if fold(cell) not in self._classes:
            hint = suggest(cell, self._classes.values())
            raise ValueError(f"the label {cell!r} is not one of the rig's classes; {hint}")
        return self._classes[fold(cell)]


def _seconds(column: str, cell: str) -> float | None:
    if not cell:
        return None
    seconds = parse_seconds(cell)
    if seconds is None or not 0 <= seconds < _LONGEST_BAG_S:
        raise ValueError(
            f"{column} is {cell!r}; write the time since the bag's first message, "
            "as seconds (75.5) or minutes and seconds (1:15.5)"
        )
    return float(seconds)


def _split(cell: str) -> str:
    if cell and fold(cell) not in _SPLITS:
        raise ValueError(f"the split {cell!r} is unknown; {suggest(cell, _SPLITS.values())}")
    return _SPLITS.get(fold(cell), "")


def _with_groups(path: Path, rows: list[LabelRow]) -> list[LabelRow]:
    """One spelling for each group. A row with none takes its bag's, or else the bag's name."""
    spelling: dict[str, str] = {}
    groups_of: dict[Path, set[str]] = defaultdict(set)
    for row in rows:
        if row.group:
            groups_of[row.bag].add(spelling.setdefault(fold(row.group), row.group))
    filled = []
    for row in rows:
        if row.group:
            group = spelling[fold(row.group)]
        elif len(groups_of[row.bag]) > 1:
            raise row_error(path, row.line, "its bag has several groups; say which this row is in")
        else:
            group = next(iter(groups_of[row.bag]), os.path.relpath(row.bag, path.parent))
        filled.append(replace(row, group=group))
    return filled


def _check_times(path: Path, rows: list[LabelRow]) -> None:
    furthest: dict[Path, LabelRow] = {}
    for row in sorted(rows, key=lambda row: row.span):
        if row.span[1] <= row.span[0]:
            problem = f"end ({row.end:g}) must come after start ({row.span[0]:g})"
            raise row_error(path, row.line, problem)
        other = furthest.get(row.bag)
        if other and row.span[0] < other.span[1]:
            for column in ("label", "group"):
                ours, theirs = getattr(row, column), getattr(other, column)
                if ours != theirs:
                    problem = f"it overlaps row {other.line}, whose {column} is {theirs!r}"
                    raise row_error(path, row.line, f"{problem}, not {ours!r}; mend their times")
        if not other or row.span[1] > other.span[1]:
            furthest[row.bag] = row


def _with_splits(path: Path, rows: list[LabelRow]) -> list[LabelRow]:
    classes_of: dict[str, set[str]] = defaultdict(set)
    deciding: dict[str, LabelRow] = {}
    for row in rows:
        classes_of[row.group].add(row.label)
        if row.split and (other := deciding.setdefault(row.group, row)).split != row.split:
            raise row_error(
                path,
                row.line,
                f"the group {row.group!r} is in {row.split} here and in {other.split} on row "
                f"{other.line}; keep a group in one split, or give these rows different groups",
            )
    given = {group: _SPLITS[row.split] for group, row in deciding.items()}
    splits = choose_splits(classes_of, given)
    return [replace(row, split=splits[row.group]) for row in rows]
