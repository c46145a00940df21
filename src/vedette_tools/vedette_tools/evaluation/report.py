"""From a model and labelled bags to report.json and report.html."""

import json
import os
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fusion_node.model import FusionModel
from vedette_core.atomic import atomic_path
from vedette_core.errors import VedetteError
from vedette_core.labels import LabelRow
from vedette_core.rig import Rig
from vedette_tools.evaluation.accuracy import AccuracyTally
from vedette_tools.evaluation.detection import DetectionTally
from vedette_tools.evaluation.donors import find_donors
from vedette_tools.evaluation.judging import judge
from vedette_tools.evaluation.methods import Methods
from vedette_tools.evaluation.outcome import VEDETTE
from vedette_tools.evaluation.page import render_page
from vedette_tools.evaluation.plan import Trial
from vedette_tools.evaluation.recording import Networks, Recording
from vedette_tools.evaluation.targets import judge_targets
from vedette_tools.evaluation.timeline import Timelines

FORMAT = 1
_FEW_GROUPS = 5


@dataclass(frozen=True)
class Study:
    """What is evaluated. `by_bag` holds the split's rows."""

    model_path: Path
    labels_path: Path
    split: str
    rig: Rig
    by_bag: Mapping[Path, Sequence[LabelRow]]
    trials: Sequence[Trial]
    seed: int


def rows_by_bag(rows: Iterable[LabelRow], split: str, path: Path) -> dict[Path, list[LabelRow]]:
    by_bag: dict[Path, list[LabelRow]] = {}
    for row in rows:
        if split in (row.split, "all"):
            by_bag.setdefault(row.bag, []).append(row)
    if not by_bag:
        raise VedetteError(
            f"{path} has no {split} rows; write {split} in some rows' split column, "
            "or choose other rows with --split"
        )
    return by_bag


def evaluate(
    study: Study, methods: Methods, on_bag: Callable[[], object] = lambda: None
) -> dict[str, Any]:
    """The contents of report.json."""
    rig, trials, model = study.rig, study.trials, methods.models[VEDETTE]
    groups = sorted({row.group for rows in study.by_bag.values() for row in rows})
    networks = Networks(rig, list(methods.models.values()))
    shapes = {name: layout.source for name, layout in model.layouts.items()}
    needs_donors = any(trial.condition and trial.condition.kind == "wrong" for trial in trials)
    accuracy = None
    detection, timelines = (
        DetectionTally(rig, trials, len(groups), study.seed),
        Timelines(rig, trials),
    )
    notes = _seen_in_training(methods.models, groups)
    recordings = 0
    for path, rows in study.by_bag.items():
        name = Path(os.path.relpath(path, study.labels_path.parent)).as_posix()
        seed = bag_seed(study.seed, name)
        rng = np.random.default_rng(seed)
        donors = find_donors(path, study.by_bag, rig, shapes, rng) if needs_donors else {}
        recording = Recording(path, rows, networks, trials, donors, seed)
        notes += recording.notes
        if any(recording.labels):
            outcome = judge(name, recording, trials, methods, groups)
            accuracy = accuracy or AccuracyTally(
                rig, trials, list(outcome.predictions), len(groups), study.seed
            )
            for tally in (accuracy, detection, timelines):
                tally.add(outcome)
            recordings += 1
        else:
            notes.append(f"{path}: no {rig.window:g} s window fits inside its labels")
        on_bag()
    if accuracy is None:
        raise VedetteError(f"{study.labels_path}: there is no window to score; {notes[-1]}")
    scored_groups = int(np.count_nonzero(accuracy.healthy_totals))
    if scored_groups < _FEW_GROUPS:
        notes.append(f"Intervals from {scored_groups} group(s) say little; label more runs.")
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
        "groups": scored_groups,
        "notes": notes,
        "targets": [],
        **accuracy.summary(),
        **detection.summary(),
        **timelines.summary(),
        "curves": {
            name: one.training["curves"]
            for name, one in methods.models.items()
            if one.training.get("curves") and (name == VEDETTE or one.calibration.as_published)
        },
    }
    return report | {"targets": judge_targets(accuracy, report)}


def bag_seed(seed: int, name: str) -> int:
    """Each bag has its own noise, which stays the same when other bags come and go."""
    return zlib.crc32(os.fsencode(f"{seed}:{name}"))


def write_report(report: Mapping[str, Any], folder: Path) -> None:
    with atomic_path(folder) as draft:
        draft.mkdir()
        (draft / "report.json").write_text(json.dumps(report, indent=1, allow_nan=False) + "\n")
        (draft / "report.html").write_text(render_page(report), "utf-8", "replace")


def _seen_in_training(models: Mapping[str, FusionModel], groups: Sequence[str]) -> list[str]:
    notes = []
    for name, model in models.items():
        for split, used in model.training.get("groups", {}).items():
            if seen := sorted(set(used) & set(groups)):
                notes.append(
                    f"{name} had {len(seen)} of these groups, such as {seen[0]!r}, as its "
                    f"{split} data, so its scores are too high."
                )
    return notes
