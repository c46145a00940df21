"""Finds the few stretches of mostly healthy recordings in which a sensor was at fault."""

import numpy as np
from scipy import ndimage

from vedette_core.arrays import Bools, Floats

# The bulk of a statistic lies between these quantiles, so a fault may fill a tenth of the time.
_BULK = (0.1, 0.9)
_FENCE = 3  # Widths of the bulk.
# What happens more often than this is a habit of the robot's.
_MOST_STRETCHES = 4


def far_from_bulk(values: Floats, least: Floats, usable: Bools) -> Bools:
    """(windows, 2 x statistics): far below and far above the bulk, and by more than `least`."""
    low, high = np.quantile(values[usable], _BULK, axis=0)
    fence = np.maximum(_FENCE * (high - low), least)
    return np.hstack([values < low - fence, values > high + fence]) & usable[:, None]


def faulty_stretches(far: list[Bools], overlap: int) -> Bools:
    """(windows, sensors), from each sensor's `far_from_bulk`. A window overlaps `overlap` others.

    A stretch counts if it is rare, and no other sensor shares it: a manoeuvre shows in several.
    """
    unusual = np.column_stack([own.any(1) for own in far])
    faulty = np.zeros_like(unusual)
    for index, own in enumerate(far):
        shared = unusual.sum(1) > unusual[:, index]
        for column in own.T[own.any(0)]:
            widened = ndimage.maximum_filter1d(column, 2 * overlap + 1)
            stretches = [one for (one,) in ndimage.find_objects(ndimage.label(widened)[0])]
            if len(stretches) <= _MOST_STRETCHES:
                for stretch in stretches:
                    faulty[stretch, index] |= shared[stretch][column[stretch]].mean() < 0.5
    return faulty
