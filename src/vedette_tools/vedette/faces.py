"""Enrols and identifies people in arrays and image files."""

from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias, get_args

import numpy as np

from hfr_node.detection.detector import CROWDED, MAX_FACES
from hfr_node.detection.frames import FALSE_COLOUR, Frame
from hfr_node.detection.upright import photograph_advice
from hfr_node.embedding.model import FaceModel
from hfr_node.identity import enrolment
from hfr_node.identity.gallery import Gallery
from hfr_node.identity.recogniser import Recogniser
from hfr_node.imaging.photographs import MAX_PHOTOGRAPH_PIXELS, read_image
from vedette.arguments import StrPath, as_list, as_path, check_choice, check_pixels, optional_path
from vedette.errors import Warn, warn_caller, warn_of
from vedette.sightings import Face
from vedette_core.arrays import Array
from vedette_core.config.cameras import PALETTES, ROTATIONS, WRONG_NAME_RATE, Modality, Palette
from vedette_core.errors import VedetteError

Image: TypeAlias = Array | StrPath


class Faces:
    """A gallery file and a face model folder; by default the commands' gallery, and SFace.

    An image is a file, or an array of uint8 or uint16: grey (H, W), or (H, W, 3) in BGR order.
    A thermal one may hold floats. `rotation` is the clockwise turn that makes it upright.
    `wrong_name_rate` is the share of strangers that may get a name.
    """

    def __init__(
        self,
        gallery: StrPath | None = None,
        *,
        face_model: StrPath | None = None,
        wrong_name_rate: float = WRONG_NAME_RATE,
        warn: Warn = warn_caller,
    ) -> None:
        if not 1e-9 <= wrong_name_rate <= 0.2:
            raise VedetteError(f"wrong_name_rate is {wrong_name_rate}; give 1e-9 to 0.2")
        self._gallery = Gallery(optional_path("gallery", gallery))
        self._model = FaceModel.load(optional_path("face_model", face_model))
        self._wrong_name_rate, self._warn = wrong_name_rate, warn
        self._recognisers: dict[Modality, Recogniser] = {}

    @property
    def gallery(self) -> Path:
        """The gallery file, which the first enrolment makes."""
        return self._gallery.path

    def enrol(
        self, name: str, images: Image | Iterable[Image], *, rotation: int = 0
    ) -> list[enrolment.Outcome]:
        """Add a person from visible-light images that show nobody else.

        Returns an outcome for each image. Each that is rejected is a warning too, and if all are,
        the gallery is unchanged.
        """
        check_choice("rotation", rotation, ROTATIONS)
        if not isinstance(name, str) or not (given := as_list(images)):
            raise VedetteError("give the person's name, and then at least one image")
        checked = [_checked(image, "visible") for image in given]
        outcomes = enrolment.enrol(name, checked, self._gallery, self._model, rotation)
        for outcome in outcomes:
            where = outcome.image if isinstance(outcome.image, Path) else f"image {outcome.image}"
            warn_of(
                self._warn,
                outcome.reason and f"{where} was rejected: {outcome.reason}",
                outcome.warning and f"{where} {outcome.warning}",
            )
        return outcomes

    def prepare(self, modality: Modality = "visible") -> None:
        """Load the networks and the gallery now, rather than in the first `identify`."""
        check_choice("modality", modality, get_args(Modality))
        if modality not in self._recognisers:
            self._recognisers[modality] = recogniser = Recogniser(
                self._model, self._existing(), [modality], wrong_name_rate=self._wrong_name_rate
            )
            nobody = "" if recogniser.entries else f"nobody is enrolled in {self.gallery}"
            warn_of(self._warn, nobody, recogniser.caveat(modality))

    def identify(
        self,
        image: Image,
        *,
        modality: Modality = "visible",
        palette: Palette = "white_hot",
        rotation: int = 0,
    ) -> list[Face]:
        """The faces in one image, from the left. `palette` is how a thermal one shows warmth."""
        check_choice("palette", palette, PALETTES)
        check_choice("rotation", rotation, ROTATIONS)
        source = _checked(image, modality)
        self.prepare(modality)
        recogniser = self._recognisers[modality]
        recogniser.refresh()
        pixels = read_image(source) if isinstance(source, Path) else source
        frame = Frame.of(pixels, modality, palette).turned(rotation)
        faces = recogniser.identify(frame)
        notes = [FALSE_COLOUR * bool(frame.false_colour), CROWDED * (len(faces) >= MAX_FACES)]
        if all(face.verdict.similarity is None for face in faces):
            notes.append(photograph_advice(recogniser.detector, frame))
        where = f"{source}: " if isinstance(source, Path) else ""
        warn_of(self._warn, *(note and where + note for note in notes))
        return list(map(Face.of, faces))

    def people(self) -> dict[str, int]:
        """Each enrolled name, and its number of photographs."""
        return self._existing().people()

    def rename(self, old: str, new: str) -> None:
        """Change a person's name."""
        self._existing().rename(old, new)

    def remove(self, name: str) -> None:
        """Erase a person from the gallery file."""
        self._existing().remove(name)

    def _existing(self) -> Gallery:
        return Gallery.existing(self.gallery)


def _checked(image: object, modality: Modality) -> Array | Path:
    if not isinstance(image, np.ndarray):
        return as_path("an image that is no NumPy array", image)
    check_pixels("the image", image, None if modality == "thermal" else ", in BGR order")
    is_image = image.ndim == 2 or image.shape[2:] == (3,)
    if not is_image or not 0 < image.shape[0] * image.shape[1] <= MAX_PHOTOGRAPH_PIXELS:
        raise VedetteError(
            f"the image has the shape {image.shape}; give grey (H, W) or BGR (H, W, 3) with 1 to "
            f"{MAX_PHOTOGRAPH_PIXELS:,} pixels, and several images as a list"
        )
    return np.ascontiguousarray(image, np.float32 if image.dtype.kind == "f" else None)
