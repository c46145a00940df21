"""Turns a folder of recordings into a folder of bags with their labels."""

import heapq
import os
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from operator import itemgetter
from pathlib import Path

import numpy as np

from vedette_core.bags import BagWriter
from vedette_core.config.rig import Rig, Sensor
from vedette_core.datasets.labels import LabelRow, write_labels
from vedette_core.errors import VedetteError
from vedette_core.files.atomic import atomic_path
from vedette_core.units import SECOND
from vedette_tools.importing.description import Description, load_description
from vedette_tools.importing.intervals import add_intervals, place_interval
from vedette_tools.importing.label_column import find_stretches
from vedette_tools.importing.matching import match_clips
from vedette_tools.importing.receipt import claim_files
from vedette_tools.importing.recordings import (
    Recording,
    class_for,
    find_recordings,
    unmatched_files,
)
from vedette_tools.importing.splits import with_neighbours_joined, with_splits
from vedette_tools.importing.streams import read_streams, stream_warnings
from vedette_tools.importing.video import video_messages
from vedette_tools.processes.workers import map_in_workers

LABELS = "labels.csv"
ALL_LABELS = "all_labels.csv"
_BYTES_WORTH_A_PROCESS = 8 << 20
_Logged = tuple[int, Sensor, bytes]


@dataclass
class Summary:
    """What an import wrote: its totals, its rows of labels, and warnings for the user.

    `channels` has each sensor's number of channels, with a file that has that many.
    """

    bags: int = 0
    messages: int = 0
    seconds: float = 0.0
    rows: list[LabelRow] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    channels: dict[str, tuple[int, Path]] = field(default_factory=dict)

    def add(self, part: "Summary") -> None:
        """Count in another recording. Raises if a sensor's channels differ from the earlier."""
        self.bags += part.bags
        self.messages += part.messages
        self.seconds += part.seconds
        self.rows += part.rows
        self.warnings += part.warnings
        for name, (count, file) in part.channels.items():
            usual, other = self.channels.setdefault(name, (count, file))
            if count != usual:
                raise VedetteError(
                    f"{file} has {count} channels, but {other} has {usual}; "
                    f"give the sensor {name!r} `channels: mix`"
                )


def import_recordings(
    description_file: Path,
    folder: Path,
    out: Path,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
    jobs: int | None = None,
) -> Summary:
    """Write a bag for each recording in `folder`, and their labels if they have any, to `out`."""
    description, rig = load_description(description_file)
    recordings = find_recordings(description, rig, folder, description.recorded_together)
    # A wrong split is found now, and not after every file has been read.
    with_splits(description_file, description, [found.row(out) for found in recordings])
    clips, of_clips = match_clips(description_file, description, rig, folder, recordings)
    lists, of_intervals = add_intervals(description, rig, folder, recordings)
    files = [file for found in recordings for file in found.files.values()]
    unmatched = unmatched_files(folder, {*files, *clips, *lists}, out)
    total = Summary(warnings=unmatched + of_clips + of_intervals)
    size = sum(file.stat().st_size for file in files)
    jobs = jobs or min(os.cpu_count() or 1, size // _BYTES_WORTH_A_PROCESS, 8)
    convert = partial(_convert, description, rig)
    with (
        atomic_path(out) as draft,
        closing(map_in_workers(partial(convert, draft), recordings, jobs)) as parts,
    ):
        for part in parts:
            total.add(part)
            on_progress(total.bags, len(recordings))
        rows = with_splits(description_file, description, total.rows)
        rows = with_neighbours_joined(rows, description.group_size)
        total.rows = [row for row in rows if row.label in rig.classes]
        if description.has_labels:
            write_labels(draft / LABELS, total.rows)
        if description.other_labels:
            write_labels(draft / ALL_LABELS, rows)
        claim_files(draft, out, (recording.bag for recording in recordings))
    return total


def _convert(description: Description, rig: Rig, out: Path, recording: Recording) -> Summary:
    absent = description.sensors.keys() - recording.files.keys()
    warnings = [f"{recording.bag} has no file for {name!r}" for name in sorted(absent)]
    streams, timeline = read_streams(description, rig, recording)
    warnings += stream_warnings(list(streams.values()))
    topics = [
        _with_sensor(
            rig.sensors[name],
            streams[name].messages()
            if name in streams
            else video_messages(file, rig.sensors[name], timeline.start_ns, warnings),
        )
        for name, file in recording.files.items()
    ]
    if len(description.recorded_together) < len(description.sensors):
        messages = _until_one_ends(topics, list(recording.files.values()), rig.window, warnings)
    else:
        messages = heapq.merge(*topics, key=itemgetter(0))
    times = []
    with BagWriter(out / recording.bag) as bag:
        for log_ns, sensor, message in messages:
            bag.write_raw(sensor.bag_topic, sensor.type, log_ns, message)
            times.append(log_ns)
    span_ns, whole = (times[0], times[-1]), recording.row(out)
    rows = [] if recording.label is None else [whole]
    if layout := description.intervals:
        in_rows = layout.time_unit == "rows"
        rows += [
            place_interval(one, timeline, span_ns, whole, in_rows) for one in recording.intervals
        ]
    for file, sensor, source, table, stamps_ns, _ in streams.values():
        if source.label_column:
            seconds = np.maximum(0, np.maximum.accumulate(stamps_ns) - span_ns[0]) / SECOND
            found, remarks = find_stretches(file, source, table, seconds, 1 / sensor.rate, whole)
            for row in found:
                label = class_for(row.label, description, rig, f"{file}, row {row.line}")
                rows.append(replace(row, label=label, line=0))
            warnings += remarks
    channels = {name: (one.table.values.shape[1], one.file) for name, one in streams.items()}
    return Summary(1, len(times), (span_ns[1] - span_ns[0]) / SECOND, rows, warnings, channels)


def _with_sensor(sensor: Sensor, messages: Iterator[tuple[int, bytes]]) -> Iterator[_Logged]:
    return ((log_ns, sensor, message) for log_ns, message in messages)


def _until_one_ends(
    topics: list[Iterator[_Logged]], files: list[Path], window: float, warnings: list[str]
) -> Iterator[_Logged]:
    """Merges matched clips. The ends of the longer would teach that the others go missing."""
    heads = [next(topic) for topic in topics]
    while True:
        first = min(range(len(heads)), key=lambda index: heads[index][0])
        yield heads[first]
        if (following := next(topics[first], None)) is None:
            break
        heads[first] = following
    for file, topic in zip(files, topics, strict=True):
        if any(log_ns > heads[first][0] + window * SECOND for log_ns, _, _ in topic):
            warnings.append(f"{file} is cut by over a window, to the length of {files[first]}")
