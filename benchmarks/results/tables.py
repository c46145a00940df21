"""The paper's Table I and its loss ablation as Markdown, in %."""

from collections.abc import Iterable, Mapping

from studies import DataSet, Report

from vedette_tools.evaluation.baselines.trained import ABLATIONS, TABLE_RECIPES
from vedette_tools.evaluation.outcome import FIXED_DOC, ORACLE, VEDETTE
from vedette_tools.evaluation.report.charts import accuracies
from vedette_tools.evaluation.report.page import percent


def markdown(rows: Iterable[Iterable[str]]) -> str:
    head, *body = map(list, rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *body))


def _healthy(report: Report) -> dict[str, float]:
    """Of the single sensors, only the best. With none broken, the oracle is Vedette."""
    scores = accuracies(report["healthy"])
    del scores[ORACLE]
    alone = [scores.pop(f"{name} alone") for name in report["sensors"]]
    return scores | {"best single sensor": max(alone)}


def table_one(reports: Mapping[DataSet, Report]) -> str:
    """The best in each column is bold."""

    def cell(scores: Mapping[str, float], method: str) -> str:
        text = percent(scores.get(method))
        return f"**{text}**" if text == percent(max(scores.values())) else text

    columns = [_healthy(report) for report in reports.values()]
    methods = dict.fromkeys(method for scores in columns for method in scores)
    rows = ([method, *(cell(scores, method) for scores in columns)] for method in methods)
    return markdown([["method", *(data.title for data in reports)], *rows])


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
