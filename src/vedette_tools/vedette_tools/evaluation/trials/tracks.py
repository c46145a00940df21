"""One sensor through one recording with one fault: the live windower, then each model's network."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fusion_node.front_ends.front_end import FrontEnd
from fusion_node.front_ends.layout import Layout
from fusion_node.hidden_space.generator import Encoder
from fusion_node.offline.playback import cut_samples
from fusion_node.records import Estimate
from fusion_node.windowing.windows import Window, Windower
from vedette_core.arrays import Floats
from vedette_core.config.rig import Rig
from vedette_core.faults import ActiveFault, Samples, Unreadable
from vedette_tools.evaluation.outcome import FLAT, MOVING, ZERO

# By stamp: a healthy window's values, and what each model made of them.
Known = dict[int, tuple[Floats, Sequence[Estimate]]]


class Entry(NamedTuple):
    """One window: each model's estimate, whether a fault changed it, and MOVING, FLAT or ZERO."""

    closed_ns: int
    estimates: Sequence[Estimate]
    changed: bool
    variation: int


class Track:
    """Takes a sensor's samples piece by piece, and keeps an `Entry` for each window."""

    def __init__(
        self,
        rig: Rig,
        name: str,
        front_end: FrontEnd,
        encoders: Sequence[Encoder],
        start_ns: int,
        active_fault: ActiveFault | None,
    ) -> None:
        self.entries: list[Entry] = []
        self.windower = Windower(rig, name, front_end)
        self._layout, self._encoders, self._active_fault = front_end.layout, encoders, active_fault
        self._now = start_ns

    def push(self, piece: Samples | Unreadable, known: Known) -> None:
        """The healthy track goes first and fills `known`, which spares the others its windows."""
        if isinstance(piece, Unreadable):
            self.run((), piece.arrival_ns, known)
            self.windower.push(piece.message, self._now)
            return
        samples = self._active_fault.apply(piece) if self._active_fault else piece
        if len(samples):
            self.run(samples.messages(), int(samples.arrivals[-1]), known)

    def run(self, messages: Iterable[tuple[int, int, Any]], until_ns: int, known: Known) -> None:
        """Cut and encode (stamp, arrival, values), and close what is due before `until_ns`."""
        # Deadlines before `_now` have fired, so resuming just before it closes no window unseen.
        resume_ns, self._now = self._now - 1, max(self._now, until_ns)
        closed = [
            (closed_ns, window, _reuse(window, known))
            for closed_ns, window in cut_samples(self.windower, messages, resume_ns, self._now)
        ]
        changed = [window for _, window, reused in closed if not reused]
        encoded = zip(*(encoder.encode(changed) for encoder in self._encoders), strict=True)
        for closed_ns, window, reused in closed:
            estimates, variation = reused or next(encoded), _variation(window.values, self._layout)
            self.entries.append(Entry(closed_ns, estimates, not reused, variation))
            if self._active_fault is None and window.values is not None:
                known[window.stamp_ns] = window.values, estimates


def _reuse(window: Window, known: Known) -> Sequence[Estimate]:
    """The healthy window's estimates, if this one has the same values."""
    healthy = known.get(window.stamp_ns)
    if not healthy or window.values is None or not np.array_equal(healthy[0], window.values):
        return ()
    coverage, offset = window.coverage, window.clock_offset_ns
    return [replace(one, coverage=coverage, clock_offset_ns=offset) for one in healthy[1]]


def _variation(values: Floats | None, layout: Layout) -> int:
    if values is None:
        return MOVING
    values = values.ravel()[: values.size - layout.features].reshape(layout.shape)
    if layout.kind == "spectrum":
        moves = values[:, 1:].any()
    elif layout.is_picture:
        moves = (values[: layout.frames] != values[0]).any()
    else:
        moves = (values != values[:, :1]).any()
    return MOVING if moves else FLAT if values.any() else ZERO
