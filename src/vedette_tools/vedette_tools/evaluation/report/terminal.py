"""The report's main figures, for the terminal."""

from collections.abc import Mapping
from typing import Any

from vedette_core.names import printable
from vedette_tools.evaluation.report.page import percent

_VERDICTS = {True: "met", False: "MISSED", None: "-"}


def print_report(report: Mapping[str, Any]) -> None:
    faulty = {count: scores for count, scores in report["failed_sensors"].items() if count != "0"}
    columns = {"healthy": report["healthy"]} | {f"{n} faulty": one for n, one in faulty.items()}
    width = max(map(len, report["healthy"]))
    lines = [
        f"{report['windows']:,} windows in {report['groups']} groups of the {report['split']} "
        f"split. {report['credit']}",
        "",
        "accuracy, %".ljust(width) + "".join(f"{title:>10}" for title in columns),
    ]
    for method in report["healthy"]:
        cells = (percent(scores[method]["accuracy"]) for scores in columns.values())
        lines.append(method.ljust(width) + "".join(f"{cell:>10}" for cell in cells))
    lines += ["", "must    aim"]
    lines += [
        f"{_VERDICTS[one['met']]:8}{_VERDICTS[one['aim_met']]:8}{one['name']}: {one['measured']}"
        for one in report["targets"]
    ]
    for line in [*lines, "", *(f"note: {note}" for note in report["notes"])]:
        print(printable(line))
