"""Where a plausible but wrong signal comes from: the same sensor in another recording."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from vedette_core.arrays import Array
from vedette_core.config.rig import Rig
from vedette_core.datasets.labels import LabelRow
from vedette_core.errors import VedetteError
from vedette_core.faults import read_donor

_TRIES = 3


def find_donors(
    path: Path,
    by_bag: Mapping[Path, Sequence[LabelRow]],
    rig: Rig,
    shapes: Mapping[str, tuple[int, ...]],
    rng: np.random.Generator,
) -> dict[str, Array]:
    """Each sensor draws its own recording, from those with none of this one's labels if any."""
    own = {row.label for row in by_bag[path]}
    others = [bag for bag in by_bag if bag != path]
    others = [bag for bag in others if own.isdisjoint(row.label for row in by_bag[bag])] or others
    donors = {}
    for name, sensor in rig.sensors.items():
        for index in rng.permutation(len(others))[:_TRIES]:
            # A bag that cannot be read says so when its own turn comes.
            with suppress(VedetteError):
                values = read_donor(others[index], name, sensor)
                if values.shape[1:3] == shapes[name] and np.isfinite(values).all():
                    donors[name] = values
                    break
    return donors
