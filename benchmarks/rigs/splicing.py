"""Bags whose scene changes every few windows, cut together from labelled stretches."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from data_sets import DataSet

from vedette_core.bags import Bag, BagWriter, new_header
from vedette_core.datasets.labels import LabelRow
from vedette_core.messages.samples import stamp_ns
from vedette_core.units import SECOND, to_ns

BAGS, SCENES, WINDOWS_IN_A_SCENE = 8, 25, 4
START_NS = 1_700_000_000 * SECOND


def splice(data: DataSet, folder: Path) -> dict[Path, list[LabelRow]]:
    """Each scene is of another class than the last, from a random place in the scored bags."""
    random = np.random.default_rng(0)
    length = to_ns(data.rig.window) + WINDOWS_IN_A_SCENE * data.rig.hop_ns
    stretches = defaultdict(list)
    for path, rows in data.scored.items():
        with Bag(path) as bag:
            for row in rows:
                begin = bag.start_ns + to_ns(row.span[0])
                end = bag.end_ns if row.end is None else bag.start_ns + to_ns(row.end)
                if end - length > begin:
                    stretches[row.label].append((path, begin, end - length))
    spliced = {}
    for number in range(BAGS):
        path, rows, label = folder / f"spliced{number}", [], None
        with BagWriter(path) as writer:
            for scene in range(SCENES):
                label = str(random.choice([other for other in stretches if other != label]))
                source, first, last = stretches[label][random.integers(len(stretches[label]))]
                begin = int(random.integers(first, last))
                _copy(source, begin, length, writer, START_NS + scene * length)
                times = scene * length / SECOND, (scene + 1) * length / SECOND
                rows.append(LabelRow(path, *times, label, path.name, "test"))
        spliced[path] = rows
    return spliced


def _copy(source: Path, begin: int, length: int, writer: BagWriter, to_ns: int) -> None:
    with Bag(source) as bag:
        for topic, log_ns, cdr in bag.raw():
            if log_ns >= begin + length:
                break
            if log_ns >= begin:
                message = bag.message_type(topic).decode(cdr)
                message.header = new_header(stamp_ns(message) - begin + to_ns)
                writer.write(topic, bag.topics[topic].type, log_ns - begin + to_ns, message)
