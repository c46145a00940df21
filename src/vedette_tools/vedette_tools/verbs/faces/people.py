"""The commands that enrol, list and identify people."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from hfr_node.identity.gallery import Gallery
from vedette_core.config.cameras import WRONG_NAME_RATE
from vedette_core.errors import VedetteError
from vedette_core.names import printable
from vedette_tools.verbs.faces.options import (
    AsJson,
    GalleryFile,
    Images,
    ModalityName,
    ModelFolder,
    PaletteName,
    Rotation,
)
from vedette_tools.verbs.faces.printing import note, say


def enrol(
    name: str,
    images: Images,
    gallery: GalleryFile = None,
    face_model: ModelFolder = None,
    modality: ModalityName = "visible",
    rotation: Rotation = "0",
    as_json: AsJson = False,
) -> None:
    """Add a person, or more photographs of one."""
    from vedette.faces import Faces

    if modality != "visible":
        raise VedetteError("enrol from visible photographs; that one gallery serves every modality")
    files = _files(images)
    faces = Faces(gallery, face_model=face_model, warn=lambda text: None)  # Outcomes say it all.
    outcomes = faces.enrol(name, files, rotation=int(rotation))
    for outcome in outcomes:
        text = f"rejected: {outcome.reason}" if outcome.reason else "enrolled"
        record = vars(outcome) | {"image": str(outcome.image), "enrolled": not outcome.reason}
        say(f"{outcome.image}: {text}", record if as_json else None)
        note(outcome.warning and f"{outcome.image} {outcome.warning}")
    if not (count := sum(not outcome.reason for outcome in outcomes)):
        raise VedetteError(f"no photograph of {name!r} could be used; the gallery is unchanged")
    if not as_json:
        say(f"Enrolled {name} from {count} of {len(outcomes)} photographs, in {faces.gallery}.")


def list_people(
    gallery: GalleryFile = None, face_model: ModelFolder = None, as_json: AsJson = False
) -> None:
    """Show who is enrolled."""
    store = Gallery.existing(gallery)
    if face_model:
        from hfr_node.embedding.model import FaceModel

        store.entries(FaceModel.load(face_model).backbone.id)
    people = store.people()
    for name, count in people.items():
        record = {"name": name, "photographs": count}
        say(f"{name}: {count} photograph{'s' * (count != 1)}", record if as_json else None)
    note("" if people else f"nobody is enrolled in {store.path}")


def rename(old: str, new: str, gallery: GalleryFile = None, as_json: AsJson = False) -> None:
    """Change a person's name."""
    Gallery.existing(gallery).rename(old, new)
    say(f"{old} is now {new}.", {"renamed": old, "to": new} if as_json else None)


def remove(name: str, gallery: GalleryFile = None, as_json: AsJson = False) -> None:
    """Erase a person."""
    store = Gallery.existing(gallery)
    store.remove(name)
    say(f"Erased {name} from {store.path}.", {"removed": name} if as_json else None)


def identify(
    images: Images,
    gallery: GalleryFile = None,
    face_model: ModelFolder = None,
    modality: ModalityName = "visible",
    palette: PaletteName = "white_hot",
    rotation: Rotation = "0",
    wrong_name_rate: Annotated[
        float, typer.Option(min=1e-9, max=0.2, help="The share of strangers that may get a name.")
    ] = WRONG_NAME_RATE,
    as_json: AsJson = False,
) -> None:
    """Say who is in each image."""
    from vedette.faces import Faces

    files = _files(images)
    known = Faces(gallery, face_model=face_model, wrong_name_rate=wrong_name_rate, warn=note)
    known.prepare(modality)
    failures = []
    for path in files:
        try:
            faces = known.identify(path, modality=modality, palette=palette, rotation=int(rotation))
        except VedetteError as error:
            failures.append(str(error))
            failed = {"image": str(path), "faces": [], "error": str(error)}
            say(str(error), failed if as_json else None)
            continue
        record = {"image": str(path), "faces": [face.as_json() for face in faces]}
        say(f"{path}: {'; '.join(map(str, faces)) or 'no face'}", record if as_json else None)
    if failures:
        raise VedetteError(printable(f"{len(failures)} of {len(files)} failed: {failures[0]}"))


def _files(paths: Iterable[Path]) -> list[Path]:
    from hfr_node.imaging.photographs import NOT_IMAGES, image_files, left_out, other_files

    files: list[Path] = []
    for path in paths:
        note(left_out(other_files(path), NOT_IMAGES) if path.is_dir() else "")
        if not (found := image_files(path) if path.is_dir() else [path]):
            raise VedetteError(f"{path} holds no images")
        files += found
    return files
