"""How a model holds up when sensors fail, against simpler methods."""

from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path
from typing import Any

from fusion_node.model import FusionModel
from vedette.arguments import (
    Progress,
    StrPath,
    as_bags,
    as_labels_file,
    as_list,
    as_path,
    check_choice,
    check_counts,
    no_progress,
    optional_path,
)
from vedette.errors import Warn, needing_torch, warn_caller, warn_of
from vedette.models import load_model
from vedette_core.config.rig import Rig
from vedette_core.datasets.labels import LabelRow, load_labels
from vedette_core.errors import VedetteError
from vedette_tools.evaluation.baselines import trained
from vedette_tools.evaluation.baselines.methods import Methods
from vedette_tools.evaluation.outcome import VEDETTE
from vedette_tools.evaluation.report import contents, health
from vedette_tools.evaluation.study import Study, rows_by_bag
from vedette_tools.evaluation.trials import conditions


def evaluate(
    model: StrPath | FusionModel,
    labels: StrPath | Iterable[StrPath],
    out: StrPath | None = None,
    *,
    split: str = "test",
    faults: str | Iterable[str] = (),
    quick: bool = False,
    baselines: StrPath | Iterable[StrPath] = (),
    train_baselines: bool = False,
    rig: StrPath | None = None,
    seed: int = 0,
    jobs: int | None = 1,
    progress: Progress = no_progress,
    announce: Callable[[str], object] = lambda text: None,
    warn: Warn = warn_caller,
) -> dict[str, Any]:
    """Replay a split's bags with faults added, and return the contents of report.json.

    The folder `out` gets report.html and report.json. The options are the command's. `jobs` is
    the number of processes, or None for one for each core. `progress` counts bags, `announce` is
    told of the baselines being trained, and `warn` is given the report's notes.

    For a model with no classes, `labels` is a bag or several, in which the sensors work.
    """
    check_choice("split", split, ("test", "validation", "train", "all"))
    check_counts(0, seed=seed)
    check_counts(1, jobs=jobs)
    folder = optional_path("out", out)
    if folder:
        contents.check_destination(folder)
    elif train_baselines:
        raise VedetteError("trained baselines need a folder; give `out`")
    ours = load_model(model)
    wired = ours.rig_for(optional_path("rig", rig))
    if (wired.hop, wired.sensors.keys()) != (ours.rig.hop, ours.rig.sensors.keys()):
        raise VedetteError(
            f"{rig} has another hop or fewer sensors than the model; restore them, or evaluate "
            "the model that `vedette calibrate --rig` makes for it"
        )
    kinds = as_list(faults) or (conditions.QUICK_FAULTS if quick else conditions.EVERY_FAULT)
    trials = conditions.plan_trials(wired, kinds, most_subsets=3 if quick else 6, seed=seed)
    name = Path(ours.id if isinstance(model, FusionModel) else model)
    if not wired.classes:
        if as_list(baselines) or train_baselines or split != "test":
            raise VedetteError(
                "a model with no classes takes no split or baselines; leave them out"
            )
        bags = as_bags(labels)
        report = health.evaluate(
            ours, name, wired, bags, trials, seed=seed, jobs=jobs, progress=progress
        )
        if folder:
            contents.write_report(report, folder, health.render_page)
        warn_of(warn, *report["notes"])
        return report
    labels = as_labels_file(labels)
    rows = load_labels(labels, wired.classes)
    by_bag = rows_by_bag(rows, split, labels)
    study = Study(name, labels, split, wired, by_bag, trials, seed)
    folders = trained.find_models([as_path("baselines", one) for one in as_list(baselines)])
    models = {VEDETTE: ours} | trained.load_baselines(folders, ours)
    subspaces = {}
    if folder and train_baselines:
        training = rows_by_bag(rows, "train", labels)
        have = list(models.values())
        folders += _train_missing(have, wired, rows, folder / "baselines", announce)
        models |= trained.load_baselines(folders, ours)
        subspaces = trained.fit_subspaces(wired, models, training, seed)

    done = count()
    progress(next(done), len(by_bag))
    report = contents.evaluate(
        study, Methods(models, subspaces), jobs, lambda: progress(next(done), len(by_bag))
    )
    if folder:
        contents.write_report(report, folder)
    warn_of(warn, *report["notes"])
    return report


def _train_missing(
    have: list[FusionModel],
    rig: Rig,
    rows: list[LabelRow],
    folder: Path,
    announce: Callable[[str], object],
) -> list[Path]:
    """With the evaluated model's seed. Returns the new model folders."""
    recipes = {one.calibration.recipe for one in have}
    if missing := [name for name in trained.TABLE_RECIPES if name not in recipes]:
        with needing_torch():
            from vedette_training.baselines import train_baselines
            from vedette_training.fusion.recipes import find_recipe

        train_baselines(
            rig,
            rows,
            [find_recipe(name) for name in missing],
            folder,
            seed=have[0].training.get("seed", 0),
            on_recipe=lambda name: announce(f"Training the baseline {name}"),
            like=have[0],
        )
        announce(f"To use them again, add --baseline {folder}")
    return [folder / name for name in missing]
