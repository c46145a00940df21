"""Drives clock-free stages from recorded arrival times, as a node's pump does live."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Generic, Protocol, TypeVar

from fusion_node.records import Estimate
from fusion_node.windowing.windows import Window, Windower
from vedette_core.messages.gaps import LONGEST_GAP
from vedette_core.stage import Stage

Output = TypeVar("Output")


class Consumer(Stage[list[Output]], Protocol[Output]):
    """A stage that gathers the sensors' estimates."""

    def push(self, estimate: Estimate, arrival_ns: int) -> list[Output]:
        """Take one estimate, and return what it completes."""


class FanIn(Generic[Output]):
    """A stage made of one for each sensor, and the consumer that they all feed."""

    def __init__(
        self, sources: Iterable[Stage[Sequence[Estimate]]], consumer: Consumer[Output]
    ) -> None:
        self._sources, self._consumer = list(sources), consumer

    @property
    def deadline_ns(self) -> int | None:
        """When `advance` next has work; None before the first call."""
        deadlines = [source.deadline_ns for source in self._sources]
        deadlines.append(self._consumer.deadline_ns)
        return None if None in deadlines else min(filter(None, deadlines), default=0)

    def advance(self, now_ns: int) -> list[Output]:
        """The consumer's outputs whose deadlines have passed."""
        outputs = []
        for source in self._sources:
            for estimate in source.advance(now_ns):
                outputs += self._consumer.push(estimate, now_ns)
        return outputs + self._consumer.advance(now_ns)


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
