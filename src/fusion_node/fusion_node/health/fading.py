"""The one kind of memory that fusion has: a sum over past windows that fades."""

import numpy as np

from vedette_core.arrays import Bools, Floats


class FadingSum:
    """y <- min(x + memory * y, most), for each column, from call to call."""

    def __init__(self, memory: float, most: float = np.inf) -> None:
        self._memory, self._most = memory, most
        self._last: Floats = np.zeros(1)

    def follow(self, values: Floats, fresh: Bools) -> Floats:
        """The sums after each row of (windows, columns). They start anew where `fresh`."""
        sums, last = np.array(values, np.float64), self._last
        for row, memory in zip(sums, (self._memory * ~fresh).tolist(), strict=True):
            last = np.minimum(row + memory * last, self._most, out=row)
        self._last = last.copy()
        return sums
