"""An image, made ready for finding faces and for cutting them out."""

from dataclasses import dataclass

import cv2
import numpy as np

from hfr_node import thermal
from hfr_node.alignment import align
from vedette_core.arrays import Array, Floats
from vedette_core.cameras import PALETTES, Modality, Palette

FALSE_COLOUR = (
    "the thermal image is in false colour, and no palette is declared; set `palette` to one of "
    + ", ".join(name for name in PALETTES if not name.endswith("_hot"))
    + ", or have the camera send grey"
)


@dataclass(slots=True)
class Frame:
    """`pixels` are float32 warmth (H, W) for thermal, and otherwise grey or BGR bytes."""

    pixels: Array
    modality: Modality
    false_colour: bool = False

    @classmethod
    def of(cls, image: Array, modality: Modality, palette: Palette = "white_hot") -> "Frame":
        if modality == "thermal":
            undeclared = palette.endswith("_hot") and thermal.has_colour(image)
            return cls(thermal.warmth(image, palette), modality, undeclared)
        if image.dtype != np.uint8:
            # Cameras put 10, 12 or 16 bits in the same encoding, and floats have no set range.
            image = thermal.as_floats(image)
            image = thermal.stretch(image, 0, *thermal.quantiles(image, 0.999))
        return cls(image, modality)

    @property
    def shape(self) -> tuple[int, int]:
        return self.pixels.shape[0], self.pixels.shape[1]

    def face(self, landmarks: Floats) -> Array:
        """The aligned face as BGR bytes (112, 112, 3). A thermal one sets its own contrast."""
        crop = align(self.pixels, landmarks)
        if self.modality == "thermal":
            crop = thermal.stretch(crop, *thermal.quantiles(crop[24:104, 20:92], 0.02, 0.995))
        return _bgr(crop)

    def picture(self) -> Array:
        """A BGR copy for people to look at."""
        if self.modality != "thermal":
            return _bgr(self.pixels).copy()
        return _bgr(thermal.stretch(self.pixels, *thermal.quantiles(self.pixels, 0.005, 0.999)))


def _bgr(image: Array) -> Array:
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
