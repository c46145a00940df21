"""`vedette train`: a fusion model from labelled bags."""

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
    labels: Annotated[Path, typer.Argument(help="The labels file, which names the bags.")],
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
    """Train a fusion model on labelled bags. Test groups are never read."""
    from vedette import training

    model = training.train(
        rig, labels, out, recipe=recipe, seed=seed, epochs=epochs, device=device, display=_display
    )
    _display(0).finished(model)
    print(f"Wrote model {model.id} to {out}. Next:")
    print(f"  {shlex.join(['vedette', 'evaluate', str(out), str(labels), '--out', 'report'])}")


def _display(epochs: int) -> "TrainingDisplay":
    """It imports torch, which is slow, so the arguments are checked first."""
    from vedette_tools.terminal.training_display import TrainingDisplay

    return TrainingDisplay(epochs)
