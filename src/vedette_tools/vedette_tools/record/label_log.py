"""The labels that are set during a recording, kept on disk as they change."""

import codecs
import csv
import fcntl
import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from vedette_core.datasets.labels import (
    COLUMNS,
    LabelRow,
    bag_path,
    find_labels_header,
    label_cells,
)
from vedette_core.errors import VedetteError
from vedette_core.files.atomic import atomic_path
from vedette_core.files.tables import parse_seconds, row_error, unescape_cell
from vedette_core.files.text_files import read_text
from vedette_core.limits import MAX_LABELS_BYTES


class LabelLog:
    """Adds one bag's rows to a labels file, in that file's own columns, and changes no other row.

    The current label's row has no end, which means the end of the bag. So it is right after a
    kill too. Other recordings may share the file, and people may edit it meanwhile.
    """

    def __init__(self, path: Path, bag: Path, group: str = "") -> None:
        self.path, self._bag, self._group = path, bag, group
        self.rows: list[LabelRow] = []
        self._saved: list[LabelRow] = []
        if "group" not in _Sheet(path).names and group:
            raise VedetteError(f"{path} has no column `group`; add it, or leave out --group")

    @property
    def current(self) -> str:
        """The label in force, or nothing."""
        return self.rows[-1].label if self.rows and self.rows[-1].end is None else ""

    def set(self, label: str, seconds: float) -> None:
        """From this many seconds after the bag's first message. An empty label is none."""
        if label == self.current:
            return
        seconds = round(seconds, 3)
        if self.current:
            ended = self.rows.pop()
            if seconds > (ended.start or 0):
                self.rows.append(replace(ended, end=seconds))
        if label:
            self.rows.append(LabelRow(self._bag, seconds, None, label, self._group))
        with _locked(self.path.resolve().parent):
            sheet = _Sheet(self.path)
            self._merge(sheet)
            sheet.save()
        self._saved = list(self.rows)

    def _merge(self, sheet: "_Sheet") -> None:
        """Apply what is new since the last save, and leave every edit as it is."""
        found = _pair(self._saved, sheet.entries_of(self._bag))
        kept = [
            index
            for index, (saved, row) in enumerate(zip(self._saved, self.rows, strict=False))
            if (saved.start, saved.label) == (row.start, row.label)
        ]
        for index in found.keys() - kept:
            found.pop(index).text = ""
        # Rows missing from the end were lost when an editor saved an older copy. The next one was
        # deleted on purpose, though, if the file has the end that was written along with it.
        last = max(found, default=-1)
        is_deleted = last + 1 in kept and found and found[last].end == self.rows[last + 1].start
        for index, entry in found.items():
            if entry.end is None and self.rows[index].end is not None:
                sheet.close(entry, self.rows[index])
        for row in self.rows[last + 1 + bool(is_deleted) :]:
            sheet.append(row)


@dataclass(eq=False)
class _Entry:
    """A row of the file, with the text that it was read from."""

    text: str
    cells: list[str]
    start: float | None = None
    end: float | None = None


def _pair(rows: list[LabelRow], entries: list[_Entry]) -> dict[int, _Entry]:
    """Each row's entry, known by its start, or by its end if the start was edited."""
    found: dict[int, _Entry] = {}
    for time in ("start", "end"):
        taken = set(found.values())
        free = {getattr(entry, time): entry for entry in entries if entry not in taken}
        for index, row in reversed(list(enumerate(rows))):
            if index not in found and getattr(row, time) in free:
                found[index] = free.pop(getattr(row, time))
    return found


class _Sheet:
    """A labels file whose rows keep their text unless they are changed."""

    def __init__(self, path: Path) -> None:
        self._path = path
        text = read_text(path, MAX_LABELS_BYTES).rstrip("\n") if path.exists() else ""
        text = (text or ",".join(COLUMNS)) + "\n"
        header = find_labels_header(path, text, ("bag", "start", "end", "label"))
        self.names, self._delimiter = header.names, header.delimiter
        lines = io.StringIO(text).readlines()
        self._head, body = "".join(lines[: header.line]), lines[header.line :]
        self._entries: list[_Entry] = []
        reader = csv.reader(body, delimiter=header.delimiter, skipinitialspace=True)
        first = 0
        try:
            for cells in reader:
                cells += [""] * (len(self.names) - len(cells))
                self._entries.append(_Entry("".join(body[first : reader.line_num]), cells))
                first = reader.line_num
        except csv.Error as error:
            raise row_error(path, header.line + first + 1, str(error)) from None
        times = (self._cell(entry, name) for entry in self._entries for name in ("start", "end"))
        self._mark = "," if any(re.fullmatch(r"[\d:]+,\d+", time) for time in times) else "."

    def entries_of(self, bag: Path) -> list[_Entry]:
        spellings = {self._cell(entry, "bag") for entry in self._entries}
        place = os.path.realpath(bag)
        ours = {name for name in spellings if os.path.realpath(bag_path(self._path, name)) == place}
        entries = [entry for entry in self._entries if self._cell(entry, "bag") in ours]
        for entry in entries:
            times = (parse_seconds(self._cell(entry, name)) for name in ("start", "end"))
            entry.start, entry.end = (None if time is None else float(time) for time in times)
        return entries

    def close(self, entry: _Entry, row: LabelRow) -> None:
        entry.cells[self.names.index("end")] = self._cells_of(row)["end"]
        entry.text = self._line(entry.cells)

    def append(self, row: LabelRow) -> None:
        named = self._cells_of(row)
        cells = [named.get(name, "") for name in self.names]
        self._entries.append(_Entry(self._line(cells), cells))

    def save(self) -> None:
        # Without its byte-order mark, a spreadsheet would garble the file's accents.
        has_mark = self._path.exists() and self._path.read_bytes().startswith(codecs.BOM_UTF8)
        text = self._head + "".join(entry.text for entry in self._entries)
        with atomic_path(self._path) as draft:
            draft.write_text(text, encoding="utf-8-sig" if has_mark else "utf-8")

    def _cell(self, entry: _Entry, name: str) -> str:
        return unescape_cell(entry.cells[self.names.index(name)].strip())

    def _cells_of(self, row: LabelRow) -> dict[str, str]:
        cells = dict(zip(COLUMNS, label_cells(self._path, row), strict=True))
        return cells | {name: cells[name].replace(".", self._mark) for name in ("start", "end")}

    def _line(self, cells: list[str]) -> str:
        line = io.StringIO()
        csv.writer(line, delimiter=self._delimiter, lineterminator="\n").writerow(cells)
        return line.getvalue()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The lock is on the folder, because each save puts a new file in the old one's place."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
