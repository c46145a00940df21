"""Markdown tables from reports. A figure is the mean over the seeds that have it, in %."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

from studies import DataSet, Report

from vedette_tools.evaluation.baselines.trained import ABLATIONS, TABLE_RECIPES
from vedette_tools.evaluation.outcome import FIXED_DOC, ORACLE, RIVAL, VEDETTE
from vedette_tools.evaluation.report.charts import accuracies
from vedette_tools.evaluation.report.page import percent

Reports = Mapping[DataSet, Sequence[Report]]
# Written after the training faults were fixed, and used to choose nothing.
LATE_KINDS = ("spikes", "hum", "coarse", "flipped", "half_dead")


def markdown(rows: Iterable[Iterable[str]]) -> str:
    head, *body = map(list, rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *body))


def means(each: Iterable[Mapping[str, Any]]) -> dict[str, float]:
    """The mean of each key that holds a number."""
    found = defaultdict(list)
    for values in each:
        for key, value in values.items():
            if isinstance(value, int | float):
                found[key].append(value)
    return {key: fmean(values) for key, values in found.items()}


def by_count(reports: Sequence[Report], count: int) -> dict[str, float]:
    return means(accuracies(report["failed_sensors"][str(count)]) for report in reports)


def _best(scores: Mapping[str, float]) -> str:
    return max((name for name in scores if name not in (VEDETTE, ORACLE)), key=scores.__getitem__)


def _verdict(met: bool, aim_met: bool) -> str:
    return "**missed**" if not met else "**met**, and the aim" if aim_met else "**met**"


def _target_cells(data: DataSet, reports: Sequence[Report]) -> list[str]:
    each = {
        target["key"]: [report["targets"][place]["values"] for report in reports]
        for place, target in enumerate(reports[0]["targets"])
    }

    def spread(key: str, value: str) -> str:
        found = [values[value] for values in each[key]]
        return f"{percent(fmean(found))} ({percent(min(found))} to {percent(max(found))})"

    healthy = means(accuracies(report["healthy"]) for report in reports)
    half = means(accuracies(report["half_broken"]["scores"]) for report in reports)
    left, severe, wrong = (means(each[key]) for key in ("left_out", "severe", "wrong"))
    alarms = means({n: one["share"] for n, one in r["false_alarms"].items()} for r in reports)
    worst = max(alarms, key=alarms.__getitem__)
    aim = {"mex": 0.95, "borealtc": 0.85}[data.name]
    cells = [
        (
            (healthy[VEDETTE] >= healthy[_best(healthy)] - 0.01, healthy[VEDETTE] >= aim),
            f"{spread('healthy', 'vedette')}; {_best(healthy)} {percent(healthy[_best(healthy)])}",
        ),
        (
            (half[VEDETTE] > half[_best(half)], half[VEDETTE] >= half[ORACLE] - 0.02),
            f"{spread('half_broken', 'vedette')}; {_best(half)} {percent(half[_best(half)])}; "
            f"oracle {percent(half[ORACLE])}",
        ),
        (
            (
                left["vedette"] >= left["rival"] + 0.05,
                2 * left["vedette_loss"] <= left["rival_loss"],
            ),
            f"{spread('left_out', 'vedette')} against {percent(left['rival'])}; "
            f"loses {percent(left['vedette_loss'])} against {percent(left['rival_loss'])}",
        ),
        (
            (severe["within_3_windows"] >= 0.95, severe["first_window"] >= 0.95),
            f"{spread('severe', 'within_3_windows')}; {percent(severe['first_window'])} in the "
            f"first; {percent(severe['within_3_windows_of_all_cases'])} with the cases that look "
            "healthy",
        ),
        (
            (alarms[worst] <= 0.02, alarms[worst] <= 0.005),
            f"{percent(alarms[worst], 2)} on {worst}; mean {percent(fmean(alarms.values()), 2)}",
        ),
        (
            (wrong["wrong"] >= wrong["missing"] - 0.05, wrong["flagged"] >= 0.95),
            f"{spread('wrong', 'wrong')}; missing {percent(wrong['missing'])}; "
            f"flagged in {percent(wrong['flagged'], 0)}",
        ),
    ]
    return [f"{_verdict(*verdict)}: {text}" for verdict, text in cells]


def targets(real: Reports) -> str:
    listed = next(iter(real.values()))[0]["targets"]
    aims = (target["aim"] or "MEx 95%, BorealTC 85%" for target in listed)
    columns = [
        ["case", *(target["name"] for target in listed)],
        ["must; aim", *(f"{one['must']}; {aim}" for one, aim in zip(listed, aims, strict=True))],
        *([data.title, *_target_cells(data, reports)] for data, reports in real.items()),
    ]
    return markdown(zip(*columns, strict=True))


def _methods_table(columns: Mapping[str, Mapping[str, float]]) -> str:
    """The best in each column is bold. The oracle is no method that anyone could run."""

    def cell(scores: Mapping[str, float], method: str) -> str:
        text = percent(scores.get(method))
        best = max(value for name, value in scores.items() if name != ORACLE)
        return f"**{text}**" if text == percent(best) and method != ORACLE else text

    methods = dict.fromkeys(method for scores in columns.values() for method in scores)
    rows = ([method, *(cell(scores, method) for scores in columns.values())] for method in methods)
    return markdown([["method", *columns], *rows])


def _best_sensor_only(scores: Mapping[str, float], report: Report) -> dict[str, float]:
    alone = {f"{name} alone" for name in report["sensors"]}
    others = {method: value for method, value in scores.items() if method not in alone}
    return others | {"best single sensor": max(scores[method] for method in alone)}


def failed_sensors(real: Reports) -> str:
    return _methods_table(
        {
            f"{data.title}, {count}": _best_sensor_only(by_count(reports, count), reports[0])
            for data, reports in real.items()
            for count in range(1, len(reports[0]["sensors"]) + 1)
        }
    )


def table_one(every: Reports) -> str:
    columns = {}
    for data, (first, *_) in every.items():
        columns[data.title] = _best_sensor_only(accuracies(first["healthy"]), first)
        del columns[data.title][ORACLE]
    return _methods_table(columns)


def faults(real: Reports) -> str:
    def cells(reports: Sequence[Report], name: str) -> list[str]:
        if name not in reports[0]["faults"]:
            return ["-"] * 4
        scores = means(accuracies(one["faults"][name]["by_count"]["2"]) for one in reports)
        best = _best(scores)
        winner = f"{percent(scores[best])} {best}" if scores[best] > scores[VEDETTE] else ""
        return [percent(scores[VEDETTE]), percent(scores[ORACLE]), percent(scores[RIVAL]), winner]

    listed = next(iter(real.values()))[0]["faults"]
    head = [part for data in real for part in (data.title, "oracle", "concatenation", "beaten by")]
    rows = (
        [
            name,
            "no" if fault["left_out_of_training"] else "yes",
            *(cell for reports in real.values() for cell in cells(reports, name)),
        ]
        for name, fault in listed.items()
    )
    return markdown([["fault", "in training", *head], *rows])


def left_out(real: Reports) -> str:
    def cells(reports: Sequence[Report], late: bool) -> list[str]:
        sensors = len(reports[0]["sensors"])
        scores = means(
            means(accuracies(one) for n, one in fault["by_count"].items() if int(n) < sensors)
            for report in reports
            for fault in report["faults"].values()
            if fault["left_out_of_training"] and (fault["kind"] in LATE_KINDS) == late
        )
        return [percent(scores[method]) for method in (VEDETTE, FIXED_DOC, RIVAL)]

    head = [part for data in real for part in (data.title, FIXED_DOC, "concatenation")]
    rows = (
        [name, *(cell for reports in real.values() for cell in cells(reports, late))]
        for name, late in (("used to choose settings", False), ("kept out of every choice", True))
    )
    return markdown([["kinds", *head], *rows])


def detection(real: Reports) -> str:
    def cells(reports: Sequence[Report], name: str) -> list[str]:
        score = means(one["detection"].get(name, {}) for one in reports)
        area = f"{score['auroc']:.2f}" if "auroc" in score else "-"
        shares = (score.get(key) for key in ("within_3_windows", "rejoined_within_3_windows"))
        return [area, *(percent(share, 0) for share in shares)]

    head = [part for data in real for part in (f"{data.title} AUROC", "flagged", "rejoined")]
    rows = (
        [name, *(cell for reports in real.values() for cell in cells(reports, name))]
        for name in next(iter(real.values()))[0]["detection"]
    )
    return markdown([["fault", *head], *rows])


def ablation(ablations: Mapping[DataSet, Report]) -> str:
    losses = {
        "classifiers only": TABLE_RECIPES["no-adversary"],
        "and the adversary (figure 9)": ABLATIONS["paper-adversary-only"],
        "and commutation (figure 10)": ABLATIONS["paper-no-selection"],
        "and selection: the whole paper (figure 11)": VEDETTE,  # This report's own model.
        "the whole paper, with fixed DoC": FIXED_DOC,
    }

    def cell(report: Report, method: str) -> str:
        healthy = report["healthy"][method]
        noisy = report["faults"]["noise=0"]["by_count"]["1"][method]
        return " / ".join(
            map(percent, (healthy["accuracy"], healthy["unknown"], noisy["accuracy"]))
        )

    rows = ([name, *(cell(one, key) for one in ablations.values())] for name, key in losses.items())
    return markdown([["losses", *(data.title for data in ablations)], *rows])
