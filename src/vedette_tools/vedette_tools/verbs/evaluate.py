"""`vedette evaluate`: how a model holds up when sensors fail, against simpler methods."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from vedette_tools.verbs import new_app

app = new_app()


class Split(str, Enum):
    """The rows of the labels file that are scored."""

    test = "test"
    validation = "validation"
    train = "train"
    all = "all"


@app.command()
def evaluate(
    model: Annotated[Path, typer.Argument(help="The model folder.")],
    data: Annotated[
        list[Path],
        typer.Argument(
            metavar="LABELS | BAG...",
            help="The labels file, or bags in which the sensors work if the model has no classes.",
        ),
    ],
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
    """Report events found, missed and false, the cost of faults, and what to record next."""
    from vedette import evaluating
    from vedette_tools.evaluation.report import health, terminal
    from vedette_tools.verbs.progress import progress_bar

    with progress_bar("Replaying with faults") as progress:
        report = evaluating.evaluate(
            model,
            data,
            out,
            split=split.value,
            faults=fault or (),
            quick=quick,
            baselines=baseline or (),
            train_baselines=train_baselines,
            rig=rig,
            seed=seed,
            jobs=jobs,
            progress=progress,
            announce=lambda text: typer.echo(text, err=True),
            warn=lambda note: None,  # The report shows its notes.
        )
    (terminal if report["classes"] else health).print_report(report)
    print(f"Wrote {out / 'report.html'} and {out / 'report.json'}.")
