"""Drives clock-free stages from recorded arrival times, as a node's pump does live."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from fusion_node.windowing.windows import Window, Windower
from vedette_core.messages.gaps import LONGEST_GAP
from vedette_core.stage import Stage

Output = TypeVar("Output")


def run_until(stage: Stage[list[Output]], now_ns: int) -> Iterator[tuple[int, Output]]:
    """Fire each deadline before `now_ns` at its own time. Yields (time, output)."""
    while (deadline := stage.deadline_ns) is None or deadline < now_ns:
        time = now_ns if deadline is None or now_ns - deadline > LONGEST_GAP else deadline
        for output in stage.advance(time):
            yield time, output


def play(
    stage: Stage[list[Output]],
    push: Callable[..., list[Output] | None],
    inputs: Iterable[tuple[Any, ...]],
) -> Iterator[tuple[int, Output]]:
    """Push each input, after firing the deadlines before it. Yields (time, output).

    An input is the arguments of `push`, of which the second is its arrival time. `push` returns
    None for an input that was only buffered, which spares asking for the deadline again.
    """
    deadline = -1
    for arguments in inputs:
        if (arrival := arguments[1]) > deadline:
            yield from run_until(stage, arrival)
            deadline = stage.deadline_ns or arrival
        if (outputs := push(*arguments)) is not None:
            deadline = -1
            yield from ((arrival, output) for output in outputs)


def cut_samples(
    windower: Windower, samples: Iterable[tuple[int, int, Any]], start_ns: int, end_ns: int
) -> Iterator[tuple[int, Window]]:
    """One sensor's (stamp, arrival, values) in arrival order, as (time closed, window)."""
    windower.advance(start_ns)
    yield from play(windower, lambda *sample: windower.push_sample(*sample) or None, samples)
    yield from run_until(windower, end_ns)
