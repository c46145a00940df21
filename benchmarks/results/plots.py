"""The plots of docs/results.md and the README."""

from matplotlib.figure import Figure
from studies import Report
from tables import Reports, by_count, means

from vedette_tools.evaluation.baselines.trained import ABLATIONS
from vedette_tools.evaluation.outcome import VEDETTE
from vedette_tools.evaluation.report import charts


def failed_sensors(real: Reports) -> Figure:
    figure = Figure((10, 4.2))
    panels = figure.subplots(1, len(real), squeeze=False)[0]
    for axes, (data, reports) in zip(panels, real.items(), strict=True):
        sensors = len(reports[0]["sensors"])
        charts.draw_methods(axes, {count: by_count(reports, count) for count in range(sensors)})
        axes.set(title=data.title, xlabel=f"sensors faulty, of {sensors}", ylabel="accuracy")
    charts.add_legend(figure)
    return figure


def noise(every: Reports) -> Figure:
    figure = Figure((10, 6.5))
    for axes, (data, reports) in zip(figure.subplots(2, 2).flat, every.items(), strict=False):
        noisy = str(len(reports[0]["sensors"]) - 1)
        points = {
            fault["amount"]: means(
                charts.accuracies(one["faults"][name]["by_count"][noisy]) for one in reports
            )
            for name, fault in reports[0]["faults"].items()
            if fault["kind"] == "noise"
        }
        charts.draw_methods(axes, points)
        axes.set(title=data.title, xlabel="SNR (dB) of all sensors but one", ylabel="accuracy")
        axes.invert_xaxis()
    charts.add_legend(figure)
    return figure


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
