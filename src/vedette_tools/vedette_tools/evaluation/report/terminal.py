"""The report's main figures, for the terminal."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from vedette_core.names import printable
from vedette_tools.evaluation.outcome import VEDETTE
from vedette_tools.evaluation.report.headlines import Headline, event_headlines, fault_headlines
from vedette_tools.evaluation.report.page import percent, tenths

Report = Mapping[str, Any]
_MOST_FAILURES = 10


def print_report(report: Report) -> None:
    targets = report["events"]["targets"]
    scope = (
        f"{report['windows']:,} windows in {report['groups']} groups of the {report['split']} "
        f"split. {report['credit']}"
    )
    advice = [f"- {sentence}" for sentence in report["record_next"]]
    paragraphs: list[Iterable[str]] = [
        [scope],
        [*_answers(event_headlines(report)), *(f"warning: {one}" for one in targets["warnings"])],
        _targets(targets["by_class"]),
        _failures(report["events"]["sensor_failed"]["each"]),
        _answers(fault_headlines(report)),
        ["Record next:", *advice] if advice else [],
        _accuracy(report),
        _detection(report["detection"]),
        (f"note: {note}" for note in report["notes"]),
    ]
    for paragraph in paragraphs:
        if lines := list(paragraph):
            print(*map(printable, lines), sep="\n", end="\n\n")


def _answers(headlines: Iterable[Headline]) -> Iterator[str]:
    return (f"{title}: {answer} ({detail})" for title, answer, detail in headlines)


def _table(head: Sequence[str], rows: Sequence[Sequence[object]]) -> Iterator[str]:
    """Nothing if there are no rows."""
    cells = [[printable(str(cell)) for cell in row] for row in (head, *rows)]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    for name, *figures in cells if rows else ():
        yield "  ".join([name.ljust(first), *map(str.rjust, figures, widths)])


def _targets(by_class: Report) -> Iterator[str]:
    rows = [
        (
            name,
            own["found"],
            own["missed"],
            *map(tenths, (own["false_an_hour"], own["median_delay"])),
        )
        for name, own in by_class.items()
    ]
    return _table(("target", "found", "missed", "false an hour", "delay, s"), rows)


def _failures(failures: Sequence[Report]) -> Iterator[str]:
    for one in failures[:_MOST_FAILURES]:
        yield "{sensor} failed in {bag} at {seconds:g} s ({reason})".format(**one)
    if len(failures) > _MOST_FAILURES:
        yield f"The page lists {len(failures) - _MOST_FAILURES} more."


def _accuracy(report: Report) -> Iterator[str]:
    faulty = {count: scores for count, scores in report["failed_sensors"].items() if count != "0"}
    always, keys = report["always"], ("accuracy", "balanced_accuracy")
    rows = [
        [
            method,
            *(percent(score[key]) for key in keys),
            *(percent(scores[method]["accuracy"]) for scores in faulty.values()),
        ]
        for method, score in report["healthy"].items()
    ]
    constant = [f"always {always['label']}", *(percent(always[key]) for key in keys)]
    head = ["accuracy, %", "healthy", "balanced", *(f"{count} faulty" for count in faulty)]
    yield from _table(head, [*rows, constant + ["-"] * len(faulty)])
    reasons = report["healthy"][VEDETTE]["unknown_by_reason"].items()
    yield "Unknown when healthy: " + ", ".join(f"{why} {share:.1%}" for why, share in reasons)


def _detection(by_fault: Report) -> Iterator[str]:
    rows = [
        (name, percent(score["windows_flagged"]), percent(score["peers_blamed"]))
        for name, score in by_fault.items()
    ]
    return _table(("faulty windows, %", "flagged", "a healthy sensor blamed"), rows)
