"""vedette import"""

from pathlib import Path
from typing import Annotated

import typer

from vedette_core.errors import VedetteError
from vedette_core.names import printable
from vedette_tools.importing.convert import LABELS, import_recordings
from vedette_tools.verbs import new_app
from vedette_tools.verbs.progress import progress_bar

app = new_app()


@app.command()
def import_csv(
    description: Annotated[
        Path, typer.Argument(help="A YAML file that says where each sensor's files are.")
    ],
    folder: Annotated[Path, typer.Argument(help="The folder of recordings.")],
    out: Annotated[Path, typer.Option(help="The folder for the bags and labels.csv.")],
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier import.")] = False,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Processes; by default up to one for each core.")
    ] = None,
) -> None:
    """Turn tables, sounds and videos into MCAP bags and a labels file."""
    if not force and out.is_dir() and any(out.iterdir()):
        raise VedetteError(f"{out} is not empty; choose another, or add --force to import into it")
    with progress_bar("Importing") as progress:
        progress(0, None)
        summary = import_recordings(description, folder, out, progress, jobs)
    for warning in dict.fromkeys(summary.warnings):
        typer.echo(f"warning: {printable(warning)}", err=True)
    labels = out / LABELS if summary.rows else "no labels"
    typer.echo(
        f"Wrote {summary.bags} bags ({summary.seconds / 60:.1f} min, {summary.messages:,} "
        f"messages) and {labels}"
    )
