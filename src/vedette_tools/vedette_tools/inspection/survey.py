"""One pass over a bag, for each topic's rate, gaps and clock offset."""

import struct
from array import array
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vedette_core.arrays import Array, Bools
from vedette_core.bags import Bag
from vedette_core.errors import VedetteError
from vedette_core.names import natural_order
from vedette_core.units import SECOND
from vedette_tools.inspection.publishers import Origin, find_publishers

_EXAMPLES = 40
_EXAMPLE_BYTES = 4 << 20
_GAP_IN_USUAL_STEPS = 3
_FEWEST_BURSTS = 3
_SHORT_PAUSE_S = 0.25
_RARE = 0.002
# More frame_ids or sets of joints than this on one topic are data, not publishers.
_MOST_SOURCES = 64
# A leading header's stamp and length of frame_id, by the byte order in CDR's second byte.
_HEADERS = (struct.Struct(">4xiII").unpack_from, struct.Struct("<4xiII").unpack_from)


@dataclass
class TopicSurvey:
    """Times are seconds, from the bag's first message. `clock_offset` is log time minus stamp.

    `rate` counts messages and leaves out the gaps. `examples` are messages from all along the bag.
    A shared topic has a survey for each of its `publishers`, told apart by `frame_id` or `joints`.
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
    frame_id: str | None = None
    joints: tuple[str, ...] = ()
    publishers: list["TopicSurvey"] = field(default_factory=list)

    @property
    def label(self) -> str:
        """The topic, and which of its publishers this is."""
        marks = [] if self.frame_id is None else [f"frame_id {self.frame_id!r}"]
        marks += self.joints[:3] + ("...",) * (len(self.joints) > 3)
        return f"{self.topic} ({', '.join(marks)})" if marks else self.topic


class _Source:
    """The messages of a topic that share a frame_id and a set of joints."""

    def __init__(self) -> None:
        self.log_times, self.stamps = array("q"), array("q")
        self.examples: list[Any] = []
        self._stride = 1

    def wants_example(self) -> bool:
        return len(self.log_times) % self._stride == 0

    def keep(self, message: Any, size: int) -> None:
        """Thins the examples as they come, so that they lie all along the bag."""
        self.examples.append(message)
        if len(self.examples) > max(2, min(_EXAMPLES, _EXAMPLE_BYTES // size)):
            self.examples, self._stride = self.examples[::2], 2 * self._stride


class _Collector:
    def __init__(self, bag: Bag, survey: TopicSurvey, decode_all: bool) -> None:
        self.survey = survey
        self.sources: dict[Origin, _Source] = defaultdict(_Source)
        self._type = bag.message_type(survey.topic)
        self._decode_all = decode_all
        self._has_joints = survey.type.endswith("/JointState")

    def add(self, log_ns: int, cdr: bytes) -> None:
        stamp, frame_id, joints, message = None, b"", frozenset[str](), None
        try:
            if self._type.starts_with_header:
                sec, nanosec, length = _HEADERS[cdr[1]](cdr)
                stamp, frame_id = sec * SECOND + nanosec, bytes(cdr[16 : 15 + length])
            if self._decode_all or self._has_joints:
                message = self._type.decode(cdr)
                joints = frozenset(getattr(message, "name", ()) if self._has_joints else ())
            origin = (frame_id, joints)
            if len(self.sources) > _MOST_SOURCES and origin not in self.sources:
                origin = next(iter(self.sources))
            if (source := self.sources[origin]).wants_example():
                source.keep(message or self._type.decode(cdr), len(cdr))
        except (VedetteError, IndexError, struct.error):
            self.survey.problem = f"some of its messages are not a {self.survey.type}"
            source = self.sources[frame_id, joints]
        source.log_times.append(log_ns)
        if stamp is not None:
            source.stamps.append(stamp)

    def finish(self, start_ns: int) -> None:
        survey = self.survey
        _measure(survey, list(self.sources.values()), start_ns)
        if survey.problem or len(self.sources) > _MOST_SOURCES:
            return
        spans = {key: (one.log_times[0], one.log_times[-1]) for key, one in self.sources.items()}
        for frame_id, joints, origins in find_publishers(spans):
            sources = [self.sources[origin] for origin in origins]
            count = sum(len(source.log_times) for source in sources)
            part = TopicSurvey(survey.topic, survey.type, count, frame_id=frame_id, joints=joints)
            _measure(part, sources, start_ns)
            survey.publishers.append(part)


def survey_bag(bag: Bag, topics: Collection[str], *, decode_all: bool = False) -> list[TopicSurvey]:
    """With `decode_all`, one damaged message is found too, and not only a damaged example."""
    surveys = [
        TopicSurvey(topic, *bag.topics[topic]) for topic in sorted(topics, key=natural_order)
    ]
    collectors = {}
    for survey in surveys:
        try:
            if survey.count:
                collectors[survey.topic] = _Collector(bag, survey, decode_all)
        except VedetteError as error:
            survey.problem = str(error).partition(f"{survey.topic}: ")[2]
    for topic, log_ns, cdr in bag.raw(collectors):
        collectors[topic].add(log_ns, cdr)
    for collector in collectors.values():
        if collector.sources:
            collector.finish(bag.start_ns)
    return surveys


def streams(surveys: list[TopicSurvey]) -> list[TopicSurvey]:
    """The surveys, with each shared topic replaced by its publishers."""
    return [stream for survey in surveys for stream in survey.publishers or [survey]]


def _measure(survey: TopicSurvey, sources: list[_Source], start_ns: int) -> None:
    survey.examples = [message for source in sources for message in source.examples]
    log_ns = np.concatenate([source.log_times for source in sources])
    stamps = np.concatenate([source.stamps for source in sources])
    order = np.argsort(log_ns, kind="stable")
    log_ns, stamps = log_ns[order], stamps[order] if stamps.size == order.size else stamps[:0]
    seconds = (log_ns - start_ns) / SECOND
    survey.first, survey.last = float(seconds[0]), float(seconds[-1])
    steps = np.diff(seconds)
    if stamps.size:
        stamp_steps = np.diff(stamps) / SECOND
        if (
            np.mean(stamps[1:] == 0 if steps.size else stamps == 0) > _RARE
            and np.median(log_ns) > SECOND
        ):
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
    is_gap, counted = _find_gaps(steps)
    survey.rate = float(1 / steps[counted][~is_gap[counted]].mean())
    if is_gap.any():
        survey.gaps, survey.longest_gap = int(is_gap.sum()), float(steps.max())
        survey.longest_gap_at = float(seconds[steps.argmax()])


def _find_gaps(steps: Array) -> tuple[Bools, slice]:
    """The steps that are outages, and the stretch to take the rate from.

    Pauses between bursts are part of the rate, so the stretch holds one pause for each burst.
    """
    counted = slice(None)
    usual = max(np.percentile(steps, 90, method="lower"), steps.mean() / 10)
    is_gap: Bools = steps > _GAP_IN_USUAL_STEPS * usual
    pauses = steps[is_gap]
    if pauses.size >= _FEWEST_BURSTS:
        pause = np.median(pauses)
        regular = pauses[pauses <= _GAP_IN_USUAL_STEPS * pause].sum()
        # Short pauses that keep coming are a driver's buffer. Long ones are, if they take nearly
        # all of the time; otherwise the sensor ran at its true rate between outages.
        if regular > (0.1 if pause < _SHORT_PAUSE_S else 0.9) * (regular + steps[~is_gap].sum()):
            first, last = np.flatnonzero(is_gap)[[0, -1]]
            counted = slice(first + 1, last + 1)
            is_gap = steps > _GAP_IN_USUAL_STEPS * pause
    return is_gap & (steps[~is_gap].sum() > 0), counted


def clock_outliers(surveys: list[TopicSurvey]) -> dict[str, float]:
    """The labels of those whose stamps stand over a second from most, and by how many seconds."""
    offsets = {one.label: one.clock_offset for one in surveys if one.clock_offset is not None}
    # A topic with no usable stamps goes by the recorder's clock.
    clocks = [offsets.get(one.label, 0.0) for one in surveys if one.examples]
    usual = min(
        clocks,
        key=lambda clock: (-sum(abs(clock - other) <= 1 for other in clocks), abs(clock)),
        default=0.0,
    )
    return {topic: offset - usual for topic, offset in offsets.items() if abs(offset - usual) > 1}
