"""Turns a folder of CSV recordings into a folder of bags with their labels."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vedette_core.arrays import Ints
from vedette_core.atomic import atomic_path
from vedette_core.bags import BagWriter
from vedette_core.errors import MessageError, VedetteError
from vedette_core.labels import LabelRow, write_labels
from vedette_core.rig import Rig, Sensor
from vedette_core.tables import row_error
from vedette_core.units import SECOND
from vedette_tools.importing.description import Description, Source, load_description
from vedette_tools.importing.encoding import Encoder
from vedette_tools.importing.recordings import Recording, class_for, find_recordings, with_splits
from vedette_tools.importing.table import Table, read_table

LABELS = "labels.csv"
# A stamp near zero means "never set" in ROS, so times that count from a run's start are moved.
RELATIVE_START_NS = 1_700_000_000 * SECOND
_EARLIEST_DATE_NS = 365 * 86_400 * SECOND
_LONGEST_STEP_BACK_NS = 10 * SECOND
_RATE_TOLERANCE = 5
_BYTES_WORTH_A_PROCESS = 8 << 20

_encoder = lru_cache(maxsize=256)(Encoder)


@dataclass
class Summary:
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


def import_recordings(
    description_file: Path,
    folder: Path,
    out: Path,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Summary:
    description, rig = load_description(description_file)
    _check_topics(description_file, description, rig)
    recordings = find_recordings(description, rig, folder)
    # A wrong split is found now, and not after every file has been read.
    _split(description_file, description, [_row(found, out) for found in recordings])
    total = Summary()
    with atomic_path(out) as draft:
        for part in _convert_all(description, rig, recordings, draft):
            total.bags += 1
            total.messages += part.messages
            total.seconds += part.seconds
            total.rows += part.rows
            total.warnings += part.warnings
            on_progress(total.bags, len(recordings))
        total.rows = _split(description_file, description, total.rows)
        write_labels(draft / LABELS, total.rows)
    return total


def _split(file: Path, description: Description, rows: list[LabelRow]) -> list[LabelRow]:
    try:
        return with_splits(rows, description)
    except VedetteError as error:
        raise VedetteError(f"{file}: {error}") from None


def _check_topics(file: Path, description: Description, rig: Rig) -> None:
    owners: dict[str, str] = {}
    for name, source in description.sensors.items():
        sensor = rig.sensors[name]
        try:
            if (owner := owners.setdefault(sensor.bag_topic, name)) != name:
                raise MessageError(f"{owner!r} has the same topic; give each its own in the rig")
            _encoder(sensor, len(source.columns), source.shape)
        except VedetteError as error:
            raise VedetteError(f"{file}: sensors.{name}: {error}") from None


def _convert_all(
    description: Description, rig: Rig, recordings: list[Recording], out: Path
) -> Iterator[Summary]:
    convert = partial(_convert, description, rig, out)
    size = sum(file.stat().st_size for found in recordings for file in found.files.values())
    workers = min(os.cpu_count() or 1, len(recordings), size // _BYTES_WORTH_A_PROCESS, 8)
    if workers < 2:
        yield from map(convert, recordings)
        return
    pool = ProcessPoolExecutor(workers)
    try:
        yield from pool.map(convert, recordings)
    finally:
        pool.shutdown(cancel_futures=True)


def _convert(description: Description, rig: Rig, out: Path, recording: Recording) -> Summary:
    absent = description.sensors.keys() - recording.files.keys()
    summary = Summary(warnings=[f"{recording.bag} has no file for {n!r}" for n in sorted(absent)])
    streams = _read_streams(description, rig, recording)
    summary.warnings += _doubts(streams)
    log_times, messages = [], []
    topics: list[tuple[str, str]] = []
    for stream in streams:
        encoder = _encoder(stream.sensor, len(stream.source.columns), stream.source.shape)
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
    if recording.label is not None:
        summary.rows = [_row(recording, out)]
    for stream in streams:
        if stream.source.label_column:
            summary.rows = _column_rows(
                description, rig, stream, _row(recording, out), log_ns.min()
            )
    return summary


def _row(recording: Recording, out: Path) -> LabelRow:
    return LabelRow(out / recording.bag, None, None, recording.label or "", recording.group)


def _read_streams(description: Description, rig: Rig, recording: Recording) -> list[_Stream]:
    tables = {
        name: _in_order(file, read_table(file, description.sensors[name]), rig.sensors[name])
        for name, file in recording.files.items()
    }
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
        streams.append(_Stream(file, sensor, description.sensors[name], table, stamps + shift_ns))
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
    if not sensor.rate / _RATE_TOLERANCE < rate < sensor.rate * _RATE_TOLERANCE:
        raise VedetteError(
            f"{file}: its times advance at {rate:.4g} Hz, but the rig says {sensor.rate:g}; check "
            "`time_unit` and the rig's `rate`, and that no spreadsheet has rounded the times"
        )
    return table


def _doubts(streams: list[_Stream]) -> Iterator[str]:
    first_end_ns = min(stream.stamps_ns.max() for stream in streams)
    for stream in streams:
        if stream.stamps_ns.min() > first_end_ns:
            yield f"{stream.file} starts after another sensor has ended; check their clocks"
        if (rows := np.flatnonzero(np.isnan(stream.table.values).any(axis=1))).size:
            line = stream.table.lines[rows[0]]
            yield f"{stream.file} lacks values in {rows.size} rows, from row {line}; they are NaN"


def _column_rows(
    description: Description, rig: Rig, stream: _Stream, whole: LabelRow, start_ns: int
) -> list[LabelRow]:
    """A row for each run of equal labels. An empty cell is unlabelled."""
    seconds = np.maximum(0, np.maximum.accumulate(stream.stamps_ns) - start_ns) / SECOND
    rows, first = [], 0
    for label, run in groupby(cell.strip() for cell in stream.table.labels):
        after = first + sum(1 for _ in run)
        if label and seconds[after - 1] > seconds[first]:
            place = f"{stream.file}, row {stream.table.lines[first]}"
            name = class_for(label, description, rig, place)
            span = float(seconds[first]), float(seconds[after - 1])
            rows.append(LabelRow(whole.bag, *span, name, whole.group))
        first = after
    return rows
