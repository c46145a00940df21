"""Labelled windows on disk, so that training data may be larger than memory."""

from dataclasses import dataclass, field, replace
from typing import IO, NamedTuple

import numpy as np

from fusion_node.front_ends.layout import Layout
from vedette_core.arrays import Array, Bools, Floats, Ints
from vedette_core.config.rig import Rig

UNLABELLED = -1


class Mount(NamedTuple):
    """The channels (x, y, z) of a sensor's vectors, and the degrees by which they may turn."""

    vectors: list[list[int]]
    tolerance: float


@dataclass
class WindowStore:
    """Row n of every array is one window, in order of bag and time.

    `values` holds a memory map for each sensor, zero where `present[n, sensor]` is false.
    A window that lies inside no label is UNLABELLED; `overlaps[n]` marks the classes it touches.
    `runs` numbers the unbroken stretches of windows, and `notes` says what was unusable.
    `stretches[split][fingerprint]` lists the labelled (start, end) of a bag that gave windows.
    `encoders` holds the graphs that the layouts name, and `warnings` why one is missing.
    """

    rig: Rig
    layouts: list[Layout]
    mounts: list[Mount]
    values: list[Floats]
    present: Bools
    coverage: Floats
    labels: Ints
    overlaps: Bools
    splits: Array
    groups: Array
    runs: Ints
    notes: list[str]
    stretches: dict[str, dict[str, list[tuple[float, float]]]]
    encoders: dict[str, bytes] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def narrowed(self, layouts: list[Layout]) -> "WindowStore":
        """The same windows in layouts that have fewer features. Nothing is copied."""
        values = [layout.narrow(one) for layout, one in zip(layouts, self.values, strict=True)]
        return replace(self, layouts=layouts, values=values)

    def signals(self) -> "WindowStore":
        """The same windows without their features."""
        bare = {"features": 0, "encodings": 0, "encoder": None}
        return self.narrowed([layout.model_copy(update=bare) for layout in self.layouts])

    def rows(self, split: str) -> Ints:
        """The split's labelled windows."""
        return np.flatnonzero((self.splits == split) & (self.labels != UNLABELLED))

    def all_rows(self, split: str) -> Ints:
        """The split's windows, with or without a label."""
        return np.flatnonzero(self.splits == split)


def evenly(rows: Ints, most: int) -> Ints:
    """At most `most` of the rows, evenly spaced."""
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(np.intp)]


def map_values(file: IO[bytes], layout: Layout) -> Floats:
    """A file of float32 windows as a read-only memory map, (windows, *layout.window_shape)."""
    file.flush()
    return np.memmap(file, np.float32, "r").reshape(-1, *layout.window_shape)
