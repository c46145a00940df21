"""One sensor through one recording with one fault: the live windower, then each model's network."""

from collections.abc import Iterable, Sequence
from copy import copy
from typing import Any

import numpy as np

from fusion_node.front_ends.layout import Layout
from fusion_node.hidden_space.generator import Encoder
from fusion_node.offline.playback import cut_samples
from fusion_node.windowing.windows import Window, Windower
from vedette_core.arrays import Floats
from vedette_core.config.rig import Rig
from vedette_core.faults import ActiveFault, Samples, Unreadable
from vedette_tools.evaluation.outcome import FLAT, MOVING, ZERO

# By stamp: a healthy window's values, and what each model made of them.
Known = dict[int, tuple[Floats, list[Window]]]


class Track:
    """Lists have an entry for each window. `estimates` has one such list for each encoder."""

    def __init__(
        self,
        rig: Rig,
        name: str,
        layout: Layout,
        encoders: Sequence[Encoder],
        start_ns: int,
        active_fault: ActiveFault | None,
    ) -> None:
        self.closed_ns: list[int] = []
        self.changed: list[bool] = []
        self.looks: list[int] = []
        self.estimates: list[list[Window]] = [[] for _ in encoders]
        self._windower = Windower(rig, name, layout)
        self._layout, self._encoders, self._active_fault = layout, encoders, active_fault
        self._now = start_ns

    @property
    def newest_ns(self) -> int:
        return self._windower.newest_ns

    def push(self, piece: Samples | Unreadable, known: Known) -> None:
        """The healthy track goes first and fills `known`, which spares the others its windows."""
        if isinstance(piece, Unreadable):
            self._run((), piece.arrival_ns, known)
            self._windower.push(piece.message, self._now)
            return
        samples = self._active_fault.apply(piece) if self._active_fault else piece
        if len(samples):
            self._run(samples.messages(), int(samples.arrivals[-1]), known)

    def finish(self, end_ns: int, known: Known) -> None:
        self._run((), end_ns, known)

    def _run(self, messages: Iterable[tuple[int, int, Any]], until_ns: int, known: Known) -> None:
        # Deadlines before `_now` have fired, so resuming just before it closes no window unseen.
        resume_ns, self._now = self._now - 1, max(self._now, until_ns)
        fresh: list[list[Window]] = []
        for closed_ns, window in cut_samples(self._windower, messages, resume_ns, self._now):
            values, healthy = window.values, known.get(window.stamp_ns)
            same = healthy is not None and values is not None and np.array_equal(healthy[0], values)
            copies = [copy(window) for _ in self._encoders]
            if healthy and same:
                for ours, theirs in zip(copies, healthy[1], strict=True):
                    ours.values, ours.status = None, theirs.status
                    ours.hidden, ours.signature = theirs.hidden, theirs.signature
            else:
                fresh.append(copies)
            if self._active_fault is None and values is not None:
                known[window.stamp_ns] = values, copies
            self.closed_ns.append(closed_ns)
            self.changed.append(not same)
            self.looks.append(MOVING if values is None else _look(values, self._layout))
            for estimates, estimate in zip(self.estimates, copies, strict=True):
                estimates.append(estimate)
        for index, encoder in enumerate(self._encoders):
            encoder.encode([copies[index] for copies in fresh])


def _look(values: Floats, layout: Layout) -> int:
    if layout.kind == "spectrum":
        moves = values[:, 1:].any()
    else:
        moves = (values != (values[:1] if layout.kind == "image" else values[:, :1])).any()
    return MOVING if moves else FLAT if values.any() else ZERO
