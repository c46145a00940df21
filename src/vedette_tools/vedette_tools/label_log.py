"""The labels that are set during a recording, kept on disk as they change."""

import csv
import io
from dataclasses import replace
from pathlib import Path

from vedette_core.atomic import atomic_path
from vedette_core.errors import VedetteError
from vedette_core.labels import COLUMNS, LabelRow, label_cells
from vedette_core.limits import MAX_LABELS_BYTES
from vedette_core.tables import find_header
from vedette_core.text_files import read_text


class LabelLog:
    """Adds one bag's rows to a labels file, in that file's own columns, and changes no other row.

    The current label's row has no end, which means the end of the bag. So it is right after a
    kill too.
    """

    def __init__(self, path: Path, bag: Path, group: str = "") -> None:
        self.path, self._bag, self._group = path, bag, group
        self.rows: list[LabelRow] = []
        self._saved = ""
        header = find_header(path, self._read(), ("bag", "start", "end", "label"))
        if group and "group" not in header.names:
            raise VedetteError(f"{path} has no column `group`; add it, or leave out --group")

    @property
    def current(self) -> str:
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
        self._save()

    def _read(self) -> str:
        if not self.path.exists():
            return ",".join(COLUMNS) + "\n"
        return read_text(self.path, MAX_LABELS_BYTES).rstrip("\n") + "\n"

    def _save(self) -> None:
        # Read again each time, so that rows which someone else has added meanwhile are kept.
        others = self._read().replace(self._saved, "", 1)
        header = find_header(self.path, others, ("bag", "label"))
        ours = io.StringIO()
        writer = csv.writer(ours, delimiter=header.delimiter, lineterminator="\n")
        for row in self.rows:
            cells = dict(zip(COLUMNS, label_cells(self.path, row), strict=True))
            writer.writerow(cells.get(name, "") for name in header.names)
        with atomic_path(self.path) as draft:
            draft.write_text(others + ours.getvalue(), encoding="utf-8")
        self._saved = ours.getvalue()
