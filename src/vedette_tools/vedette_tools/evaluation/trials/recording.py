"""One bag, read once, and cut and encoded once for each sensor and fault."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path

import numpy as np

from fusion_node.hidden_space.generator import Encoder
from fusion_node.hidden_space.readings import Readings
from fusion_node.model import FusionModel
from fusion_node.records import Estimate
from fusion_node.windowing.collector import Frame
from fusion_node.windowing.timing import Timing
from vedette_core.arrays import Array, Bools, Ints
from vedette_core.bags import Bag
from vedette_core.config.rig import Rig
from vedette_core.datasets.labels import LabelIndex, LabelRow
from vedette_core.faults import ActiveFault, Fault, read_samples
from vedette_core.units import SECOND, to_ns
from vedette_tools.evaluation.outcome import Span
from vedette_tools.evaluation.trials.alignment import ABSENT, Grid
from vedette_tools.evaluation.trials.conditions import Condition, Trial
from vedette_tools.evaluation.trials.tracks import Entry, Known, Track

# Faults leave healthy time before and after them, to time their detection and the recovery.
FAULT_FROM, FAULT_UNTIL = 0.2, 0.8


class Networks:
    """Each model's generator for each sensor, loaded once."""

    def __init__(self, rig: Rig, models: Sequence[FusionModel]) -> None:
        self.rig, self.models = rig, models
        # A model that dropped a sensor's encoder reads the first part of the others' windows.
        self.front_ends = {
            name: max((one.front_end(name) for one in models), key=lambda one: one.layout.features)
            for name in rig.sensors
        }
        self.encoders = {name: [Encoder(model, name) for model in models] for name in rig.sensors}


class Recording:
    """`labels` has a row or None for each decision, and `seconds` their ends from the bag's start.

    `overlaps` (decisions, classes) says which classes each window touches, and `frames` holds the
    first model's healthy estimates. A sensor with no entry in `donors` cannot be made plausibly
    wrong.
    """

    def __init__(
        self,
        path: Path,
        rows: Sequence[LabelRow],
        networks: Networks,
        trials: Sequence[Trial],
        donors: Mapping[str, Array],
        seed: int,
    ) -> None:
        self.rig = rig = networks.rig
        with Bag(path) as bag:
            self.notes = [*bag.warnings, *bag.check_rig(rig)]
            start, end = _fault_times(rig, rows, bag)
            tracks = _make_tracks(networks, trials, donors, bag.start_ns, (start, end), seed)
            end_ns = bag.end_ns + Timing(rig.hop_ns).skew
            for name, piece in read_samples(bag, rig.sensors):
                known: Known = {}
                for track in tracks[name].values():
                    track.push(piece, known)
        for own in tracks.values():
            known = {}
            for track in own.values():
                track.run((), end_ns, known)
        self._tracks = list(tracks.values())
        self._grid = Grid(rig, [own[None] for own in self._tracks], bag.start_ns, end_ns)
        times_ns = self._grid.log_times_ns
        index = LabelIndex(rows, bag.start_ns, bag.end_ns)
        windows = [(time - to_ns(rig.window), time) for time in times_ns.tolist()]
        self.labels = [index.find(*window) for window in windows]
        touched = (index.overlapping(*window) for window in windows)
        self.overlaps = np.array([[name in own for name in rig.classes] for own in touched])
        self.frames = self._grid.frames
        self.seconds = (times_ns - bag.start_ns) / SECOND
        self.span = self._span(times_ns - bag.start_ns, start, end)
        # A column for each sensor, in which its tracks lie end to end above an empty row.
        empty = Entry(0, [Estimate("", "", 0, "stale")] * len(networks.models), False, 0)
        columns = [
            [*(entry for track in own.values() for entry in track.entries), empty]
            for own in self._tracks
        ]
        table = list(zip_longest(*columns, fillvalue=empty))
        self._changed = np.array([[one.changed for one in row] for row in table])
        self._variation = np.array([[one.variation for one in row] for row in table], np.int8)
        self._tables = []
        for at, model in enumerate(networks.models):
            frames = [Frame(0, [one.estimates[at] for one in row], False) for row in table]
            self._tables.append(Readings.from_frames(frames, model))

    def can_try(self, trial: Trial) -> bool:
        """False if one of the trial's sensors lacks the donor that its fault needs."""
        return all(trial.condition in self._tracks[sensor] for sensor in trial.broken)

    def gather(self, trials: Sequence[Trial]) -> tuple[list[Readings], Bools, Ints]:
        """Each model's readings, trial after trial, and each window's `changed` and variation."""
        aligned = [self._places(trial) for trial in trials]
        places, absent_states = (np.concatenate(part) for part in zip(*aligned, strict=True))
        at = places, np.arange(len(self._tracks))
        fresh = np.tile(self._grid.fresh, len(trials))
        fresh[:: len(self.labels)] = True
        readings = [
            Readings(
                fresh,
                np.where(places == ABSENT, absent_states, table.status[at]),
                table.coverage[at],
                table.hidden[at],
                table.signature[at],
                table.misfit[at],
            )
            for table in self._tables
        ]
        return readings, self._changed[at] | (places == ABSENT), self._variation[at]

    def _places(self, trial: Trial) -> tuple[Ints, Ints]:
        """As `Grid.align`, with places as rows of the tables."""
        tracks, offsets = [], []
        for sensor, own in enumerate(self._tracks):
            track = own.get(trial.condition if sensor in trial.broken else None, own[None])
            every = list(own.values())
            tracks.append(track)
            offsets.append(sum(len(one.entries) for one in every[: every.index(track)]))
        places, absent_states = self._grid.align(tracks)
        return np.where(places == ABSENT, ABSENT, places + offsets), absent_states

    def _span(self, ends_ns: Ints, start: float, end: float) -> Span:
        begins_ns = ends_ns - max(map(self.rig.window_ns, self.rig.sensors))
        return Span(
            start=start,
            end=end,
            first=int(np.count_nonzero(ends_ns < to_ns(start) + self.rig.hop_ns // 2)),
            inside=(begins_ns >= to_ns(start)) & (ends_ns <= to_ns(end)),
            clear=int(np.count_nonzero(begins_ns < to_ns(end))),
        )


def _fault_times(rig: Rig, rows: Sequence[LabelRow], bag: Bag) -> tuple[float, float]:
    """Seconds from the bag's start. They lie on the hop's grid, so that waits are whole windows."""
    duration = (bag.end_ns - bag.start_ns) / SECOND
    first = min(duration, *(row.span[0] for row in rows))
    last = min(duration, max(row.span[1] for row in rows))
    on_grid = Timing(rig.hop_ns).window_end
    start, end = (
        (on_grid(bag.start_ns + to_ns(first + share * (last - first))) - bag.start_ns) / SECOND
        for share in (FAULT_FROM, FAULT_UNTIL)
    )
    return start, end


def _make_tracks(
    networks: Networks,
    trials: Sequence[Trial],
    donors: Mapping[str, Array],
    start_ns: int,
    times: tuple[float, float],
    seed: int,
) -> dict[str, dict[Condition | None, Track]]:
    rig = networks.rig
    tracks: dict[str, dict[Condition | None, Track]] = {}
    for index, name in enumerate(rig.sensors):
        front_end, encoders = networks.front_ends[name], networks.encoders[name]
        tracks[name] = {None: Track(rig, name, front_end, encoders, start_ns, None)}
        for one in dict.fromkeys(trial.condition for trial in trials if index in trial.broken):
            if one and (one.kind != "wrong" or name in donors):
                fault = Fault((name,), one.kind, one.amount, *times)
                donor = donors[name] if one.kind == "wrong" else None
                active = ActiveFault(fault, rig, name, start_ns, seed, donor)
                tracks[name][one] = Track(rig, name, front_end, encoders, start_ns, active)
    return tracks
