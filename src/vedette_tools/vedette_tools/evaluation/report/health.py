"""The report on a model with no classes: its contents, its page and its lines in the terminal."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from fusion_node.decision.decider import Decider
from fusion_node.model import FusionModel
from vedette_core.bags import Bag
from vedette_core.bags.fingerprint import fingerprint
from vedette_core.config.rig import Rig
from vedette_core.errors import VedetteError
from vedette_core.names import printable
from vedette_tools.evaluation import unlabelled
from vedette_tools.evaluation.report.contents import FORMAT
from vedette_tools.evaluation.report.headlines import Headline
from vedette_tools.evaluation.report.page import load_template, percent
from vedette_tools.evaluation.study import count_jobs
from vedette_tools.evaluation.trials.conditions import Trial
from vedette_tools.processes.workers import map_in_workers

_MOST_FAILURES = 10


def evaluate(
    model: FusionModel,
    name: Path,
    rig: Rig,
    bags: Sequence[Path],
    trials: Sequence[Trial],
    *,
    seed: int,
    jobs: int | None,
    progress: Callable[[int, int], object],
) -> dict[str, Any]:
    """The contents of report.json. Only the trials that break one sensor are run."""
    notes = []
    for path in bags:
        with Bag(path) as bag:
            if fingerprint(bag, rig) in model.training["bags"]:
                notes.append(f"The model was trained on {path}, so its false failures are too few.")
    if len(bags) == 1 and any(one.condition and one.condition.kind == "wrong" for one in trials):
        notes.append("The fault `wrong` is left out: it needs a second bag.")
    single = [trial for trial in trials if len(trial.broken) < 2]
    work, findings = partial(_examine, model, rig, bags, single, seed), []
    progress(0, len(bags))
    with closing(map_in_workers(work, range(len(bags)), count_jobs(jobs))) as answers:
        for found in answers:
            findings.append(found)
            progress(len(findings), len(bags))
    figures = unlabelled.summarise(rig, findings)
    if not figures["windows"]:
        raise VedetteError(f"there is no window to score; {figures['notes'][-1]}")
    return {
        "format": FORMAT,
        "model": {"path": str(name), "id": model.id, "recipe": model.calibration.recipe},
        "bags": list(map(str, bags)),
        "seed": seed,
        "credit": rig.credit,
        "classes": [],
        "sensors": list(rig.sensors),
        **figures,
        "notes": notes + figures["notes"],
    }


def _examine(
    model: FusionModel, rig: Rig, bags: Sequence[Path], trials: Sequence[Trial], seed: int, at: int
) -> unlabelled.Findings:
    with threadpool_limits(1):
        recording = unlabelled.read_bag(model, rig, bags, trials, seed, at)
        return unlabelled.examine(bags[at], recording, trials, partial(Decider, model))


def _headlines(report: Mapping[str, Any]) -> list[Headline]:
    healthy, severe = report["healthy"], report["severe"]
    headlines = [
        Headline(
            "False sensor failures",
            f"{healthy['false_failures_an_hour']:.1f} an hour",
            f"{healthy['false_failures']} for damage in {60 * report['hours']:.1f} min",
        )
    ]
    if severe["windows"]:
        flagged, blamed = percent(severe["windows_flagged"]), percent(severe["peers_blamed"])
        headlines += [
            Headline("Severe faults flagged", f"{flagged}%", f"of {severe['windows']:,} windows"),
            Headline("A healthy sensor blamed", f"{blamed}%", "of the same windows"),
        ]
    return headlines


def render_page(report: Mapping[str, Any]) -> str:
    """The report as one HTML file."""
    return load_template("health.html.j2").render(report, headlines=_headlines(report))


def print_report(report: Mapping[str, Any]) -> None:
    """Its main figures."""
    lines = [f"{title}: {answer} ({detail})" for title, answer, detail in _headlines(report)]
    lines += [
        f"  {one['sensor']} at {one['second']:.0f} s of {one['bag']}, {one['reason']}"
        for one in report["healthy"]["failures"][:_MOST_FAILURES]
    ]
    lines += [
        "",
        f"{'fault':<16}{'flagged %':>10}{'disputed %':>12}{'peer blamed %':>15}  worst sensor",
    ]
    for fault, score in report["detection"].items():
        by_sensor = {name: own for name, own in score["by_sensor"].items() if own["windows"]}
        worst = min(by_sensor, key=lambda name: by_sensor[name]["windows_flagged"], default="")
        missed = f"{worst} {percent(by_sensor[worst]['windows_flagged'])}" if worst else ""
        flagged, blamed = percent(score["windows_flagged"]), percent(score["peers_blamed"])
        disputed = percent(score["windows_disputed"])
        lines.append(f"{fault:<16}{flagged:>10}{disputed:>12}{blamed:>15}  {missed}")
    lines += ["", *(f"note: {note}" for note in report["notes"])]
    print(*map(printable, lines), sep="\n")
