"""From a model and labelled bags to report.json and report.html."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from vedette_core.errors import VedetteError
from vedette_core.files.atomic import atomic_path
from vedette_core.files.own_output import check_replaceable
from vedette_tools.evaluation.baselines.methods import Methods
from vedette_tools.evaluation.outcome import VEDETTE
from vedette_tools.evaluation.report.advice import record_next
from vedette_tools.evaluation.report.page import render_page
from vedette_tools.evaluation.scores.accuracy import AccuracyTally
from vedette_tools.evaluation.scores.detection import DetectionTally
from vedette_tools.evaluation.scores.events import EventTally
from vedette_tools.evaluation.scores.leakage import seen_in_training
from vedette_tools.evaluation.scores.timeline import Timelines
from vedette_tools.evaluation.scores.weak_points import WeakPoints
from vedette_tools.evaluation.study import Study, run_study

FORMAT = 2


def evaluate(
    study: Study, methods: Methods, jobs: int | None, on_bag: Callable[[], object]
) -> dict[str, Any]:
    """The contents of report.json."""
    rig, trials, model = study.rig, study.trials, methods.models[VEDETTE]
    groups = study.groups
    accuracy = None
    detection = DetectionTally(rig, trials, len(groups), study.seed)
    events, weak_points = EventTally(rig, model), WeakPoints(rig, trials)
    timelines = Timelines(rig, trials)
    notes = seen_in_training(methods.models, study)
    notes += _left_out(study, methods)
    recordings = 0
    for outcome, remarks in run_study(study, methods, jobs):
        notes += remarks
        if outcome:
            accuracy = accuracy or AccuracyTally(
                rig, trials, list(outcome.predictions), len(groups), study.seed
            )
            for tally in (events, weak_points, accuracy, detection, timelines):
                tally.add(outcome)
            recordings += 1
        on_bag()
    if accuracy is None:
        raise VedetteError(f"{study.labels_path}: there is no window to score; {notes[-1]}")
    report: dict[str, Any] = {
        "format": FORMAT,
        "model": {
            "path": str(study.model_path),
            "id": model.id,
            "recipe": model.calibration.recipe,
        },
        "baselines": {name: one.id for name, one in methods.models.items() if name != VEDETTE},
        "labels": str(study.labels_path),
        "split": study.split,
        "seed": study.seed,
        "credit": rig.credit,
        "classes": list(rig.classes),
        "sensors": list(rig.sensors),
        "window": rig.window,
        "hop": rig.hop,
        "windows": int(accuracy.healthy_totals.sum()),
        "recordings": recordings,
        "groups": int(np.count_nonzero(accuracy.healthy_totals)),
        "notes": notes,
        **events.summary(),
        **weak_points.summary(),
        **accuracy.summary(),
        **detection.summary(),
        **timelines.summary(),
        "curves": {
            name: one.training["curves"]
            for name, one in methods.models.items()
            if one.training.get("curves") and (name == VEDETTE or one.calibration.as_published)
        },
    }
    return report | {"record_next": record_next(report)}


def _left_out(study: Study, methods: Methods) -> list[str]:
    notes = []
    if len(study.by_bag) == 1 and study.needs_donors:
        notes.append("The fault `wrong` is left out: it needs a second bag in the split.")
    if len(methods.subspaces) == 1:
        notes.append(
            "Canonical correlation, discriminant analysis and dictionary learning are left out: "
            "the sensors have too many features."
        )
    return notes


def check_destination(folder: Path) -> None:
    """Refuse a place where the report would replace anything but an earlier one."""
    if folder.is_file():
        raise VedetteError(f"{folder} is a file; give a folder for the report")
    kind = "an earlier report of evaluate"
    check_replaceable(folder / "report.json", kind, _is_report)
    check_replaceable(
        folder / "report.html", kind, lambda file: b"<title>Vedette evaluation" in file.read_bytes()
    )


def _is_report(file: Path) -> bool:
    keys = json.loads(file.read_bytes()).keys()
    return bool(keys >= {"format", "healthy"} and keys & {"half_broken", "severe"})


def write_report(
    report: Mapping[str, Any], folder: Path, render: Callable[[Any], str] = render_page
) -> None:
    with atomic_path(folder) as draft:
        draft.mkdir()
        (draft / "report.json").write_text(json.dumps(report, indent=1, allow_nan=False) + "\n")
        (draft / "report.html").write_text(render(report), "utf-8", "replace")
