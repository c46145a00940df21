"""The report as one HTML file that needs nothing else."""

from collections.abc import Mapping
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from vedette_core.faults import KINDS
from vedette_tools.evaluation.outcome import LIKELIEST, NOT_BASELINES, VEDETTE
from vedette_tools.evaluation.report import charts
from vedette_tools.evaluation.report.headlines import event_headlines, fault_headlines


def percent(value: float | None, digits: int = 1) -> str:
    return "-" if value is None else f"{100 * value:.{digits}f}"


def tenths(value: float | None) -> str:
    return "-" if value is None else f"{value:.1f}"


def best_baseline(scores: Mapping[str, Any]) -> str:
    baselines = (method for method in scores if method not in NOT_BASELINES)
    return max(baselines, key=lambda method: scores[method]["accuracy"])


def load_template(name: str) -> Template:
    environment = Environment(
        loader=PackageLoader("vedette_tools.evaluation.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, "tenths": tenths, "best_baseline": best_baseline}
    return environment.get_template(name)


def render_page(report: Mapping[str, Any]) -> str:
    with charts.chart_style():
        figures = {
            "failed": charts.failed_sensors_chart(report),
            "noise": charts.noise_chart(report),
            "calibration": charts.calibration_chart(report),
            "curves": charts.curves_chart(report),
        }
        images = {name: figure and charts.data_url(figure) for name, figure in figures.items()}
    return load_template("report.html.j2").render(
        report,
        event_headlines=list(event_headlines(report)),
        fault_headlines=list(fault_headlines(report)),
        images=images,
        kinds=KINDS,
        ours=VEDETTE,
        likeliest=LIKELIEST,
        not_baselines=NOT_BASELINES,
    )
