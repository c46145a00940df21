"""What to record next, worked out from the contents of report.json."""

from collections.abc import Iterator, Mapping
from typing import Any

from fusion_node.model import FEWEST_EXPECTED

Report = Mapping[str, Any]

_FEW_GROUPS = 5
_FEW_OCCURRENCES = 10
# Shares of a class's windows that are worth another recording.
_OFTEN_CONFUSED, _OFTEN_UNFAMILIAR = 0.05, 0.1
_MOST_CLASSES = 3
# False events an hour, for a rig that names no rate.
_USUAL_RATE = 3.0


def record_next(report: Report) -> list[str]:
    """Sentences: first what would improve the model, then what would make the figures surer."""
    steps = (_missed, _confused, _unfamiliar, _false_events, _scarce, _background, _groups)
    return [sentence for step in steps for sentence in step(report)]


def _worst(by_class: Report, key: str, least: float) -> list[tuple[str, Any]]:
    over = [(name, own) for name, own in by_class.items() if (own[key] or 0) >= least]
    return sorted(over, key=lambda pair: -pair[1][key])[:_MOST_CLASSES]


def _missed(report: Report) -> Iterator[str]:
    for name, own in _worst(report["events"]["targets"]["by_class"], "missed", 1):
        yield f"More of {name}: {own['missed']} of its {own['occurrences']} raised no event."


def _confused(report: Report) -> Iterator[str]:
    for name, own in _worst(report["by_class"], "confused", _OFTEN_CONFUSED):
        other = own["confused_with"]
        yield (
            f"Both {name} and {other}, in the same conditions: {own['confused']:.0%} of the "
            f"windows of {name} are taken for {other}."
        )


def _unfamiliar(report: Report) -> Iterator[str]:
    for name, own in _worst(report["by_class"], "unfamiliar", _OFTEN_UNFAMILIAR):
        yield (
            f"More varied conditions for {name}: {own['unfamiliar']:.0%} of its windows are "
            "refused as unfamiliar."
        )


def _false_events(report: Report) -> Iterator[str]:
    targets = report["events"]["targets"]
    if (targets["false_an_hour"] or 0) > (targets["budget"] or _USUAL_RATE):
        name, own = _worst(targets["by_class"], "false", 1)[0]
        yield (
            f"Scenes that resemble {name} and are not: it raised {own['false']} of the "
            f"{targets['false']} false events."
        )


def _scarce(report: Report) -> Iterator[str]:
    split = f"the {report['split']} split"
    if absent := [name for name, own in report["by_class"].items() if not own["windows"]]:
        yield f"Longer stretches of {', '.join(absent)}: {split} has no whole window to score."
    scarce = [
        f"{name} ({own['occurrences']})"
        for name, own in report["events"]["targets"]["by_class"].items()
        if own["occurrences"] < _FEW_OCCURRENCES and name not in absent
    ]
    if scarce:
        yield (
            f"More occurrences of {', '.join(scarce)}: with under {_FEW_OCCURRENCES} in {split}, "
            "the share found says little."
        )


def _background(report: Report) -> Iterator[str]:
    targets = report["events"]["targets"]
    if not targets["by_class"] or not (report["always"]["is_background"] or targets["budget"]):
        return
    rate = targets["budget"] or _USUAL_RATE
    hours = min(own["hours_without"] for own in targets["by_class"].values())
    if rate * hours < FEWEST_EXPECTED:
        yield (
            f"More background: checking a rate of {rate:g} false events an hour takes "
            f"{60 * FEWEST_EXPECTED / rate:.0f} min of it, and the {report['split']} split has "
            f"{60 * hours:.1f}."
        )


def _groups(report: Report) -> Iterator[str]:
    if report["groups"] < _FEW_GROUPS:
        yield (
            f"At least {_FEW_GROUPS - report['groups']} more group(s), such as other days, places "
            f"or people: figures from {report['groups']} may not hold for the next."
        )
