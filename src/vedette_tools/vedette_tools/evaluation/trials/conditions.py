"""Which faults are tried, and on which sensors."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np

from vedette_core.config.rig import Rig
from vedette_core.errors import VedetteError
from vedette_core.faults import KINDS
from vedette_core.faults.spec import parse_kind

EVERY_FAULT = ("noise=20", "noise=10", "noise=5", "noise=0", "noise=-10", *KINDS)
QUICK_FAULTS = ("noise", "stuck", "gain", "clipping", "missing", "wrong")
# The default recipe shows a model these kinds, with sizes of its own.
_TRAINED = (
    *("noise", "stuck", "zeros", "gain", "drift", "missing", "dropouts"),
    *("clipping", "spikes", "hum", "half_dead", "covered", "blurred"),
)
_COMMON = ("stuck", "zeros", "gain", "drift", "missing", "clipping", "dropouts", "delay")
_MOST_COUNTS = 6


@dataclass(frozen=True)
class Condition:
    """A kind of fault at one strength."""

    kind: str
    amount: float | None

    @property
    def name(self) -> str:
        return self.kind if self.amount is None else f"{self.kind}={self.amount:g}"

    @property
    def left_out(self) -> bool:
        """Whether training never shows a model this kind."""
        return self.kind not in _TRAINED

    @property
    def severe(self) -> bool:
        if self.kind == "noise":
            return (self.amount or 0) <= 0
        return self.kind in ("stuck", "zeros", "gain", "drift")

    @property
    def standard(self) -> bool:
        """Whether it is in the mean over faults: the common ones that any sensor can have."""
        if self.kind == "noise":
            return self.amount == 0
        return self.kind in _COMMON


@dataclass(frozen=True)
class Trial:
    """One replay: the sensors at the indices `broken` all have the same fault."""

    condition: Condition | None
    broken: tuple[int, ...]


HEALTHY = Trial(None, ())


def plan_trials(rig: Rig, faults: Sequence[str], *, most_subsets: int, seed: int) -> list[Trial]:
    """The healthy replay, and then each fault on subsets of every size."""
    trials = [HEALTHY]
    cameras = [index for index, one in enumerate(rig.sensors.values()) if one.kind == "image"]
    for condition in dict.fromkeys(map(_condition, faults)):
        able = cameras if KINDS[condition.kind].images_only else range(len(rig.sensors))
        trials += [Trial(condition, broken) for broken in _subsets(able, most_subsets, seed)]
    if len(trials) == 1:
        raise VedetteError(f"the rig has no camera for {', '.join(faults)}; choose another --fault")
    return trials


def _condition(text: str) -> Condition:
    if ":" in text or "@" in text:
        raise VedetteError(
            f"fault {text!r}: evaluate chooses the sensors and the times itself; "
            "give only KIND or KIND=AMOUNT"
        )
    kind, amount = parse_kind(text)
    return Condition(kind, KINDS[kind].amount if amount is None else amount)


def _subsets(sensors: Sequence[int], most: int, seed: int) -> list[tuple[int, ...]]:
    """Every single sensor, and up to `most` subsets of each larger size; a big rig skips sizes."""
    total = len(sensors)
    spread = np.linspace(1, total, min(total, _MOST_COUNTS)).round().astype(int).tolist()
    rng = np.random.default_rng(seed)
    subsets: list[tuple[int, ...]] = []
    for size in sorted({*spread, total // 2} - {0}):
        if size == 1 or comb(total, size) <= most:
            subsets += combinations(sensors, size)
            continue
        drawn: set[tuple[int, ...]] = set()
        while len(drawn) < most:
            drawn.add(tuple(sorted(rng.choice(sensors, size, replace=False).tolist())))
        subsets += sorted(drawn)
    return subsets
