"""Finds the rotation that makes a moved sensor's windows likeliest, beside what its peers see.

A window's cost is -log of the sum over classes of the product over sensors of

    p(c) (1 + m(c)^2 / 2)^-2

where p is the sensor's report and m its misfit to the class. A model with no misfits has the
distance to its healthy clusters in their place. The heavy tail lets some windows be of no class.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
from scipy.spatial.transform import Rotation

from fusion_node.health.drift import Remoteness
from fusion_node.hidden_space.classifiers import sensor_probabilities
from fusion_node.hidden_space.readings import OK, Readings
from fusion_node.model import FusionModel
from vedette_core.arrays import Floats, Ints
from vedette_core.config.readings import Reading, Turn
from vedette_core.config.rig import Sensor
from vedette_training.fusion.data.store import evenly
from vedette_training.recalibration.recording import Mounted, Recording, Turntable
from vedette_training.recalibration.screening import MOST_FAULTY

_WINDOWS, _BLOCKS = 192, 16
_RIGHT_ANGLES = Rotation.create_group("O")
# No rotation is more than 45 degrees from one of these.
_STARTS = [*_RIGHT_ANGLES, *Rotation.create_group("I")]
_REFINED, _STEPS = 4, (20, 8)
_APART = np.radians(45)
_LEAST_REPORT = 0.02
# In nats a window: what a rotation must gain, and what is too little to tell two apart.
_CLEAR_GAIN, _NO_GAIN = 0.5, 0.1
_SAME_CLASSES = 0.8
# Some turn always suits one or two classes better. With so few, the sensor must also be remote.
_FEWEST_CLASSES, _SOME = 3, 0.05


@dataclass
class Finding:
    """What the bags show of the mount of some sensors. `rotation` undoes a turn, if it is known."""

    sensors: list[str]
    rotation: Rotation | None = None
    # An axis about which another angle fits as well.
    free_axis: Floats | None = None
    looks_turned: bool = False


@dataclass
class _Search:
    """`evidence[sensor]` is (windows, classes), at the rotation that it is now taken to have."""

    model: FusionModel
    recording: Recording
    rows: Ints
    tried: dict[tuple[str, bytes], Floats] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._readings = self.recording.readings.only(self.rows)
        self._remoteness = Remoteness(self.model)
        self._tables = {
            name: Turntable(self.model, self.recording, name) for name in self.recording.mounted
        }
        by_sensor = self._evidence(self._readings).transpose(1, 0, 2)
        self.evidence = dict(zip(self.model.rig.sensors, by_sensor, strict=True))

    def _evidence(self, readings: Readings) -> Floats:
        misfit = readings.misfit
        if not misfit.size:
            misfit = 4 * self._remoteness.distances(readings)[..., None]
        evidence = -2 * np.log1p(np.square(misfit) / 2)
        if self.model.rig.classes:
            reports = sensor_probabilities(self.model.arrays, readings.hidden)
            evidence = evidence + np.log(reports + _LEAST_REPORT)
        return np.nan_to_num(evidence) * (readings.status == OK)[..., None]

    def turned(self, name: str, rotation: Rotation) -> Floats:
        if (key := (name, rotation.as_quat().round(4).tobytes())) not in self.tried:
            table = self._tables[name]
            readings = table.read(self._readings, rotation, self.rows)
            self.tried[key] = self._evidence(readings)[:, table.index]
        return self.tried[key]

    def joint(self, group: list[str], rotation: Rotation) -> Floats:
        return np.sum(
            [
                self.turned(name, rotation) if name in group else own
                for name, own in self.evidence.items()
            ],
            0,
        )

    def costs(self, group: list[str], rotation: Rotation) -> Floats:
        return -np.log(np.exp(self.joint(group, rotation), dtype=float).sum(1) + 1e-300)

    def refine(self, group: list[str], start: Rotation) -> Rotation:
        def cost(rotation: Rotation) -> float:
            return self.costs(group, rotation).mean()

        least = cost(start)
        for step in _STEPS:
            moves = Rotation.from_rotvec(step * np.vstack([np.eye(3), -np.eye(3)]), degrees=True)
            for _ in range(3):
                if cost(best := min(moves * start, key=cost)) >= least:
                    break
                start, least = best, cost(best)
        return start

    def is_worse(self, group: list[str], one: Rotation, other: Rotation, by: float) -> bool:
        """Whether `one` costs more than `other`, by this much and by two standard errors."""
        losses = self.costs(group, one) - self.costs(group, other)
        # Windows near in time are alike, so the error is that of whole blocks.
        blocks = [part.mean() for part in np.array_split(losses, min(_BLOCKS, len(losses)))]
        return bool(losses.mean() > max(by, 2 * np.std(blocks) / np.sqrt(len(blocks))))

    def is_remote(self, name: str) -> bool:
        at = self._tables[name].index
        own = self._remoteness.of(self._readings)[self._readings.status[:, at] == OK, at]
        # With no classes, some postures stay healthy after a turn, and little else is remote.
        share = 0.5 if self.model.rig.classes else MOST_FAULTY
        return bool(np.sum(own > 1) > share * len(own))

    def find(self, group: list[str]) -> Finding:
        def cost(rotation: Rotation) -> float:
            return self.costs(group, rotation).mean()

        still = Rotation.identity()
        starts: list[Rotation] = []
        for start in sorted(_STARTS, key=cost):
            if len(starts) < _REFINED and all(_angle(start, one) > _APART for one in starts):
                starts.append(start)
        if starts[0].magnitude() < 1e-6:  # Then only a small turn is left to look for.
            del starts[1:]
        found = [self.refine(group, start) for start in starts]
        best = min(found, key=cost)
        tolerance = min(self.model.rig.sensors[name].mount_tolerance for name in group)
        if not self.model.rig.classes:  # Its clusters can simply learn a smaller turn.
            tolerance = max(tolerance, np.degrees(_APART))
        if best.magnitude() <= np.radians(tolerance) or not self.is_worse(
            group, still, best, _CLEAR_GAIN
        ):
            return Finding(group)
        # Mounts are mostly square, and a closer fit to a few minutes is a fit to their accidents.
        square = [one for one in _RIGHT_ANGLES if not self.is_worse(group, one, best, _CLEAR_GAIN)]
        tied = [one for one in (*found, *square) if not self.is_worse(group, one, best, _NO_GAIN)]
        chosen = min(square, key=cost, default=best)
        as_good = [one for one in square if not self.is_worse(group, one, chosen, _NO_GAIN)]
        chosen = min(as_good, key=lambda one: (round(one.magnitude(), 3), cost(one)), default=best)
        classes = self.joint(group, chosen).argmax(1)
        is_varied = np.sum(np.bincount(classes) > _SOME * len(classes)) >= _FEWEST_CLASSES
        if not chosen.magnitude() or not (is_varied or any(map(self.is_remote, group))):
            return Finding(group)
        rivals = [one for one in tied if _angle(one, chosen) > _APART]
        if not rivals:
            return Finding(group, chosen, looks_turned=True)
        alike = min(np.mean(self.joint(group, one).argmax(1) == classes) for one in rivals)
        axis = (chosen.inv() * min(rivals, key=cost)).as_rotvec()
        known = alike >= _SAME_CLASSES
        return Finding(group, chosen if known else None, axis / np.linalg.norm(axis), True)

    def find_shared(self, group: list[str]) -> list[Finding]:
        """The group turns as one, unless it suits a topic's sensors to stay behind."""
        together = self.find(group)
        topics = dict.fromkeys(self.model.rig.sensors[name].bag_topic for name in group)
        parts = [
            [name for name in group if self.model.rig.sensors[name].bag_topic == topic]
            for topic in topics
        ]
        if len(parts) == 1:
            return [together]
        if together.rotation is not None:
            before, still = dict(self.evidence), Rotation.identity()
            self.take(together)
            if not any(self.is_worse(one, together.rotation, still, _NO_GAIN) for one in parts):
                return [together]
            self.evidence = before
        elif together.looks_turned:
            return [together]
        return [self.take(self.find(one)) for one in parts]

    def take(self, finding: Finding) -> Finding:
        for name in finding.sensors:
            rotation = Rotation.identity() if finding.rotation is None else finding.rotation
            self.evidence[name] = self.turned(name, rotation)
        return finding


def find_turns(model: FusionModel, recording: Recording) -> list[Finding]:
    """A finding for each mount whose sensors read vectors."""
    usable = np.flatnonzero((recording.readings.status == OK).any(1))
    search = _Search(model, recording, evenly(usable, _WINDOWS))
    groups = list(_mounts(model, recording))
    findings = [search.take(one) for group in groups for one in search.find_shared(group)]
    if len(groups) > 1 and any(one.rotation is not None for one in findings):
        # The first were judged beside peers that were still turned.
        findings = [search.take(one) for group in groups for one in search.find_shared(group)]
    return findings


def turned_sensor(sensor: Sensor, vectors: Ints, rotation: Rotation) -> Sensor:
    """The sensor, read with `rotation` after any turn that it already has."""
    reading = sensor.reading or Reading()
    if reading.turn:
        rotation = rotation * Rotation.from_rotvec(reading.turn.degrees, degrees=True)
    turn = Turn(vectors=vectors.tolist(), degrees=rotation.as_rotvec(degrees=True).tolist())
    return sensor.model_copy(update={"reading": reading.model_copy(update={"turn": turn})})


def _angle(one: Rotation, other: Rotation) -> float:
    return float((one * other.inv()).magnitude())


def _has_dead_axis(mounted: Mounted) -> bool:
    """A rotation would mix it with the others, and so hide the fault."""
    still = np.ptp(mounted.samples[:, mounted.vectors], axis=3) == 0
    partly = still.any(2) & ~still.all(2)
    return bool(partly.mean(0).max() > 0.5)


def _mounts(model: FusionModel, recording: Recording) -> Iterator[list[str]]:
    """Sensors may share a mount if they share a frame, or read different things of one device."""

    def may_share(first: str, second: str) -> bool:
        one, other = model.rig.sensors[first], model.rig.sensors[second]
        frames = recording.mounted[first].frame_id, recording.mounted[second].frame_id
        if all(frames):
            return frames[0] == frames[1]
        folders = {sensor.bag_topic.rpartition("/")[0] for sensor in (one, other)}
        is_one_device = len(folders) == 1 and "" not in folders
        differ = (one.type, one.fields) != (other.type, other.fields)
        return one.bag_topic == other.bag_topic or (is_one_device and differ)

    left = [name for name, one in recording.mounted.items() if not _has_dead_axis(one)]
    while left:
        group = [left.pop(0)]
        for name in list(left):
            if all(may_share(*pair) for pair in combinations([*group, name], 2)):
                group.append(name)
                left.remove(name)
        yield group
