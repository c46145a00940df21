"""Labelled windows on disk, so that training data may be larger than memory."""

from dataclasses import dataclass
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

    def rows(self, split: str) -> Ints:
        """The split's labelled windows."""
        return np.flatnonzero((self.splits == split) & (self.labels != UNLABELLED))

    def all_rows(self, split: str) -> Ints:
        """The split's windows, with or without a label."""
        return np.flatnonzero(self.splits == split)


def map_values(file: IO[bytes], layout: Layout) -> Floats:
    """A file of float32 windows as a read-only memory map, (windows, *layout.window_shape)."""
    file.flush()
    return np.memmap(file, np.float32, "r").reshape(-1, *layout.window_shape)
