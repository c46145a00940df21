"""Drives clock-free stages from recorded arrival times, as a node's timer does live."""

from collections.abc import Iterable, Iterator
from typing import Any, Protocol, TypeVar

from fusion_node.windowing.windows import Window, Windower
from vedette_core.messages.gaps import LONGEST_GAP

Output_co = TypeVar("Output_co", covariant=True)


class Stage(Protocol[Output_co]):
    @property
    def deadline_ns(self) -> int | None: ...

    def advance(self, now_ns: int) -> Iterable[Output_co]: ...


def run_until(stage: Stage[Output_co], now_ns: int) -> Iterator[tuple[int, Output_co]]:
    """Fire each deadline before `now_ns` at its own time. Yields (time, output)."""
    while (deadline := stage.deadline_ns) is None or deadline < now_ns:
        time = now_ns if deadline is None or now_ns - deadline > LONGEST_GAP else deadline
        for output in stage.advance(time):
            yield time, output


def cut_samples(
    windower: Windower, samples: Iterable[tuple[int, int, Any]], start_ns: int, end_ns: int
) -> Iterator[tuple[int, Window]]:
    """One sensor's (stamp, arrival, values) in arrival order, as (time closed, window)."""
    windower.advance(start_ns)
    deadline = start_ns
    for stamp, arrival, values in samples:
        if arrival > deadline:
            yield from run_until(windower, arrival)
            deadline = windower.deadline_ns or arrival
        for window in windower.push_sample(stamp, arrival, values):
            deadline = arrival
            yield arrival, window
    yield from run_until(windower, end_ns)
