"""The answers that the page and the terminal both lead with."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from vedette_tools.evaluation.outcome import LIKELIEST, VEDETTE

Report = Mapping[str, Any]


class Headline(NamedTuple):
    title: str
    answer: str
    detail: str


def event_headlines(report: Report) -> Iterator[Headline]:
    """Of the recordings as they are."""
    events = report["events"]
    targets, failed = events["targets"], events["sensor_failed"]
    if targets["occurrences"]:
        found = f"{targets['found']} of {targets['occurrences']}"
        yield Headline("Targets found", found, f"{targets['missed']} missed")
    else:
        yield Headline("Targets found", "not measured", "no target is labelled in this split")
    if targets["false_an_hour"] is None:
        yield Headline("False events", "not measured", "no labelled time is without the target")
    else:
        budget = f"; the rig asks for {targets['budget']:g} an hour" if targets["budget"] else ""
        rate = f"{targets['false_an_hour']:.1f} an hour"
        yield Headline("False events", rate, f"{targets['false']} in all{budget}")
    if targets["found"]:
        longest = f"the median; the longest is {targets['longest_delay']:.1f} s"
        yield Headline("Delay", f"{targets['median_delay']:.1f} s", longest)
    yield Headline(
        "Sensor failures, with no fault added",
        f"{failed['an_hour']:.1f} an hour",
        f"{failed['damaged_an_hour']:.1f} damaged and {failed['silent_an_hour']:.1f} silent",
    )
    scenes = events["unfamiliar"]["each"]
    yield Headline(
        "Unfamiliar scenes",
        f"{events['unfamiliar']['an_hour']:.1f} an hour",
        f"{len(scenes)} in {60 * events['hours']:.1f} min, "
        f"{sum(one['label'] is not None for one in scenes)} of them in labelled time",
    )
    ours, always = report["healthy"][VEDETTE], report["always"]
    yield Headline(
        "Windows right",
        f"{ours['accuracy']:.1%}",
        f"balanced {ours['balanced_accuracy']:.1%}; likeliest class "
        f"{report['healthy'][LIKELIEST]['accuracy']:.1%}; always {always['label']} "
        f"{always['accuracy']:.1%}",
    )


def fault_headlines(report: Report) -> Iterator[Headline]:
    """None for what the faults tried cannot tell."""
    if worst := report["worst_fault"]:
        where = f"{worst['fault']} on {worst['sensor']}"
        yield Headline("Worst fault of one sensor", where, _cost(worst))
    if sensor := report["most_needed_sensor"]:
        cost = _cost(report["without_sensor"][sensor])
        yield Headline("Sensor most needed", sensor, f"without it, {cost}")


def _cost(score: Report) -> str:
    return (
        f"balanced accuracy is {score['balanced_accuracy']:.1%}, "
        f"a loss of {100 * score['loss']:.1f} points"
    )
