"""`vedette calibrate`: a model fitted to a changed robot, from bags with no labels."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from vedette_tools.verbs import new_app

app = new_app()


@app.command()
def calibrate(
    model: Annotated[Path, typer.Argument(help="A model folder. It is not changed.")],
    bags: Annotated[list[Path], typer.Argument(help="A few minutes in which every sensor works.")],
    out: Annotated[Path, typer.Option(help="The model folder to write.")],
    rig: Annotated[
        Path | None, typer.Option(help="A rig with other topics, fewer sensors or new ones.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="For a new sensor.")] = 0,
) -> None:
    """Fit a model to a second robot, a new site, a moved mount or a new sensor, with no labels."""
    from vedette import calibrating
    from vedette_core.names import printable

    def warn(text: str) -> None:
        print(f"warning: {printable(text)}", file=sys.stderr)

    result = calibrating.calibrate(model, bags, out, rig=rig, seed=seed, warn=warn)
    for change in result.changes:
        print(printable(change))
    print(f"Wrote model {result.model.id} to {out}")
