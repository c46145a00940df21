"""Unlabelled bags as the statistics of their windows, by the code that the nodes run."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fusion_node.hidden_space.generator import Encoder
from fusion_node.hidden_space.readings import OK, Readings
from fusion_node.model import FusionModel
from fusion_node.offline.rig_windows import RigWindows
from vedette_core.arrays import Bools, Floats, Ints
from vedette_core.bags import Bag
from vedette_core.bags.fingerprint import fingerprint
from vedette_core.errors import VedetteError
from vedette_core.units import SECOND


@dataclass
class Recordings:
    """`readings` of all the bags, end to end. Each window has a bag's index, and ends `seconds` in.

    `fingerprints` identify the bags' contents, and `notes` say what was unusable.
    """

    paths: Sequence[Path]
    readings: Readings
    bags: Ints
    seconds: Floats
    fingerprints: list[str]
    notes: list[str]

    def describe(self, chosen: Bools) -> list[str]:
        """Each run of chosen windows, as its times and its bag."""
        rows = np.flatnonzero(chosen)
        cuts = np.flatnonzero((np.diff(rows) > 1) | (np.diff(self.bags[rows]) > 0)) + 1
        return [
            f"{self.seconds[run[0]]:.0f} to {self.seconds[run[-1]]:.0f} s "
            f"of {self.paths[self.bags[run[0]]]}"
            for run in np.split(rows, cuts)
            if len(run)
        ]


def read_recordings(
    model: FusionModel, paths: Sequence[Path], progress: Callable[[int, int], object]
) -> Recordings:
    """What the model's generators make of the bags. `progress` is told how many are done."""
    rig = model.rig
    encoders = [Encoder(model, name) for name in rig.sensors]
    front_ends = {name: model.front_end(name) for name in rig.sensors}
    parts, bags, seconds, fingerprints, notes = [], [], [], [], []
    for index, path in enumerate(paths):
        progress(index, len(paths))
        frames, unusable = [], defaultdict(list)
        with Bag(path) as bag:
            bag.check_rig(rig)
            windows = RigWindows(rig, front_ends)
            for frame in windows.frames(bag.messages(windows.topics.keys() & bag.topics)):
                pairs = zip(encoders, frame.estimates, strict=True)
                frame.estimates[:] = [encoder.encode([window])[0] for encoder, window in pairs]
                frames.append(frame)
                bags.append(index)
                seconds.append((frame.log_time_ns - bag.start_ns) / SECOND)
                for one in frame.estimates:
                    if one.status != "ok" and seconds[-1] > rig.window_of(one.sensor):
                        unusable[one.sensor, one.status].append(one.reason)
            notes += bag.warnings
            fingerprints.append(fingerprint(bag, rig))
        notes += [
            f"{path}: {name} is {status} in {len(why)} of {len(frames)} windows: {why[-1]}"
            for (name, status), why in unusable.items()
        ]
        if frames:
            parts.append(Readings.from_frames(frames, model))
            parts[-1].fresh[0] = True
        else:
            notes.append(f"{path} is too short for a window")
    if not any((part.status == OK).any() for part in parts):
        raise VedetteError(f"no usable window to train on: {(notes or ['record for longer'])[0]}")
    readings = Readings.joined(parts)
    return Recordings(paths, readings, np.array(bags), np.array(seconds), fingerprints, notes)
