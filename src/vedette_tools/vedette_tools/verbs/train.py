"""`vedette train`: a fusion model from labelled bags."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from vedette_tools.verbs import new_app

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
    from vedette_core.config.rig import load_rig
    from vedette_core.datasets.labels import load_labels
    from vedette_training.fusion.recipes import find_recipe

    chosen = find_recipe(recipe)
    chosen = replace(chosen, epochs=epochs or chosen.epochs)
    loaded = load_rig(rig)
    rows = load_labels(labels, loaded.classes)

    from vedette_tools.terminal.training_display import TrainingDisplay
    from vedette_training.fusion import trainer

    with TrainingDisplay(chosen.epochs) as display:
        model = trainer.train(loaded, rows, out, chosen, seed=seed, device=device, observer=display)
    display.finished(model)
    print(f"Wrote model {model.id} to {out}. Next:")
    print(f"  {shlex.join(['vedette', 'evaluate', str(out), str(labels), '--out', 'report'])}")
