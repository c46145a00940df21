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
        sums = np.array(values, np.float64)
        sums[0] += self._memory * self._last * (not fresh[0])
        # Evaluation gives many recordings at once, so they advance side by side.
        follows = np.append(~fresh[1:], False)
        rows = np.flatnonzero(np.append(True, fresh[1:]))
        last = sums[rows] = np.minimum(sums[rows], self._most)
        while (going := follows[rows]).any():
            rows = rows[going] + 1
            last = sums[rows] = np.minimum(sums[rows] + self._memory * last[going], self._most)
        self._last = sums[-1].copy()
        return sums
