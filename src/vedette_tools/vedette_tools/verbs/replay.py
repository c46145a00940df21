"""`vedette replay`: the decisions that the live graph would make on some bags."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from vedette_core.errors import VedetteError
from vedette_core.faults import FAULT_HELP, parse_fault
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
    from fusion_node.model import FusionModel
    from vedette_core.config.rig import load_rig
    from vedette_core.names import printable
    from vedette_tools.replay.output import find_writer
    from vedette_tools.replay.steps import Replayer

    for bag in bags:
        if out.resolve().is_relative_to(Path(bag).resolve()) and out.suffix.lower() == ".mcap":
            raise VedetteError(f"--out {out} would alter the bag {bag}; choose another path")
    write = find_writer(out)
    if model.suffix.lower() in (".yaml", ".yml") and not model.is_dir():
        loaded, wiring = None, load_rig(model)
        if wiring.sensors or not wiring.faces:
            raise VedetteError(
                f"{model} is a rig; give the model folder here, and the rig with --rig"
            )
    else:
        loaded = FusionModel.load(model)
        wiring = loaded.rig_for(rig)
    if (face_model or gallery) and not wiring.faces:
        raise VedetteError("faces need cameras; give --rig a rig that has a `faces` section")
    replayer = Replayer(
        loaded,
        wiring,
        face_model=face_model,
        gallery=gallery,
        faults=[parse_fault(text) for text in fault or ()],
        seed=seed,
        device=device,
    )
    write(out, wiring, ((bag, *result) for bag in bags for result in replayer.results(Path(bag))))
    for warning in dict.fromkeys(replayer.warnings):
        print(f"warning: {printable(warning)}", file=sys.stderr)
    print(f"Wrote {out}")
