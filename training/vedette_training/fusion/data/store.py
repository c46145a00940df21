"""Labelled windows on disk, so that training data may be larger than memory."""

from dataclasses import dataclass
from typing import IO

import numpy as np

from fusion_node.front_ends.layout import Layout
from vedette_core.arrays import Array, Bools, Floats, Ints
from vedette_core.config.rig import Rig


@dataclass
class WindowStore:
    """Row n of every array is one window, in order of bag and time.

    `values` holds a memory map for each sensor, zero where `present[n, sensor]` is false.
    `runs` numbers the unbroken stretches of windows, and `notes` says what was unusable.
    `stretches[split][fingerprint]` lists the labelled (start, end) of a bag that gave windows.
    """

    rig: Rig
    layouts: list[Layout]
    values: list[Floats]
    present: Bools
    coverage: Floats
    labels: Ints
    splits: Array
    groups: Array
    runs: Ints
    notes: list[str]
    stretches: dict[str, dict[str, list[tuple[float, float]]]]

    def rows(self, split: str) -> Ints:
        return np.flatnonzero(self.splits == split)


def map_values(file: IO[bytes], layout: Layout) -> Floats:
    file.flush()
    return np.memmap(file, np.float32, "r").reshape(-1, *layout.shape)
