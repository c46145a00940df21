"""CSV as people and spreadsheets save it, and CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from vedette_core.errors import VedetteError
from vedette_core.names import fold, printable, suggest

DELIMITERS = ",;\t|"
_LINES_SEARCHED_FOR_HEADER = 50
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,3})?", re.ASCII)
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)", re.ASCII)


class Header(NamedTuple):
    """`line` counts from 1, and `names` are folded."""

    line: int
    delimiter: str
    names: list[str]


def escape_cell(text: str) -> str:
    """Text for a CSV cell, with an apostrophe in front if a spreadsheet would run it."""
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_cell(cell: str) -> str:
    """The text that `escape_cell` was given."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def is_comment(cell: str) -> bool:
    """A spreadsheet's errors, such as #DIV/0!, start the same way but stand for lost data."""
    return cell.startswith("#") and not re.fullmatch(r"#[A-Z/0]+[!?]|#N/A|#+", cell)


def row_error(path: Path, line: int, problem: str) -> VedetteError:
    """An error that names the file and the row, counted from 1."""
    return VedetteError(printable(f"{path}, row {line}: {problem}"))


def rows_warning(path: Path, lines: Sequence[int], what: str) -> list[str]:
    """One warning that names the first few of these rows, or none if there are no rows."""
    listed = ", ".join(map(str, lines[:5])) + (f" and {len(lines) - 5} more" * (len(lines) > 5))
    return [printable(f"{path}, row{'s' * (len(lines) > 1)} {listed}: {what}")] if lines else []


def find_header(path: Path, text: str, required: Collection[str], unit: str = "") -> Header:
    """The first line that names the required columns, which also tells the delimiter.

    What the pattern `unit` matches is taken off the names.
    """

    def names(line: str, delimiter: str) -> list[str]:
        return [re.sub(unit, "", fold(cell.lstrip("# "))) for cell in _cells(line, delimiter)]

    wanted = {fold(name): name for name in required}
    lines = text.split("\n", _LINES_SEARCHED_FOR_HEADER)[:_LINES_SEARCHED_FOR_HEADER]
    candidates = [
        Header(number, delimiter, names(line, delimiter))
        for number, line in enumerate(lines, 1)
        for delimiter in DELIMITERS
    ]
    header = max(candidates, key=lambda header: len(wanted.keys() & header.names))
    if wanted.keys().isdisjoint(header.names):
        raise VedetteError(f"{path} has no header row that names the columns {', '.join(required)}")
    for key, name in wanted.items():
        if key not in header.names:
            others = [other for other in header.names if other and other not in wanted]
            hint = suggest(name, others) if others else "add it"
            hint = hint.replace("did you mean", "is it").replace("choose from", "the others are")
            raise row_error(path, header.line, f"there is no column {name!r}; {hint}")
        if header.names.count(key) > 1:
            raise row_error(path, header.line, f"there are two columns {name!r}; rename one")
    return header


def refuse_rows_above(
    path: Path, text: str, header: Header, is_row: Callable[[list[str]], bool]
) -> None:
    """Titles may stand above the header. Data may not, as it does after sorting a whole sheet."""
    for line, above in enumerate(text.split("\n", header.line)[: max(0, header.line - 1)], 1):
        cells = [cell.strip() for cell in _cells(above, header.delimiter)]
        if cells and not is_comment(cells[0]) and is_row(cells):
            problem = f"it is above the header, on row {header.line}; move the header to the top"
            raise row_error(path, line, f"{problem}, or put # in front of this row")


def text_after(text: str, header: Header) -> str:
    """The lines below the header's."""
    return "".join(text.split("\n", header.line)[header.line :])


def rows_after(path: Path, text: str, header: Header) -> Iterator[tuple[int, list[str]]]:
    """The line number and stripped cells of each row below the header that is not empty."""
    body = io.StringIO(text_after(text, header))
    reader = csv.reader(body, delimiter=header.delimiter, skipinitialspace=True)
    line = header.line + 1
    try:
        for row in reader:
            if header.line + reader.line_num > line and _holds_a_row(row, header):
                raise csv.Error("a cell runs on into the next rows")
            if any(cells := [cell.strip() for cell in row]):
                yield line, cells
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise row_error(path, line, f"{error}; check that its quotes are closed") from None


def parse_number(cell: str) -> Decimal | None:
    """With a decimal point or a decimal comma. None if the cell is anything else."""
    cell = cell.replace("\N{MINUS SIGN}", "-")
    return Decimal(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def parse_seconds(cell: str) -> Decimal | None:
    """Seconds from `75.5`, `75,5 s`, `1:15.5` or `0:01:15.5`. None if the cell is anything else."""
    if clock := _CLOCK.fullmatch(cell):
        minutes = int(clock[1] or 0) * 60 + int(clock[2])
        return minutes * 60 + Decimal(clock[3].replace(",", "."))
    return parse_number(re.sub(r"\s*(s|secs?|seconds?)$", "", cell, flags=re.IGNORECASE))


def _holds_a_row(cells: list[str], header: Header) -> bool:
    later_lines = (line for cell in cells for line in cell.split("\n")[1:])
    return any(line.count(header.delimiter) >= max(1, len(cells) - 1) for line in later_lines)


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []
