"""What a model makes of unlabelled bags, kept so that a sensor can be tried at other angles."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from fusion_node.front_ends.series import Series
from fusion_node.hidden_space.generator import Encoder
from fusion_node.hidden_space.readings import OK, Readings
from fusion_node.model import FusionModel
from fusion_node.offline.rig_windows import RigWindows
from fusion_node.windowing.collector import Frame
from fusion_node.windowing.windows import Window
from vedette_core.arrays import Floats, Ints
from vedette_core.bags import Bag
from vedette_core.config.readings import Reading
from vedette_core.config.rig import Sensor
from vedette_core.errors import MessageError, VedetteError
from vedette_core.messages.samples import check_publisher, vector_channels
from vedette_core.units import SECOND

MOST_WINDOWS = 50_000
_BATCH = 64
_MESSAGES_TRIED = 200


@dataclass
class Mounted:
    """A sensor that reads vectors: their channels (vectors, 3), and its frame in the bags.

    `samples` is (windows, channels, samples), and zero where the sensor gave none.
    """

    vectors: Ints
    frame_id: str
    samples: Floats


@dataclass
class Recording:
    """Row n of each array is one window. `bags` numbers its bag, and `ends` are seconds into it.

    `troubles` holds the last reason for which a sensor gave no estimate.
    """

    readings: Readings
    bags: Ints
    ends: Floats
    mounted: dict[str, Mounted]
    troubles: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def read_bags(model: FusionModel, paths: Sequence[Path]) -> Recording:
    """Every window of the bags, cut and encoded as the nodes would for the model's own rig."""
    rig, warnings, seconds = model.rig, [], 0.0
    mounts: dict[str, tuple[Ints, str]] = {}
    for path in paths:
        with Bag(path) as bag:
            warnings += bag.check_rig(rig)
            seconds += (bag.end_ns - bag.start_ns) / SECOND
            for name, sensor in rig.sensors.items():
                if name not in mounts and (mount := _find_vectors(sensor, bag)):
                    mounts[name] = mount
    if seconds > MOST_WINDOWS * rig.hop:
        raise VedetteError(
            f"the bags last {seconds / 60:.0f} min, over the limit of {MOST_WINDOWS:,} windows "
            f"({MOST_WINDOWS * rig.hop / 60:.0f} min); give fewer, since some minutes are enough"
        )
    parts, numbers, ends, troubles = [], [], [], {}
    samples = defaultdict(list)
    own = {name: model.front_end(name) for name in rig.sensors}
    # A spectrum cannot be turned, so vectors are cut as samples and given their front end here.
    front_ends = own | {name: Series(own[name].layout) for name in mounts}
    encoders = [Encoder(model, name) for name in rig.sensors]
    for number, path in enumerate(paths):
        with Bag(path) as bag:
            for frames in _batches(RigWindows(rig, front_ends), bag):
                for index, (name, layout) in enumerate(model.layouts.items()):
                    windows = [frame.estimates[index] for frame in frames]
                    for one in windows if name in mounts else ():
                        if isinstance(one, Window) and one.values is not None:
                            samples[name].append(one.values)
                            one.values = own[name].window(one.values.T)
                        else:
                            samples[name].append(np.zeros((*layout.source, layout.samples), "f4"))
                    for frame, one in zip(frames, encoders[index].encode(windows), strict=True):
                        frame.estimates[index] = one
                        if one.status != "ok":
                            troubles[name] = one.reason
                parts.append(Readings.from_frames(frames, model))
                numbers += [number] * len(frames)
                ends += [(frame.log_time_ns - bag.start_ns) / SECOND for frame in frames]
            warnings += bag.warnings
    if not parts:
        raise VedetteError("the bags hold no whole window; record a few minutes")
    mounted = {name: Mounted(*mount, np.array(samples[name])) for name, mount in mounts.items()}
    return Recording(
        Readings.joined(parts), np.array(numbers), np.array(ends), mounted, troubles, warnings
    )


def _batches(windows: RigWindows, bag: Bag) -> Iterator[list[Frame]]:
    frames = windows.frames(bag.messages(windows.topics.keys() & bag.topics))
    while batch := list(islice(frames, _BATCH)):
        yield batch


def _find_vectors(sensor: Sensor, bag: Bag) -> tuple[Ints, str] | None:
    """An orientation's tilt turns with the mount too. Three angles are no vector."""
    if sensor.kind != "numbers" or sensor.bag_topic not in bag.topics:
        return None
    reading = sensor.reading or Reading()
    angles = {one.channel for one in reading.angles}
    tilts = [list(one.channels[:3]) for one in reading.rotations if one.as_tilt]
    for _, _, message in islice(bag.messages([sensor.bag_topic]), _MESSAGES_TRIED):
        with suppress(MessageError):
            check_publisher(sensor, message)
            vectors = [one for one in vector_channels(sensor, message) if angles.isdisjoint(one)]
            frame_id = getattr(getattr(message, "header", None), "frame_id", "")
            return (np.array(vectors + tilts), frame_id) if vectors or tilts else None
    return None


class Turntable:
    """One sensor of a recording, with its generator."""

    def __init__(self, model: FusionModel, recording: Recording, name: str) -> None:
        self.name, self.index = name, list(model.rig.sensors).index(name)
        self._mounted, self._front_end = recording.mounted[name], model.front_end(name)
        self._engine = Encoder(model, name).engine

    def samples(self, rotation: Rotation, rows: Ints) -> Floats:
        """These windows' samples (rows, channels, samples), with every vector turned."""
        samples, vectors = self._mounted.samples[rows], self._mounted.vectors
        samples[:, vectors] = rotation.as_matrix().astype(np.float32) @ samples[:, vectors]
        return samples

    def read(self, readings: Readings, rotation: Rotation, rows: Ints) -> Readings:
        """`readings`, which are those of `rows`, as they are once this sensor is turned."""
        hidden, signature, misfit = (
            one.copy() for one in (readings.hidden, readings.signature, readings.misfit)
        )
        present = np.flatnonzero(readings.status[:, self.index] == OK)
        for start in range(0, len(present), _BATCH):
            at = present[start : start + _BATCH]
            windows = self.samples(rotation, rows[at])
            if self._front_end.layout.kind != "series":
                windows = np.array([self._front_end.window(one.T) for one in windows])
            hidden[at, self.index], whole = self._engine.run(self._front_end.layout.narrow(windows))
            misfit[at, self.index], rest = np.split(whole, [misfit.shape[2]], 1)
            signature[at, self.index, : rest.shape[1]] = rest
        return replace(readings, hidden=hidden, signature=signature, misfit=misfit)
