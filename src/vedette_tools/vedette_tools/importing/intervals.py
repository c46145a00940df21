"""Reads files of labelled intervals, and places them in their recordings."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from vedette_core.config.rig import Rig
from vedette_core.datasets.labels import LabelRow
from vedette_core.errors import VedetteError
from vedette_core.files.decimal_marks import check_decimal_marks
from vedette_core.files.tables import (
    Header,
    find_header,
    is_comment,
    refuse_rows_above,
    row_error,
    rows_after,
    rows_warning,
)
from vedette_core.files.text_files import read_text
from vedette_core.limits import MAX_LABELS_BYTES
from vedette_core.names import fold
from vedette_core.units import SECOND
from vedette_tools.importing.delimiters import find_delimiter, spaces_as_tabs
from vedette_tools.importing.description import Description, Intervals
from vedette_tools.importing.recordings import Interval, Recording, class_for, matching_files
from vedette_tools.importing.streams import EARLIEST_DATE_NS, Timeline
from vedette_tools.importing.times import parse_times


def add_intervals(
    description: Description, rig: Rig, folder: Path, recordings: list[Recording]
) -> tuple[list[Path], list[str]]:
    """Give each recording its intervals. Returns the files that were read, and warnings."""
    if not (layout := description.intervals):
        return [], []
    files = matching_files(folder, layout.files, "intervals")
    names = sorted({*files[0][1], *layout.placeholders})
    owners = defaultdict(list)
    for recording in recordings:
        owners[_key(recording.parts, names)].append(recording)
    rate = rig.sensors[next(iter(description.sensors))].rate
    warnings: list[str] = []
    for file, parts in files:
        strays = []
        for cells, interval in _read(file, layout, rate, warnings):
            label = class_for(interval.label, description, rig, f"{file}, row {interval.line}")
            if not (own := owners.get(_key(parts | cells, names), [])):
                strays.append(interval.line)
            elif len(own) > 1:
                problem = f"it could belong to {own[0].bag!r} or {own[1].bag!r}"
                remedy = "give each placeholder of `bag` a column in `intervals.placeholders`"
                raise row_error(file, interval.line, f"{problem}; {remedy}")
            for recording in own:
                recording.intervals.append(interval._replace(label=label))
        warnings += rows_warning(file, strays, "not used, since there is no such recording")
    if not any(recording.intervals for recording in recordings):
        raise VedetteError(
            f"no interval in {files[0][0]} belongs to a recording; check `intervals.placeholders`"
        )
    for recording in recordings:
        _refuse_conflicts(recording.intervals)
    warnings += [f"{one.bag} has no labelled interval" for one in recordings if not one.intervals]
    return [file for file, _ in files], warnings


def place_interval(
    interval: Interval, timeline: Timeline, span_ns: tuple[int, int], whole: LabelRow, rows: bool
) -> LabelRow:
    """The part of `whole` that the interval covers. `span_ns` is the bag's first and last time.

    Times are on the files' own clock. Rows, and plain seconds beside dated files, count from the
    recording's start.
    """
    from_start = rows or (not timeline.shift_ns and interval.start_ns < EARLIEST_DATE_NS)
    zero_ns = (timeline.start_ns if from_start else timeline.shift_ns) - span_ns[0]
    start_ns, end_ns = zero_ns + interval.start_ns, zero_ns + interval.end_ns
    if end_ns <= 0 or start_ns > span_ns[1] - span_ns[0]:
        raise row_error(
            interval.file,
            interval.line,
            f"it lies outside its recording of {(span_ns[1] - span_ns[0]) / SECOND:.1f} s; check "
            "`intervals.time_unit`, and that its times are on the recording's clock",
        )
    return replace(
        whole, start=max(0, start_ns) / SECOND, end=end_ns / SECOND, label=interval.label
    )


def _refuse_conflicts(intervals: list[Interval]) -> None:
    furthest = None
    for one in sorted(intervals, key=lambda interval: interval.start_ns):
        if furthest and one.start_ns < furthest.end_ns and one.label != furthest.label:
            problem = f"it overlaps row {furthest.line}, whose label is {furthest.label!r}"
            raise row_error(one.file, one.line, f"{problem}; mend their times")
        if not furthest or one.end_ns > furthest.end_ns:
            furthest = one


def _key(parts: dict[str, str], names: list[str]) -> tuple[str, ...]:
    """A table says 7 or 7.0 where a path says 07."""
    return tuple(re.sub(r"^0*(\d+)(\.0+)?$", r"\1", fold(parts[name])) for name in names)


def _read(
    file: Path, layout: Intervals, rate: float, warnings: list[str]
) -> Iterator[tuple[dict[str, str], Interval]]:
    """Each row's placeholders and interval."""
    text = spaces_as_tabs(read_text(file, MAX_LABELS_BYTES))
    if not text.strip():
        return
    columns = [layout.start, layout.end, layout.label, *layout.placeholders.values()]
    named = [column for column in columns if not column.isdecimal()]
    header = find_header(file, text, named) if named else Header(0, find_delimiter(text), [])
    places = [int(one) - 1 if one.isdecimal() else header.names.index(fold(one)) for one in columns]

    def has_times(cells: list[str]) -> bool:
        return len(cells) > max(places) and all(re.search(r"\d", cells[at]) for at in places[:2])

    def is_title(cells: list[str]) -> bool:
        return not any(re.search(r"\d", cells[at]) for at in places[:2] if at < len(cells))

    refuse_rows_above(file, text, header, has_times)
    table = dict(rows_after(file, text, header))
    skipped = [line for line, cells in table.items() if is_comment(cells[0])]
    left_out = [line for line in skipped if has_times(table[line])]
    warnings += rows_warning(file, left_out, "commented out with #, so not used")
    lines = sorted(table.keys() - skipped)
    titles = [] if named else list(takewhile(lambda line: is_title(table[line]), lines))
    numbered = [line for line in titles if re.search(r"\d", "".join(table[line]))]
    warnings += rows_warning(file, numbered, "taken for a title, since it has no times")
    skipped, lines = skipped + titles, lines[len(titles) :]
    if not lines:
        return
    for line in lines:
        if len(table[line]) <= max(places):
            problem = f"it has {len(table[line])} cells, so there is no column {max(places) + 1}"
            raise row_error(file, line, problem)
    if not layout.time_format:
        check_decimal_marks(file, text, header, places[:2], skipped)
    unit = "s" if layout.time_unit == "rows" else layout.time_unit
    starts, ends = (
        parse_times(file, lines, [table[line][at] for line in lines], unit, layout.time_format)
        for at in places[:2]
    )
    for line, start, end in zip(lines, starts.tolist(), ends.tolist(), strict=True):
        if layout.time_unit == "rows":
            start, end = round((start - SECOND) / rate), round(end / rate)
        if end <= start:
            raise row_error(file, line, "its end must come after its start")
        label, *parts = (table[line][at] for at in places[2:])
        interval = Interval(file, line, start, end, label)
        yield dict(zip(layout.placeholders, parts, strict=True)), interval
