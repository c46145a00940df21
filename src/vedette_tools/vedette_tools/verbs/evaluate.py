"""`vedette evaluate`: how a model holds up when sensors fail, against simpler methods."""

from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vedette_tools.verbs import new_app

if TYPE_CHECKING:
    from fusion_node.model import FusionModel
    from vedette_core.config.rig import Rig
    from vedette_core.datasets.labels import LabelRow

app = new_app()


class Split(str, Enum):
    test = "test"
    validation = "validation"
    train = "train"
    all = "all"


@app.command()
def evaluate(
    model: Annotated[Path, typer.Argument(help="The model folder.")],
    labels: Annotated[Path, typer.Argument(help="The labels file, which names the bags.")],
    out: Annotated[Path, typer.Option(help="The folder for report.html and report.json.")],
    split: Annotated[
        Split, typer.Option(help="Choose settings on validation, and keep test for the end.")
    ] = Split.test,
    fault: Annotated[
        list[str] | None,
        typer.Option(help="Try only this KIND or KIND=AMOUNT, such as noise=-5. May be repeated."),
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Fewer kinds of fault, on fewer subsets of sensors.")
    ] = False,
    baseline: Annotated[
        list[Path] | None,
        typer.Option(help="A trained model to compare with, or a folder of them. May be repeated."),
    ] = None,
    train_baselines: Annotated[
        bool,
        typer.Option(
            "--train-baselines",
            help="Add the rest of the paper's Table I. Networks that --baseline does not give are "
            "trained into OUT/baselines, which needs PyTorch.",
        ),
    ] = False,
    rig: Annotated[
        Path | None, typer.Option(help="A rig with other topics than the model's.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 0,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Processes; by default one for each core, up to 8.")
    ] = None,
) -> None:
    """Replay labelled bags with faults added, and report against simpler methods."""
    from rich.console import Console
    from rich.progress import Progress

    from fusion_node.model import FusionModel
    from vedette_core.datasets.labels import load_labels
    from vedette_tools.evaluation.baselines import trained as baselines
    from vedette_tools.evaluation.baselines.methods import Methods
    from vedette_tools.evaluation.outcome import VEDETTE
    from vedette_tools.evaluation.report import contents as report
    from vedette_tools.evaluation.report.terminal import print_report
    from vedette_tools.evaluation.study import Study, rows_by_bag
    from vedette_tools.evaluation.trials import conditions as plan

    report.check_destination(out)
    ours = FusionModel.load(model)
    wired = ours.rig_for(rig)
    rows = load_labels(labels, wired.classes)
    faults = fault or (plan.QUICK_FAULTS if quick else plan.EVERY_FAULT)
    trials = plan.plan_trials(wired, faults, most_subsets=3 if quick else 6, seed=seed)
    by_bag = rows_by_bag(rows, split.value, labels)
    study = Study(model, labels, split.value, wired, by_bag, trials, seed)
    folders = baselines.find_models(baseline or ())
    models = {VEDETTE: ours} | baselines.load_baselines(folders, ours)
    subspaces = {}
    if train_baselines:
        training = rows_by_bag(rows, "train", labels)
        folders += _train_missing(list(models.values()), wired, rows, out / "baselines")
        models |= baselines.load_baselines(folders, ours)
        subspaces = baselines.fit_subspaces(wired, models, training, seed)

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Replaying with faults", total=len(by_bag))
        found = report.evaluate(
            study, Methods(models, subspaces), jobs, lambda: progress.advance(task)
        )
    report.write_report(found, out)
    print_report(found)
    print(f"Wrote {out / 'report.html'} and {out / 'report.json'}.")


def _train_missing(
    have: "list[FusionModel]", rig: "Rig", rows: "list[LabelRow]", folder: Path
) -> list[Path]:
    """With the evaluated model's seed. Returns the new model folders."""
    from vedette_tools.evaluation.baselines.trained import TABLE_RECIPES

    missing = [
        name for name in TABLE_RECIPES if all(one.calibration.recipe != name for one in have)
    ]
    if missing:
        from vedette_training.baselines import train_baselines
        from vedette_training.fusion.recipes import find_recipe

        train_baselines(
            rig,
            rows,
            [find_recipe(name) for name in missing],
            folder,
            seed=have[0].training.get("seed", 0),
            on_recipe=lambda name: typer.echo(f"Training the baseline {name}", err=True),
        )
        typer.echo(f"To use them again, add --baseline {folder}", err=True)
    return [folder / name for name in missing]
