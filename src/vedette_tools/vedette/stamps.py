"""Callers' times as integer nanoseconds, and the signs of a wrong unit."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from vedette.arguments import as_numbers
from vedette_core.errors import VedetteError
from vedette_core.units import SECOND

Unit = Literal["s", "ns"]

_LATEST_S = 2**32
# Units differ by a thousand or more, which leaves room for a rate that is somewhat off.
_WRONG_SCALE = 300
_REMEDY = 'give seconds, or integer nanoseconds to Feed(..., unit="ns")'


def to_nanoseconds(name: str, times: object, unit: Unit) -> list[int]:
    """One time, or (n,) of them. Seconds are rounded to microseconds, all that a float holds."""
    if isinstance(times, float | int):
        values: list[Any] = [times]
    else:
        array = as_numbers(name, times)
        if array.ndim > 1:
            raise VedetteError(f"{name} has the shape {array.shape}; give one time, or (n,)")
        if array.dtype in (np.float16, np.float32) and (np.spacing(array) > 1e-4).any():
            raise VedetteError(f"{name} is {array.dtype}, too coarse for it; keep it as float64")
        values = array.ravel().tolist()
    latest = _LATEST_S * (SECOND if unit == "ns" else 1)
    for value in values:
        if not 0 <= value < latest or (unit == "ns" and not isinstance(value, int)):
            raise VedetteError(f"{name} is {value}, which is no time in {unit}; {_REMEDY}")
    return values if unit == "ns" else [round(value * 1e6) * 1000 for value in values]


class UnitCheck:
    """Compares the steps between a sensor's first stamps with its rate."""

    def __init__(self, sensor: str, unit: Unit) -> None:
        self._sensor, self._unit = sensor, unit
        self._stamps: list[int] = []
        self.passed = False

    def check(self, stamps: Sequence[int], period_ns: float) -> None:
        """Raise if three stamps in a row lie hundreds of times too far apart, or too close."""
        self._stamps = [*self._stamps, *stamps][-3:]
        steps = [later - earlier for earlier, later in pairwise(self._stamps)]
        if len(steps) < 2 or min(steps) <= 0:
            return
        # Bursts crowd stamps too, so that counts only where they are not nanoseconds since 1970.
        may_be_coarser = self._unit == "ns" and self._stamps[0] < 10**17
        crowded = may_be_coarser and max(steps) * _WRONG_SCALE < period_ns
        if crowded or min(steps) > _WRONG_SCALE * period_ns:
            raise VedetteError(
                f"the stamps of {self._sensor!r} are {min(steps) / SECOND:g} s apart, and its "
                f"rate makes that {period_ns / SECOND:g} s; {_REMEDY}"
            )
        self.passed = True
