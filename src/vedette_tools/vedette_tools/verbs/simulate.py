"""`vedette simulate`: bags, a rig and labels to try everything else on."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from vedette_tools.verbs import new_app
from vedette_tools.verbs.progress import progress_bar

app = new_app()


@app.command()
def simulate(
    scenario: Annotated[
        Literal["perimeter", "orbit"],
        typer.Argument(
            help="perimeter: a geophone, a microphone and a camera. "
            "orbit: two radars and a telescope."
        ),
    ] = "perimeter",
    out: Annotated[Path, typer.Option(help="A new or empty folder.")] = Path("simulated"),
    runs: Annotated[
        int, typer.Option(min=3, max=2000, help="Bags, each with its own conditions.")
    ] = 100,
    seconds: Annotated[int, typer.Option(min=1, max=86_400, help="The length of a run.")] = 60,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Write simulated bags with their rig and labels."""
    from fusion_node.simulation import SCENARIOS
    from fusion_node.simulation.bags import write_data_set

    with progress_bar("Simulating") as progress:
        progress(0, runs)
        rows = write_data_set(
            SCENARIOS[scenario], out, runs=runs, seconds=seconds, seed=seed, progress=progress
        )
    train = shlex.join(["vedette", "train", str(out / "rig.yaml"), str(out / "labels.csv")])
    print(f"Wrote {runs} simulated runs with {len(rows)} labelled scenes to {out}. Next:")
    print(f"  {train} --out model")
