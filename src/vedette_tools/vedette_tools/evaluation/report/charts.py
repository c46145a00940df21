"""The report's charts, drawn from the contents of report.json."""

import base64
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from vedette_tools.evaluation.outcome import FIXED_DOC, LIKELIEST, ORACLE, PAPER, RIVAL, VEDETTE

BLUE, ORANGE = "#0b5cad", "#d55e00"
# The methods that charts show. Colours are safe for colour-blind readers, and markers differ too.
LINES: dict[str, dict[str, Any]] = {
    VEDETTE: {"color": BLUE, "marker": "o", "linewidth": 2.6, "zorder": 5},
    LIKELIEST: {"color": BLUE, "linestyle": ":", "linewidth": 2, "zorder": 4},
    ORACLE: {"color": "#1c2430", "linestyle": "--"},
    RIVAL: {"color": ORANGE, "marker": "s"},
    "concatenation": {"color": "#e69f00", "marker": "D"},
    FIXED_DOC: {"color": "#56b4e9", "marker": "v"},
    "Dempster-Shafer": {"color": "#009e73", "marker": "^"},
    "averaging": {"color": "#8a93a0", "marker": "x"},
    PAPER: {"color": "#cc79a7", "marker": "P"},
}
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # Users' names may hold dollar signs.
    "svg.fonttype": "none",
    "svg.hashsalt": "vedette",
    "font.size": 9.5,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8a93a0",
    "axes.grid": True,
    "grid.color": "#e8ebef",
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "lines.markersize": 4.5,
    "figure.constrained_layout.use": True,
}
_MOST_PANELS = 6
_CALIBRATION_PARTS = ("confidence", "accuracy", "windows")


@contextmanager
def chart_style() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def data_url(figure: Figure) -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def draw_methods(axes: Axes, points: Mapping[float, Mapping[str, float]]) -> None:
    """`points` maps each x to every method's accuracy."""
    places = sorted(points)
    for method, style in LINES.items():
        if method in points[places[0]]:
            axes.plot(places, [points[x][method] for x in places], label=method, **style)
    axes.set_xticks(places)
    axes.yaxis.set_major_formatter(lambda value, _: f"{100 * value:g}%")


def add_legend(figure: Figure) -> None:
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)


def accuracies(scores: Mapping[str, Any]) -> dict[str, float]:
    return {method: score["accuracy"] for method, score in scores.items()}


def failed_sensors_chart(report: Mapping[str, Any]) -> Figure | None:
    by_count = {int(count): scores for count, scores in report["failed_sensors"].items()}
    if len(by_count) > 2:
        del by_count[len(report["sensors"])]  # With none left, the scale would hide the rest.
    if not by_count:
        return None
    figure = Figure((10, 4.2))
    axes = figure.subplots()
    draw_methods(axes, {count: accuracies(scores) for count, scores in by_count.items()})
    intervals = [scores[VEDETTE]["interval"] for scores in by_count.values()]
    if all(intervals):
        low, high = zip(*intervals, strict=True)
        axes.fill_between(list(by_count), low, high, color=BLUE, alpha=0.1, linewidth=0)
    axes.set(xlabel="sensors faulty", ylabel="accuracy")
    add_legend(figure)
    return figure


def noise_chart(report: Mapping[str, Any]) -> Figure | None:
    """As the paper's figures 12 and 13: every sensor but one is noisy."""
    sweep = [fault for fault in report["faults"].values() if fault["kind"] == "noise"]
    if len(sweep) < 2:
        return None
    panels: dict[str, dict[float, Mapping[str, float]]] = {}
    for fault in sweep:
        scores = accuracies(fault["by_count"]["1"])
        panels.setdefault("one sensor noisy (mean)", {})[fault["amount"]] = scores
        for trial in fault["by_sensors"]:
            clean = [name for name in report["sensors"] if name not in trial["sensors"]]
            if len(clean) <= 1:
                title = f"only {clean[0]} clean" if clean else "every sensor noisy"
                scores = {m: one for m, one in trial["accuracy"].items() if clean or m != ORACLE}
                panels.setdefault(title, {})[fault["amount"]] = scores
    shown = list(panels.items())[:_MOST_PANELS]
    rows = 1 + (len(shown) > 3)
    figure = Figure((10, 0.6 + 2.8 * rows))
    grid: Sequence[Axes] = list(figure.subplots(rows, 3, squeeze=False).flat)
    for axes, (title, points) in zip(grid, shown, strict=False):
        draw_methods(axes, points)
        axes.set(title=title, xlabel="SNR (dB)")
        axes.invert_xaxis()
    for axes in grid[len(shown) :]:
        axes.set_visible(False)
    add_legend(figure)
    return figure


def calibration_chart(report: Mapping[str, Any]) -> Figure:
    figure = Figure((10, 3.4))
    titles = {"healthy": "healthy", "half_broken": f"{report['half_broken']['sensors']} faulty"}
    for axes, (key, title) in zip(figure.subplots(1, 2, sharey=True), titles.items(), strict=True):
        bins, error = (report["calibration"][key][part] for part in ("bins", "expected_error"))
        axes.plot([0, 1], [0, 1], color="#8a93a0", linestyle="--", linewidth=1)
        if bins:
            x, y, sizes = ([one[part] for one in bins] for part in _CALIBRATION_PARTS)
            axes.plot(x, y, color=BLUE)
            axes.scatter(x, y, [10 + 300 * size / sum(sizes) for size in sizes], BLUE, zorder=3)
            title += f": expected error {error:.1%}"
        axes.set(title=title, xlabel="probability of the label", ylabel="accuracy")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
    return figure


def draw_curves(panels: Sequence[Axes], curves: Sequence[Mapping[str, Any]]) -> None:
    """The three panels of the paper's figures 9 to 11, for one training run."""
    losses, distances, accuracy = panels
    epochs = [point["epoch"] for point in curves]
    for axes, key, colour in (
        (losses, "wasserstein", BLUE),
        (losses.twinx(), "commutation", ORANGE),
    ):
        axes.plot(epochs, [point[key] for point in curves], color=colour)
        axes.set_ylabel(key, color=colour)
        axes.grid(axes is losses)
    losses.set_xlabel("epoch")
    distances.plot(curves[-1]["distance_by_feature"], color=BLUE, linewidth=0.7)
    distances.set(xlabel="hidden feature", ylabel="distance between sensors", ylim=(0, None))
    names = list(curves[0]["train_accuracy"])
    lines = [
        accuracy.plot(epochs, [point["train_accuracy"][name] for point in curves])[0]
        for name in names
    ]
    accuracy.legend(lines[:_MOST_PANELS], names[:_MOST_PANELS], fontsize=7.5)
    accuracy.set(xlabel="epoch", ylabel="training accuracy")
    accuracy.yaxis.set_major_formatter(PercentFormatter(1))


def curves_chart(report: Mapping[str, Any]) -> Figure | None:
    runs = report["curves"]
    if not runs:
        return None
    figure = Figure((10, 2.5 * len(runs)))
    grid = figure.subplots(len(runs), 3, squeeze=False)
    for panels, (name, curves) in zip(grid, runs.items(), strict=True):
        draw_curves(panels, curves)
        panels[1].set_title(name, fontweight="bold")
    return figure
