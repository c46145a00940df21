"""The arguments that the face commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from vedette_core.config.cameras import Modality, Palette
from vedette_training.faces.recipes import RecipeName

Images = Annotated[list[Path], typer.Argument(help="Image files, or folders of them.")]
Data = Annotated[Path, typer.Argument(help="A folder of PERSON/visible/* and PERSON/MODALITY/*.")]
GalleryFile = Annotated[
    Path | None,
    typer.Option(
        "--gallery", help="The gallery file. [default: ~/.local/share/vedette/gallery.db]"
    ),
]
ModelFolder = Annotated[
    Path | None, typer.Option("--face-model", help="A folder made by `vedette faces train`.")
]
ModalityName = Annotated[Modality, typer.Option("--modality", help="What the images show.")]
PaletteName = Annotated[Palette, typer.Option("--palette", help="How thermal images show warmth.")]
Rotation = Annotated[
    Literal["0", "90", "180", "270"],
    typer.Option("--rotation", help="The clockwise turn that makes the images upright."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, a line for each item.")]
RecipeChoice = Annotated[RecipeName, typer.Option("--recipe", help="The paper's is slower.")]
Steps = Annotated[int | None, typer.Option(min=1, help="Training steps. [default: by the data]")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1)]
