"""Tells what separates a table's cells where no header does, and turns spaces into tabs."""

import re
from itertools import islice

_LINES_READ = 50
# A quoted cell, a comment's first word, and a date with its time each hold a space.
_CELL = re.compile(r'"[^"]*"|^ *#\s*\S*|\d+[-/.]\d+[-/.]\d+ \d+:\d\d\S*|\S+')
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")


def find_delimiter(text: str) -> str:
    """Commas come last, because beside any other delimiter they mark decimals."""
    lines = _first_lines(text)
    for delimiter in "\t;|":
        if 2 * sum(delimiter in line for line in lines) > len(lines):
            return delimiter
    return ","


def spaces_as_tabs(text: str) -> str:
    """A table whose cells are set apart by spaces, with tabs in their place. Others are kept."""
    rows = [line for line in _first_lines(text) if re.search(r"\d", line) and line[0] != "#"]
    if find_delimiter(text) != "," or 2 * sum(map(_is_spaced, rows)) <= len(rows):
        return text
    split = _CELL.findall if re.search('["#:]', text) else str.split
    return "\n".join("\t".join(split(line)) for line in text.split("\n"))


def _is_spaced(line: str) -> bool:
    cells = _CELL.findall(line)
    has_delimiter = any(
        re.search("[,;|]", cell) and not _DECIMAL_COMMA.fullmatch(cell) for cell in cells
    )
    return len(cells) > 1 and not has_delimiter


def _first_lines(text: str) -> list[str]:
    return list(islice(filter(str.strip, text.split("\n", 200)[:200]), _LINES_READ))
