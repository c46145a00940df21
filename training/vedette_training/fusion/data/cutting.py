"""Reads labelled bags into a window store, with the code that the nodes cut windows with."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from fusion_node.front_ends.choice import choose_layout
from fusion_node.front_ends.front_end import FrontEnd
from fusion_node.front_ends.layout import Layout
from fusion_node.offline.rig_windows import RigWindows
from fusion_node.windowing.windows import Window
from vedette_core.bags import Bag
from vedette_core.bags.fingerprint import fingerprint
from vedette_core.config.rig import Rig, Sensor
from vedette_core.datasets.labels import LabelIndex, LabelRow
from vedette_core.errors import MessageError, VedetteError
from vedette_core.messages.samples import sample_reader, vector_channels
from vedette_core.units import SECOND, to_ns
from vedette_training.fusion.data.readings import learn_readings
from vedette_training.fusion.data.store import UNLABELLED, Mount, WindowStore, map_values
from vedette_training.fusion.encoders.choice import front_ends_for

_EXAMPLES = 25


def find_layout(rig: Rig, name: str, bags: Sequence[Path]) -> Layout:
    """The layout that fits most of a sensor's first messages."""
    sensor = rig.sensors[name]
    read = sample_reader(sensor)
    problem = f"no bag has messages on {sensor.bag_topic}; `vedette inspect` lists a bag's topics"
    for path in bags:
        layouts: Counter[Layout] = Counter()
        with Bag(path) as bag:
            if sensor.bag_topic not in bag.topics:
                continue
            for _, _, message in bag.messages([sensor.bag_topic]):
                # Only usable messages count: a faster publisher may share the topic.
                if layouts.total() == _EXAMPLES:
                    break
                try:
                    example = np.asarray(read(message))
                    if example.size:
                        layouts[choose_layout(sensor, rig.window_ns(name), example)] += 1
                except MessageError as error:
                    problem = f"{path}: {error}"
        if layouts:
            return layouts.most_common(1)[0][0]
    raise VedetteError(f"sensors.{name}: {problem}")


def find_mount(sensor: Sensor, bags: Sequence[Path]) -> Mount:
    """The vectors in a sensor's first message that has its fields."""
    for path in bags:
        with Bag(path) as bag:
            for _, _, message in bag.messages([sensor.bag_topic]):
                with suppress(MessageError):
                    return Mount(vector_channels(sensor, message), sensor.mount_tolerance)
    return Mount([], sensor.mount_tolerance)


def _classes_of(rig: Rig, index: LabelIndex, end: int) -> tuple[int, list[bool]]:
    """A window's class, if it begins and ends in it and meets no other; and those that it meets."""
    begin = end - to_ns(rig.window)
    met = index.overlapping(begin, end)
    overlaps = [name in met for name in rig.classes]
    inside = index.overlapping(begin, begin + 1) and index.overlapping(end - 1, end)
    return overlaps.index(True) if inside and len(met) == 1 else UNLABELLED, overlaps


def cut_windows(
    rig: Rig,
    rows: Sequence[LabelRow],
    scratch: Path,
    progress: Callable[[int, int], None],
    front_ends: Mapping[str, FrontEnd] | None = None,
) -> WindowStore:
    """Windows that have a working sensor. Test bags are not read.

    Those outside the labels are kept too, unless their bag has rows in several splits. The
    `front_ends` are chosen for the bags, unless they are given.
    """
    by_bag = defaultdict(list)
    splits = defaultdict(set)
    for row in rows:
        splits[row.bag].add(row.split)
        if row.split != "test":
            by_bag[row.bag].append(row)
    if not by_bag:
        raise VedetteError("every label's split is test; mark some as train")
    rig, remarks = learn_readings(rig, list(by_bag))
    warnings: list[str] = []
    if front_ends is None:
        found = {name: find_layout(rig, name, list(by_bag)) for name in rig.sensors}
        front_ends, warnings = front_ends_for(rig, found)
    layouts = {name: front_ends[name].layout for name in rig.sensors}
    encoders = [one.encoder for one in front_ends.values() if one.encoder]
    blanks = [np.zeros(layout.window_shape, np.float32) for layout in layouts.values()]
    kept: list[LabelRow] = []
    labels, overlaps = [], []
    present, coverage, runs, notes = [], [], [], []
    stretches: dict[str, dict[str, list[tuple[float, float]]]] = {}
    run = 0
    with ExitStack() as stack:
        # The files have no names, so a kill leaves nothing behind.
        files = [stack.enter_context(TemporaryFile(dir=scratch)) for _ in layouts]
        for done, (path, bag_rows) in enumerate(by_bag.items()):
            progress(done, len(by_bag))
            unusable: dict[tuple[str, str], list[str]] = defaultdict(list)
            last_end, labelled = 0, Counter[LabelRow]()
            with Bag(path) as bag:
                bag.check_rig(rig)
                index = LabelIndex(bag_rows, bag.start_ns, bag.end_ns)
                windows = RigWindows(rig, front_ends)
                for frame in windows.frames(bag.messages(windows.topics.keys() & bag.topics)):
                    end = frame.log_time_ns
                    label = index.find(end - to_ns(rig.window), end)
                    if label:
                        labelled[label] += 1
                    elif len(splits[path]) > 1:
                        continue
                    usable = [estimate.status == "ok" for estimate in frame.estimates]
                    for estimate in frame.estimates:
                        if label and estimate.status != "ok":
                            unusable[estimate.sensor, estimate.status].append(estimate.reason)
                    if not any(usable):
                        continue
                    for file, window, blank in zip(files, frame.estimates, blanks, strict=True):
                        values = window.values if isinstance(window, Window) else None
                        file.write((blank if values is None else values).tobytes())
                    run += frame.stamp_ns - last_end != rig.hop_ns
                    last_end = frame.stamp_ns
                    kept.append(label or bag_rows[0])
                    own, touched = _classes_of(rig, index, end)
                    labels.append(own)
                    overlaps.append(touched)
                    runs.append(run)
                    present.append(usable)
                    coverage.append([estimate.coverage for estimate in frame.estimates])
                notes += bag.warnings
                length = (bag.end_ns - bag.start_ns) / SECOND
                content = fingerprint(bag, rig)
            for row in labelled:
                spans = stretches.setdefault(row.split, {}).setdefault(content, [])
                spans.append((row.span[0], min(row.span[1], length)))
            notes += [
                f"labels row {row.line}: no {rig.window:g} s window fits from {row.span[0]:g} "
                f"to {min(row.span[1], length):g} s of {path}, which lasts {length:g} s"
                for row in bag_rows
                if row not in labelled
            ]
            notes += [
                f"{path}: {name} is {status} in {len(why)} of {labelled.total()} windows: {why[-1]}"
                for (name, status), why in unusable.items()
            ]
        if max(labels, default=UNLABELLED) == UNLABELLED:
            raise VedetteError(f"no usable window to train on: {notes[0]}")
        maps = [map_values(*pair) for pair in zip(files, layouts.values(), strict=True)]
    return WindowStore(
        rig=rig,
        layouts=list(layouts.values()),
        mounts=[find_mount(sensor, list(by_bag)) for sensor in rig.sensors.values()],
        values=maps,
        present=np.array(present),
        coverage=np.array(coverage, np.float32),
        labels=np.array(labels),
        overlaps=np.array(overlaps),
        splits=np.array([row.split for row in kept]),
        groups=np.array([row.group for row in kept]),
        runs=np.array(runs),
        notes=notes,
        stretches=stretches,
        encoders={one.info.id: one.graph for one in encoders},
        warnings=remarks + warnings,
    )
