"""`vedette replay`: the decisions that the live graph would make on some bags."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from vedette_core.faults import FAULT_HELP
from vedette_tools.verbs import new_app

app = new_app()


@app.command()
def replay(
    model: Annotated[
        Path, typer.Argument(help="A model folder, or the file of a rig with cameras only.")
    ],
    bags: Annotated[list[str], typer.Argument(help="Each is replayed from a clean state.")],
    out: Annotated[Path, typer.Option(help="A .jsonl, .csv or .mcap file.")],
    rig: Annotated[
        Path | None, typer.Option(help="A rig with other topics than the model's, or cameras.")
    ] = None,
    face_model: Annotated[Path | None, typer.Option(help="A face model folder.")] = None,
    gallery: Annotated[Path | None, typer.Option(help="The enrolled people.")] = None,
    fault: Annotated[list[str] | None, typer.Option(help=FAULT_HELP)] = None,
    seed: Annotated[int, typer.Option(min=0, help="For the faults.")] = 0,
    device: Annotated[str, typer.Option(help="cpu or cuda.")] = "cpu",
) -> None:
    """Run bags through a model and save its decisions."""
    from vedette.replaying import Replay
    from vedette_core.names import printable

    warnings: list[str] = []
    Replay(
        model,
        rig=rig,
        face_model=face_model,
        gallery=gallery,
        faults=fault or (),
        seed=seed,
        device=device,
        warn=warnings.append,
    ).write(bags, out)
    for warning in dict.fromkeys(warnings):
        print(f"warning: {printable(warning)}", file=sys.stderr)
    print(f"Wrote {out}")
