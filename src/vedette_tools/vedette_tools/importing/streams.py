"""Reads a recording's tables and sounds, and puts their samples on one clock."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vedette_core.arrays import Ints
from vedette_core.config.rig import Rig, Sensor
from vedette_core.errors import MessageError, VedetteError
from vedette_core.files.tables import row_error, rows_warning
from vedette_core.names import fold
from vedette_core.units import SECOND
from vedette_tools.importing.description import Description, Source
from vedette_tools.importing.encoding import Encoder
from vedette_tools.importing.recordings import Recording
from vedette_tools.importing.table import Remarks, Table, read_table

# A stamp near zero means "never set" in ROS, so times that count from a run's start are moved.
RELATIVE_START_NS = 1_700_000_000 * SECOND
EARLIEST_DATE_NS = 365 * 86_400 * SECOND
_LONGEST_STEP_BACK_NS = 10 * SECOND
_RATE_TOLERANCE = 5
_WAVEFORM_RATE_TOLERANCE = 0.05


class Timeline(NamedTuple):
    """The recording's first stamp, and what was added to its files' times to make stamps."""

    start_ns: int
    shift_ns: int


class Stream(NamedTuple):
    """One topic of one recording."""

    file: Path
    sensor: Sensor
    source: Source
    table: Table
    stamps_ns: Ints
    remarks: Remarks

    def messages(self) -> Iterator[tuple[int, bytes]]:
        """The log time and the CDR of each."""
        encoder = Encoder(self.sensor, self.table.values.shape[1], self.source.shape)
        try:
            last_rows, encoded = encoder.encode(self.stamps_ns, self.table.values)
        except MessageError as error:
            raise VedetteError(f"{self.file}: {error}") from None
        # Stamps that step back are kept, as a recorder would keep them, but arrival only advances.
        return zip(np.maximum.accumulate(self.stamps_ns)[last_rows].tolist(), encoded, strict=True)


def read_streams(
    description: Description, rig: Rig, recording: Recording
) -> tuple[dict[str, Stream], Timeline]:
    """A stream for each sensor but those with videos, which are too large to hold."""
    known = (*rig.classes, *description.label_names, *description.other_labels)
    labels = set(map(fold, known))
    tables, remarks = {}, {}
    for name, file in recording.files.items():
        sensor, source = rig.sensors[name], description.sensors[name]
        if source.columns:
            table, remarks[name] = read_table(file, source, labels)
            tables[name] = _in_order(file, table, sensor)
        elif sensor.kind == "waveform":
            from vedette_tools.importing.sound import read_sound  # SciPy is slow to load.

            samples, warnings = read_sound(file, sensor.rate, mix=source.channels == "mix")
            tables[name] = Table(range(1, len(samples) + 1), None, samples * source.scale, ())
            remarks[name] = Remarks(warnings)
    starts = {
        name: int(table.times_ns.min())
        for name, table in tables.items()
        if table.times_ns is not None
    }
    together = description.recorded_together
    start_ns = min((starts[name] for name in together if name in starts), default=0)
    shift_ns = RELATIVE_START_NS if start_ns < EARLIEST_DATE_NS else 0
    streams = {}
    for name, table in tables.items():
        file, sensor, stamps = recording.files[name], rig.sensors[name], table.times_ns
        if stamps is None:
            ticks = np.arange(len(table.values)) * (SECOND / sensor.rate)
            stamps = start_ns + ticks.round().astype(np.int64)
        elif name not in together:
            stamps = stamps - starts[name] + start_ns
        elif shift_ns and stamps.min() > EARLIEST_DATE_NS + start_ns:
            raise VedetteError(
                f"{file} has dates, but other files of {recording.bag} count from their start"
            )
        source = description.sensors[name]
        streams[name] = Stream(file, sensor, source, table, stamps + shift_ns, remarks[name])
    return streams, Timeline(start_ns + shift_ns, shift_ns)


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


def stream_warnings(streams: list[Stream]) -> Iterator[str]:
    """What was left out of these streams, or is missing from them."""
    first_end_ns = min((stream.stamps_ns.max() for stream in streams), default=0)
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
