"""Which of each sensor's windows reach each decision, as the live collector would find."""

from collections.abc import Sequence

import numpy as np

from fusion_node.hidden_space.readings import STATES
from fusion_node.offline.playback import play, run_until
from fusion_node.windowing.collector import Collector, Frame
from vedette_core.arrays import Bools, Ints
from vedette_core.config.rig import Rig
from vedette_tools.evaluation.trials.tracks import Track

ABSENT = -1
# (decisions, sensors): each window's place in its track or ABSENT, and the state to show if absent.
Alignment = tuple[Ints, Ints]


class Grid:
    """The healthy recording's decisions. Those of a faulty replay are matched to them."""

    def __init__(self, rig: Rig, healthy: Sequence[Track], start_ns: int, end_ns: int) -> None:
        self._rig, self._start_ns, self._end_ns = rig, start_ns, end_ns
        self._timings = [_timing(track) for track in healthy]
        self._in_step: dict[Track, bool] = {}
        last = max(track.windower.newest_ns for track in healthy)
        frames = self._collect(healthy)
        while frames and frames[-1][1].stamp_ns > last:
            frames.pop()  # The silence after a recording is not its sensors'.
        self.frames = [frame for _, frame in frames]
        self.log_times_ns = np.array([frame.log_time_ns for _, frame in frames], np.int64)
        self.fresh: Bools = np.array([frame.fresh for _, frame in frames], np.bool_)
        # After a jump back in time, a stamp comes round again.
        self._rows: dict[int, list[tuple[int, int]]] = {}
        for row, (closed_ns, frame) in enumerate(frames):
            self._rows.setdefault(frame.stamp_ns, []).append((closed_ns, row))
        self._healthy = self._match(healthy, frames)

    def align(self, tracks: Sequence[Track]) -> Alignment:
        """Faults that change only values leave the timing as it was, which saves the collecting."""
        for track, timing in zip(tracks, self._timings, strict=True):
            if track not in self._in_step:
                self._in_step[track] = _timing(track) == timing
        if all(self._in_step[track] for track in tracks):
            return self._healthy
        return self._match(tracks, self._collect(tracks))

    def _collect(self, tracks: Sequence[Track]) -> list[tuple[int, Frame]]:
        arrivals = [(one.estimates[0], one.closed_ns) for track in tracks for one in track.entries]
        arrivals.sort(key=lambda pair: (pair[1], pair[0].stamp_ns))
        collector = Collector(self._rig)
        collector.advance(self._start_ns)
        return [*play(collector, collector.push, arrivals), *run_until(collector, self._end_ns)]

    def _match(self, tracks: Sequence[Track], frames: list[tuple[int, Frame]]) -> Alignment:
        place_of = {id(one.estimates[0]): at for t in tracks for at, one in enumerate(t.entries)}
        places = np.full((len(self.fresh), len(tracks)), ABSENT)
        absent_states = np.full(places.shape, STATES.index("stale"), np.int8)
        for closed_ns, frame in frames:
            if candidates := self._rows.get(frame.stamp_ns):
                row = min((abs(time - closed_ns), row) for time, row in candidates)[1]
                places[row] = [place_of.get(id(one), ABSENT) for one in frame.estimates]
                absent_states[row] = [STATES.index(one.status) for one in frame.estimates]
        return places, absent_states


def _timing(track: Track) -> list[tuple[int, int, bool]]:
    """All that the collector's choices depend on."""
    return [(at, own[0].stamp_ns, own[0].coverage > 0) for at, own, *_ in track.entries]
