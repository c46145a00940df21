"""What `vedette faces evaluate` writes: report.json, report.html and two plots."""

import json
from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from PIL import Image

from vedette_core.errors import VedetteError
from vedette_core.files.atomic import atomic_path
from vedette_core.files.own_output import check_replaceable
from vedette_tools.evaluation.report.charts import BLUE, ORANGE, chart_style, data_url
from vedette_tools.evaluation.report.page import percent
from vedette_training.faces.evaluate import Evaluation, Result

FORMAT = 1
_COLOURS = {"no adapter": "#8a93a0", "mean-centring": ORANGE, "CAIM": BLUE}
_RANKS_SHOWN = 20


def as_json(evaluation: Evaluation) -> dict[str, Any]:
    """The content of report.json."""

    def figures(results: Mapping[str, Result]) -> dict[str, Any]:
        return {
            name: {key: asdict(figure) for key, figure in result.figures.items()}
            for name, result in results.items()
        }

    tables = {"methods": figures(evaluation.methods), "ablations": figures(evaluation.ablations)}
    return {"format": FORMAT} | vars(evaluation) | tables


def check_destination(out: Path) -> None:
    """Refuse a folder in which the report would replace anything but an earlier face report."""
    if out.is_file():
        raise VedetteError(f"{out} is a file; give a folder for the report")
    keys = {field.name for field in fields(Evaluation)}

    def is_plot(file: Path) -> bool:
        with Image.open(file, formats=["PNG"]) as plot:
            is_like_ours = "Matplotlib" in plot.info["Software"]
        return is_like_ours and (out / "report.json").stat().st_size > 0

    tests = {
        "report.json": lambda file: json.loads(file.read_bytes()).keys() >= keys,
        "report.html": lambda file: b"<title>Vedette faces: " in file.read_bytes(),
        "roc.png": is_plot,
        "cmc.png": is_plot,
    }
    for name, is_own in tests.items():
        check_replaceable(out / name, "part of an earlier face report", is_own)


def write_report(evaluation: Evaluation, out: Path) -> None:
    """Write the four files into the folder `out`, replacing only an earlier report."""
    check_destination(out)
    report = as_json(evaluation)
    environment = Environment(
        loader=PackageLoader("vedette_tools", "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["percent"] = percent
    with atomic_path(out) as draft, chart_style():
        draft.mkdir()
        plots = {"roc": _roc(evaluation), "cmc": _cmc(evaluation)}
        for name, plot in plots.items():
            plot.axes[0].legend(loc="lower right")
            plot.savefig(draft / f"{name}.png", dpi=150)
        page = environment.get_template("face_report/report.html.j2").render(
            report, plots={name: data_url(plot) for name, plot in plots.items()}
        )
        (draft / "report.html").write_text(page, encoding="utf-8")
        (draft / "report.json").write_text(json.dumps(report, indent=1) + "\n")


def _plot(evaluation: Evaluation, title: str, x: str, y: str) -> tuple[Figure, Any]:
    figure = Figure(figsize=(5, 3.6))
    kind = "simulated " * evaluation.synthetic + evaluation.modality.replace("_", " ")
    axes = figure.add_subplot(title=f"{title}: {kind}, {evaluation.people} people")
    axes.set(xlabel=x, ylabel=y)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure, axes


def _roc(evaluation: Evaluation) -> Figure:
    figure, axes = _plot(evaluation, "ROC", "false accept rate", "verification rate")
    for name, result in evaluation.methods.items():
        axes.step(*result.comparison.roc(), where="post", label=name, color=_COLOURS[name])
    rarest = 1 / (evaluation.probes * (evaluation.people - 1) + 1)
    axes.set(xscale="log", xlim=(rarest, 1), ylim=(0, 1.02))
    axes.xaxis.set_major_formatter(lambda rate, _: f"{100 * rate:g}%")
    axes.xaxis.set_minor_formatter("")
    return figure


def _cmc(evaluation: Evaluation) -> Figure:
    figure, axes = _plot(evaluation, "CMC", "rank", "identification rate")
    for name, result in evaluation.methods.items():
        rates = result.comparison.cmc()[:_RANKS_SHOWN]
        axes.plot(range(1, len(rates) + 1), rates, "o-", label=name, color=_COLOURS[name])
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlim(left=0.5)
    axes.set_ylim(top=1.005)
    return figure
