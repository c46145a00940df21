"""Turns a folder of CSV recordings into a folder of bags with their labels."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vedette_core.arrays import Ints
from vedette_core.bags import BagWriter
from vedette_core.config.rig import Rig, Sensor
from vedette_core.datasets.labels import LabelRow, write_labels
from vedette_core.errors import MessageError, VedetteError
from vedette_core.files.atomic import atomic_path
from vedette_core.files.tables import row_error, rows_warning
from vedette_core.names import fold
from vedette_core.units import SECOND
from vedette_tools.importing.description import Description, Source, load_description
from vedette_tools.importing.encoding import Encoder
from vedette_tools.importing.label_column import find_stretches
from vedette_tools.importing.receipt import claim_files
from vedette_tools.importing.recordings import (
    Recording,
    class_for,
    find_recordings,
    unmatched_files,
    with_splits,
)
from vedette_tools.importing.table import Remarks, Table, read_table
from vedette_tools.processes.workers import map_in_workers

LABELS = "labels.csv"
# A stamp near zero means "never set" in ROS, so times that count from a run's start are moved.
RELATIVE_START_NS = 1_700_000_000 * SECOND
_EARLIEST_DATE_NS = 365 * 86_400 * SECOND
_LONGEST_STEP_BACK_NS = 10 * SECOND
_RATE_TOLERANCE = 5
_WAVEFORM_RATE_TOLERANCE = 0.05
_BYTES_WORTH_A_PROCESS = 8 << 20


@dataclass
class Summary:
    """What an import wrote: its totals, its rows of labels, and warnings for the user."""

    bags: int = 0
    messages: int = 0
    seconds: float = 0.0
    rows: list[LabelRow] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class _Stream(NamedTuple):
    """One topic of one recording."""

    file: Path
    sensor: Sensor
    source: Source
    table: Table
    stamps_ns: Ints
    remarks: Remarks


def import_recordings(
    description_file: Path,
    folder: Path,
    out: Path,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
    jobs: int | None = None,
) -> Summary:
    """Write a bag for each recording in `folder`, and one file of labels, to `out`."""
    description, rig = load_description(description_file)
    recordings = find_recordings(description, rig, folder)
    # A wrong split is found now, and not after every file has been read.
    with_splits(description_file, description, [_row(found, out) for found in recordings])
    total = Summary(warnings=unmatched_files(folder, recordings, out))
    size = sum(file.stat().st_size for found in recordings for file in found.files.values())
    jobs = jobs or min(os.cpu_count() or 1, size // _BYTES_WORTH_A_PROCESS, 8)
    convert = partial(_convert, description, rig)
    with (
        atomic_path(out) as draft,
        closing(map_in_workers(partial(convert, draft), recordings, jobs)) as parts,
    ):
        for part in parts:
            total.bags += 1
            total.messages += part.messages
            total.seconds += part.seconds
            total.rows += part.rows
            total.warnings += part.warnings
            on_progress(total.bags, len(recordings))
        total.rows = with_splits(description_file, description, total.rows)
        write_labels(draft / LABELS, total.rows)
        claim_files(draft, out, (recording.bag for recording in recordings))
    return total


def _convert(description: Description, rig: Rig, out: Path, recording: Recording) -> Summary:
    absent = description.sensors.keys() - recording.files.keys()
    summary = Summary(warnings=[f"{recording.bag} has no file for {n!r}" for n in sorted(absent)])
    streams = _read_streams(description, rig, recording)
    summary.warnings += _stream_warnings(streams)
    log_times, messages = [], []
    topics: list[tuple[str, str]] = []
    for stream in streams:
        encoder = Encoder(stream.sensor, len(stream.source.columns), stream.source.shape)
        try:
            last_rows, encoded = encoder.encode(stream.stamps_ns, stream.table.values)
        except MessageError as error:
            raise VedetteError(f"{stream.file}: {error}") from None
        # Stamps that step back are kept, as a recorder would keep them, but arrival only advances.
        log_times.append(np.maximum.accumulate(stream.stamps_ns)[last_rows])
        topics += [(stream.sensor.bag_topic, stream.sensor.type)] * len(encoded)
        messages += encoded
    log_ns = np.concatenate(log_times)
    order = np.argsort(log_ns, kind="stable")
    with BagWriter(out / recording.bag) as bag:
        for index, time in zip(order.tolist(), log_ns[order].tolist(), strict=True):
            topic, type_name = topics[index]
            bag.write_raw(topic, type_name, time, messages[index])
    summary.messages, summary.seconds = len(messages), float(np.ptp(log_ns)) / SECOND
    whole = _row(recording, out)
    summary.rows = [] if recording.label is None else [whole]
    for file, sensor, source, table, stamps_ns, _ in streams:
        if source.label_column:
            seconds = np.maximum(0, np.maximum.accumulate(stamps_ns) - log_ns.min()) / SECOND
            rows, warnings = find_stretches(file, source, table, seconds, 1 / sensor.rate, whole)
            for row in rows:
                label = class_for(row.label, description, rig, f"{file}, row {row.line}")
                summary.rows.append(replace(row, label=label, line=0))
            summary.warnings += warnings
    return summary


def _row(recording: Recording, out: Path) -> LabelRow:
    return LabelRow(out / recording.bag, None, None, recording.label or "", recording.group)


def _read_streams(description: Description, rig: Rig, recording: Recording) -> list[_Stream]:
    labels = {fold(label) for label in (*rig.classes, *description.label_names)}
    tables, remarks = {}, {}
    for name, file in recording.files.items():
        table, remarks[name] = read_table(file, description.sensors[name], labels)
        tables[name] = _in_order(file, table, rig.sensors[name])
    starts = (table.times_ns.min() for table in tables.values() if table.times_ns is not None)
    start_ns = int(min(starts, default=0))
    shift_ns = RELATIVE_START_NS if start_ns < _EARLIEST_DATE_NS else 0
    streams = []
    for name, table in tables.items():
        file, sensor, stamps = recording.files[name], rig.sensors[name], table.times_ns
        if stamps is None:
            ticks = np.arange(len(table.values)) * (SECOND / sensor.rate)
            stamps = start_ns + ticks.round().astype(np.int64)
        elif shift_ns and stamps.min() > _EARLIEST_DATE_NS + start_ns:
            raise VedetteError(
                f"{file} has dates, but other files of {recording.bag} count from their start"
            )
        source = description.sensors[name]
        streams.append(_Stream(file, sensor, source, table, stamps + shift_ns, remarks[name]))
    return streams


def _in_order(file: Path, table: Table, sensor: Sensor) -> Table:
    """The table with its oldest row first. Refuses times that cannot be this sensor's."""
    if table.times_ns is None or len(table.times_ns) < 2:
        return table
    steps = np.diff(table.times_ns)
    if steps.max() <= 0 and steps.min() < 0:
        backwards = Table(*(column[::-1] for column in table))  # type: ignore[index,arg-type]
        return _in_order(file, backwards, sensor)
    behind = np.maximum.accumulate(table.times_ns) - table.times_ns
    if behind.max() > _LONGEST_STEP_BACK_NS or np.count_nonzero(behind) > max(3, len(steps) / 4):
        index = int(np.argmax(behind > min(behind.max() - 1, _LONGEST_STEP_BACK_NS)))
        problem = f"its time is {behind[index] / SECOND:g} s before an earlier row's"
        raise row_error(file, table.lines[index], f"{problem}; sort the rows, or split the file")
    rate = SECOND / np.median(steps[steps > 0]) if steps.any() else 0.0
    fits = sensor.rate / _RATE_TOLERANCE < rate < sensor.rate * _RATE_TOLERANCE
    if fits and sensor.kind == "waveform":
        # A block keeps one stamp and the rig's rate, so another rate would shift every frequency.
        # The median step outlasts lost rows, and the mean outlasts rounded times.
        mean = SECOND / steps[(steps >= 0) & (steps <= 2 * SECOND / rate)].mean()
        fits = any(abs(one / sensor.rate - 1) < _WAVEFORM_RATE_TOLERANCE for one in (rate, mean))
    if not fits:
        raise VedetteError(
            f"{file}: its times advance at {rate:.4g} Hz, but the rig says {sensor.rate:g}; check "
            "`time_unit` and the rig's `rate`, and that no spreadsheet has rounded the times"
        )
    return table


def _stream_warnings(streams: list[_Stream]) -> Iterator[str]:
    first_end_ns = min(stream.stamps_ns.max() for stream in streams)
    yield from dict.fromkeys(text for stream in streams for text in stream.remarks.warnings)
    for file in dict.fromkeys(stream.file for stream in streams):
        empty = set.intersection(*(one.remarks.empty for one in streams if one.file == file))
        yield from rows_warning(file, sorted(empty), "no values for any sensor, so no message")
    for stream in streams:
        if stream.stamps_ns.min() > first_end_ns:
            yield f"{stream.file} starts after another sensor has ended; check their clocks"
        if (rows := np.flatnonzero(np.isnan(stream.table.values).any(axis=1))).size:
            line = stream.table.lines[rows[0]]
            yield f"{stream.file} lacks values in {rows.size} rows, from row {line}; they are NaN"
