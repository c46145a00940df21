"""A survey as text for a terminal, or as JSON."""

from collections.abc import Iterator
from dataclasses import fields
from datetime import datetime, timezone
from typing import Any

from vedette_core.bags import Bag
from vedette_core.names import printable
from vedette_core.units import SECOND
from vedette_tools.inspection.starter import Proposal
from vedette_tools.inspection.survey import TopicSurvey, clock_outliers, streams

_HEADINGS = ("topic", "type", "messages", "rate", "gaps", "clock offset")
_TEXT_COLUMNS = 2


def as_json(bag: Bag, surveys: list[TopicSurvey], proposal: Proposal) -> dict[str, Any]:
    """What `inspect --json` prints for one bag. Times are in seconds."""
    return {
        "bag": str(bag.path),
        "start": bag.start_ns / SECOND,
        "duration": _duration(bag),
        "topics": list(map(_as_dict, surveys)),
        "left_out": proposal.left_out,
    }


def _as_dict(survey: TopicSurvey) -> dict[str, Any]:
    plain = {field.name: getattr(survey, field.name) for field in fields(survey) if field.repr}
    return plain | {"publishers": list(map(_as_dict, survey.publishers))}


def as_text(bag: Bag, surveys: list[TopicSurvey], proposal: Proposal) -> str:
    """A table of the topics, and then a line for each thing amiss."""
    start = datetime.fromtimestamp(bag.start_ns / SECOND, timezone.utc)
    rows = [_HEADINGS, *map(_row, streams(surveys))]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [f"{bag.path}: {_duration(bag):.1f} s from {start:%Y-%m-%d %H:%M:%S} UTC"]
    for row in rows:
        cells = (
            cell.ljust(width) if at < _TEXT_COLUMNS else cell.rjust(width)
            for at, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        lines.append("  " + "  ".join(cells))
    offsets = clock_outliers(streams(surveys))
    for survey in surveys:
        for stream in streams([survey]):
            notes = _notes(stream, _duration(bag), offsets.get(stream.label))
            lines += [f"  {stream.label} {note}" for note in notes]
        for label in dict.fromkeys(one.label for one in [survey, *survey.publishers]):
            if reason := proposal.left_out.get(label):
                lines.append(f"  {label} cannot be a sensor: {reason}")
    return "\n".join(map(printable, lines))


def _duration(bag: Bag) -> float:
    return (bag.end_ns - bag.start_ns) / SECOND


def _row(survey: TopicSurvey) -> tuple[str, ...]:
    rate = "-" if survey.rate is None else f"{survey.rate:,.{1 if survey.rate >= 1 else 2}f} Hz"
    offset = "-" if survey.clock_offset is None else f"{survey.clock_offset:+.3f} s"
    return survey.label, survey.type, f"{survey.count:,}", rate, str(survey.gaps), offset


def _notes(survey: TopicSurvey, duration: float, offset: float | None) -> Iterator[str]:
    if survey.rate and survey.first is not None and survey.last is not None:
        slack = max(1.0, 3 / survey.rate)
        if survey.first > slack:
            yield f"starts late, at {survey.first:.1f} s"
        if duration - survey.last > slack:
            yield f"stops early, at {survey.last:.1f} s"
    if survey.gaps:
        yield f"has its longest gap, {survey.longest_gap:.3g} s, at {survey.longest_gap_at:.1f} s"
    if survey.steps_back:
        yield f"has stamps that step back ({survey.steps_back} of them)"
    if survey.bad_stamps:
        yield f"has stamps that {survey.bad_stamps}; give it `stamp: arrival` in the rig"
    if offset is not None:
        yield (
            f"has stamps {abs(offset):.1f} s {'behind' if offset > 0 else 'ahead of'} the others'; "
            f"synchronise its clock, or give it `stamp: arrival` or `offset: {offset:.2f}`"
        )
