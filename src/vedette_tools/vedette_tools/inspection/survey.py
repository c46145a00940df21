"""One pass over a bag, for each topic's rate, gaps and clock offset."""

import struct
from array import array
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vedette_core.arrays import Ints
from vedette_core.bags import Bag
from vedette_core.errors import VedetteError
from vedette_core.names import natural_order
from vedette_core.rig import kind_of
from vedette_core.units import SECOND

_EXAMPLES = 40
_EXAMPLE_BYTES = 4 << 20
_GAP_IN_USUAL_STEPS = 3
# The stamp of a header that comes first, by the byte order in CDR's second byte.
_STAMPS = (struct.Struct(">4xiI").unpack_from, struct.Struct("<4xiI").unpack_from)


@dataclass
class TopicSurvey:
    """Times are seconds, from the bag's first message. `clock_offset` is log time minus stamp.

    `rate` counts messages and leaves out the gaps. `examples` are messages from all along the bag;
    an image topic has one.
    """

    topic: str
    type: str
    count: int
    rate: float | None = None
    first: float | None = None
    last: float | None = None
    gaps: int = 0
    longest_gap: float = 0.0
    longest_gap_at: float = 0.0
    clock_offset: float | None = None
    steps_back: int = 0
    bad_stamps: str = ""
    problem: str = ""
    examples: list[Any] = field(default_factory=list, repr=False)


class _Collector:
    def __init__(self, bag: Bag, survey: TopicSurvey) -> None:
        self.survey = survey
        self.log_times, self.stamps = array("q"), array("q")
        self._type = bag.message_type(survey.topic)
        self._is_stamped = self._type.starts_with_header
        examples = 1 if kind_of(survey.type) == "image" else _EXAMPLES
        self._stride = -(-survey.count // examples)
        self._example_bytes = 0

    def add(self, log_ns: int, cdr: bytes) -> None:
        try:
            if len(self.log_times) % self._stride == 0 and self._example_bytes < _EXAMPLE_BYTES:
                self._example_bytes += len(cdr)
                self.survey.examples.append(self._type.decode(cdr))
            if self._is_stamped:
                sec, nanosec = _STAMPS[cdr[1]](cdr)
                self.stamps.append(sec * SECOND + nanosec)
        except (VedetteError, IndexError, struct.error):
            self.survey.problem = f"some of its messages are not a {self.survey.type}"
            self._is_stamped = False
            del self.stamps[:]
        self.log_times.append(log_ns)


def survey_bag(bag: Bag, topics: Collection[str]) -> list[TopicSurvey]:
    surveys = [
        TopicSurvey(topic, *bag.topics[topic]) for topic in sorted(topics, key=natural_order)
    ]
    collectors = {}
    for survey in surveys:
        try:
            if survey.count:
                collectors[survey.topic] = _Collector(bag, survey)
        except VedetteError as error:
            survey.problem = str(error).partition(f"{survey.topic}: ")[2]
    for topic, log_ns, cdr in bag.raw(collectors):
        collectors[topic].add(log_ns, cdr)
    for collector in collectors.values():
        if collector.log_times:
            logged, stamps = np.array(collector.log_times), np.array(collector.stamps)
            _measure(collector.survey, logged, stamps, bag.start_ns)
    return surveys


def _measure(survey: TopicSurvey, log_ns: Ints, stamps: Ints, start_ns: int) -> None:
    seconds = (log_ns - start_ns) / SECOND
    survey.first, survey.last = float(seconds[0]), float(seconds[-1])
    steps = np.diff(seconds)
    if stamps.size:
        stamp_steps = np.diff(stamps) / SECOND
        if np.count_nonzero(stamps) < stamps.size / 2 and np.median(log_ns) > SECOND:
            survey.bad_stamps = "are zero"
        elif np.count_nonzero(stamp_steps) < stamp_steps.size / 2:
            survey.bad_stamps = "do not advance"
        else:
            survey.clock_offset = float(np.median(log_ns - stamps)) / SECOND
            survey.steps_back = int(np.count_nonzero(stamp_steps < 0))
            # Stamps are free of the transport's bursts, unless their clock jumps.
            steps = np.where(np.abs(stamp_steps - steps) < 1, stamp_steps, steps)
    if steps.sum() <= 0:
        return
    usual = max(np.percentile(steps, 90, method="lower"), steps.mean() / 10)
    is_gap = steps > _GAP_IN_USUAL_STEPS * usual
    if steps[~is_gap].sum() <= 0:
        is_gap[:] = False  # Messages come in bursts, and the pauses are part of the rate.
    survey.rate = float(1 / steps[~is_gap].mean())
    if is_gap.any():
        survey.gaps, survey.longest_gap = int(is_gap.sum()), float(steps.max())
        survey.longest_gap_at = float(seconds[steps.argmax()])


def strays(surveys: list[TopicSurvey]) -> dict[str, float]:
    """Topics whose stamps stand over a second from most topics', and by how many seconds."""
    offsets = {one.topic: one.clock_offset for one in surveys if one.clock_offset is not None}
    # A topic with no usable stamps goes by the recorder's clock.
    clocks = [offsets.get(one.topic, 0.0) for one in surveys if one.examples]
    usual = min(
        clocks,
        key=lambda clock: (-sum(abs(clock - other) <= 1 for other in clocks), abs(clock)),
        default=0.0,
    )
    return {topic: offset - usual for topic, offset in offsets.items() if abs(offset - usual) > 1}
