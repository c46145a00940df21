"""Decides from all of a table's cells whether `1,250` or `1.250` can be read as a decimal."""

import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from vedette_core.files.tables import Header, row_error, rows_after, text_after

_SIGN = "[-+\N{MINUS SIGN}]?"
_UNIT = r"\s*(?i:s|secs?|seconds?)?"
_GROUPED = re.compile(rf"{_SIGN}[1-9]\d{{0,2}}([.,])\d{{3}}{_UNIT}")
_HUNDREDS = re.compile(rf"{_SIGN}[1-9]\d\d{_UNIT}")
# A point in a date's seconds proves nothing: ISO dates have one in every country.
_DECIMAL = re.compile(
    rf"{_SIGN}(?:[\d:]*|\d{{1,3}}(?:,\d{{3}})+(?=\.)|\d{{1,3}}(?:\.\d{{3}})+(?=,)|.*\d:\d\d(?=,))"
    rf"([.,])\d+(?:[eE][-+]?\d+)?{_UNIT}"
)


def check_decimal_marks(
    path: Path, text: str, header: Header, columns: Collection[int], skipped: Collection[int]
) -> None:
    """Raise if a number in `columns` may group thousands. Lines in `skipped` are not looked at."""
    present = _marks_in(text_after(text, header), header.delimiter)
    if not present or (present == {"."} and header.delimiter == ","):
        return
    wanted = set(columns)
    proven: dict[str, set[int]] = defaultdict(set)
    doubtful: dict[tuple[str, int], tuple[int, str]] = {}
    with_hundreds = set()
    for line, cells in rows_after(path, text, header):
        for column, cell in enumerate(() if line in skipped else cells):
            if match := _GROUPED.fullmatch(cell):
                if column in wanted:
                    doubtful.setdefault((match[1], column), (line, cell))
            elif match := _DECIMAL.fullmatch(cell):
                if len(present) == 1:
                    return
                proven[match[1]].add(column)
            elif _HUNDREDS.fullmatch(cell):
                with_hundreds.add(column)
    usual = ".," if header.delimiter == ";" else "."
    is_alone = not proven and len({mark for mark, _ in doubtful}) == 1
    for (mark, column), (line, cell) in doubtful.items():
        is_proven = proven.keys() == {mark} or column in proven.get(mark, ())
        # Beside a bare 998, 1.002 is as likely to be a thousand and two.
        if not is_proven and not (is_alone and mark in usual and column not in with_hundreds):
            raise row_error(
                path,
                line,
                f"the mark in {cell!r} may group thousands; save the file with no thousands "
                "separators, and with commas between cells and decimal points",
            )


def _marks_in(body: str, delimiter: str) -> set[str]:
    comma = r'"[^",\n]*,\d' if delimiter == "," else r",\d"
    return {mark for mark, form in ((".", r"\.\d"), (",", comma)) if re.search(form, body)}
