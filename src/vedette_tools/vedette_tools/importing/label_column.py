"""A column of labels as stretches of time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

from vedette_core.arrays import Floats
from vedette_core.datasets.labels import LabelRow
from vedette_core.files.tables import row_error, rows_warning
from vedette_core.names import fold
from vedette_tools.importing.description import Source
from vedette_tools.importing.table import Table


class _Run(NamedTuple):
    first: int
    after: int
    label: str


def find_stretches(
    file: Path, source: Source, table: Table, seconds: Floats, period: float, whole: LabelRow
) -> tuple[list[LabelRow], list[str]]:
    """A part of `whole` for each run of equal labels, and warnings. `seconds` has the times."""
    cells = [cell.strip() for cell in table.labels]
    warnings = []
    empty_labels = source.empty_labels
    if empty_labels is None and _marks_changes(file, table.lines, cells):
        empty_labels = "repeat"
        warnings.append(
            f"{file} has a label only where it changes, so each lasts until the next; "
            "set `empty_labels` to `repeat` to confirm that, or to `unlabelled`"
        )
    if empty_labels == "repeat":
        for index in range(1, len(cells)):
            cells[index] = cells[index] or cells[index - 1]
    stretches, timeless = [], []
    for first, after, label in _runs(cells):
        line, start, end = table.lines[first], float(seconds[first]), float(seconds[after - 1])
        if end == start:
            end = float(min([start + period, *seconds[after : after + 1]]))
        if round(end, 6) > round(start, 6):
            stretches.append(replace(whole, start=start, end=end, label=label, line=line))
        else:
            timeless.append(line)
    warnings += rows_warning(
        file, timeless, "the label is not used, since the next row is no later"
    )
    if not any(cells):
        warnings.append(f"{file} has no labels in column {source.label_column!r}")
    return stretches, warnings


def _runs(cells: Sequence[str]) -> Iterator[_Run]:
    first = 0
    for label, run in groupby(cells):
        after = first + sum(1 for _ in run)
        if label:
            yield _Run(first, after, label)
        first = after


def _marks_changes(file: Path, lines: Sequence[int], cells: list[str]) -> bool:
    """Whether the column is filled only where the label changes. Raises if it cannot be told."""
    runs = list(_runs(cells))
    single = [run for run in runs if run.after == run.first + 1]
    lone = [run for run in single if cells[run.after : run.after + 1] == [""]]
    differ = all(fold(one.label) != fold(other.label) for one, other in pairwise(runs))
    if lone and single == runs and cells[0] and differ:
        return True
    if 2 * len(lone) > len(runs) or (lone and single == runs):
        raise row_error(
            file,
            lines[lone[0].first],
            f"the label {lone[0].label!r} may hold for this row or until the next label; give the "
            "sensor `empty_labels: unlabelled` or `empty_labels: repeat`",
        )
    return False
