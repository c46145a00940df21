"""The plots of docs/paper_results.md."""

from matplotlib.figure import Figure
from studies import Report

from vedette_tools.evaluation.baselines.trained import ABLATIONS
from vedette_tools.evaluation.outcome import VEDETTE
from vedette_tools.evaluation.report import charts


def ablation(report: Report) -> Figure:
    """The report's own model is the paper's."""
    runs = {
        "adversary (figure 9)": ABLATIONS["paper-adversary-only"],
        "and commutation (figure 10)": ABLATIONS["paper-no-selection"],
        "and selection (figure 11)": VEDETTE,
    }
    figure = charts.curves_chart({"curves": {t: report["curves"][key] for t, key in runs.items()}})
    assert figure
    return figure
