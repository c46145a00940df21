"""`vedette train`: a model of the sensors' health, or of labelled classes too."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vedette_tools.verbs import new_app

if TYPE_CHECKING:
    from vedette_tools.terminal.training_display import TrainingDisplay

app = new_app()


@app.command()
def train(
    rig: Annotated[Path, typer.Argument(help="The rig file.")],
    data: Annotated[
        list[Path],
        typer.Argument(
            metavar="BAG... | LABELS",
            help="Bags in which the sensors work, or the labels file if the rig has classes.",
        ),
    ],
    out: Annotated[Path, typer.Option(help="The model folder to write.")],
    recipe: Annotated[
        str, typer.Option(help="default, or paper for the method as published.")
    ] = "default",
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 0,
    epochs: Annotated[
        int | None, typer.Option(min=1, help="The most epochs; by default the recipe's.")
    ] = None,
    device: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "auto",
) -> None:
    """Learn the sensors' health from bags, or classes too from labels. Test groups are not read."""
    from vedette import training
    from vedette_tools.terminal.health_summary import print_learnt

    model = training.train(
        rig,
        data,
        out,
        recipe=recipe,
        seed=seed,
        epochs=epochs,
        device=device,
        display=_display,
        warn=lambda note: None,  # The summary shows them.
    )
    if model.rig.classes:
        _display(0).finished(model)
        next_step = ["evaluate", str(out), str(data[0]), "--out", "report"]
    else:
        print_learnt(model)
        next_step = ["run", "--model", str(out)]
    print(f"Wrote model {model.id} to {out}. Next:")
    print(f"  {shlex.join(['vedette', *next_step])}")


def _display(epochs: int) -> "TrainingDisplay":
    """It imports torch, which is slow, so the arguments are checked first."""
    from vedette_tools.terminal.training_display import TrainingDisplay

    return TrainingDisplay(epochs)
