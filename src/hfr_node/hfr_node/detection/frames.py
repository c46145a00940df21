"""An image, made ready for finding faces and for cutting them out."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from hfr_node.detection.yunet import Detection
from hfr_node.imaging import thermal
from hfr_node.imaging.alignment import align
from vedette_core.arrays import Array, Floats
from vedette_core.config.cameras import PALETTES, Modality, Palette

FALSE_COLOUR = (
    "the thermal image is in false colour, and no palette is declared; set `palette` to one of "
    + ", ".join(name for name in PALETTES if not name.endswith("_hot"))
    + ", or have the camera send grey"
)
_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


@dataclass(slots=True)
class Frame:
    """`pixels` are float32 warmth (H, W) for thermal, and otherwise grey or BGR bytes.

    They have been turned clockwise by `rotation` degrees from the image as it was published.
    """

    pixels: Array
    modality: Modality
    false_colour: bool = False
    rotation: int = 0

    @classmethod
    def of(cls, image: Array, modality: Modality, palette: Palette = "white_hot") -> "Frame":
        """From a grey (H, W) or BGR (H, W, 3) image of any depth."""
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
        """Height and width."""
        return self.pixels.shape[0], self.pixels.shape[1]

    def turned(self, rotation: int) -> "Frame":
        """Turned clockwise by a further 0, 90, 180 or 270 degrees."""
        if not rotation:
            return self
        pixels = cv2.rotate(self.pixels, _TURNS[rotation])
        return replace(self, pixels=pixels, rotation=(self.rotation + rotation) % 360)

    @property
    def to_published(self) -> Floats:
        """The 2x3 matrix from these pixels to the published image's."""
        bottom, right = self.shape[0] - 1, self.shape[1] - 1
        matrices = {
            0: ((1, 0, 0), (0, 1, 0)),
            90: ((0, 1, 0), (-1, 0, right)),
            180: ((-1, 0, right), (0, -1, bottom)),
            270: ((0, -1, bottom), (1, 0, 0)),
        }
        return np.array(matrices[self.rotation], np.float64)

    def as_published(self, face: Detection) -> Detection:
        """A face found in this frame, in the published image's pixels."""
        if not self.rotation:
            return face
        moved = face.moved(self.to_published)
        sides = face.box[:1:-1] if self.rotation % 180 else face.box[2:]
        return replace(moved, box=np.concatenate([moved.centre - sides / 2, sides]))

    def face(self, landmarks: Floats) -> Array:
        """The aligned face as BGR bytes (112, 112, 3). A thermal one sets its own contrast."""
        crop = align(self.pixels, landmarks)
        if self.modality == "thermal":
            crop = thermal.stretch(crop, *thermal.quantiles(crop[24:104, 20:92], 0.02, 0.995))
        return _bgr(crop)

    def picture(self) -> Array:
        """A BGR copy for people to look at, the way up that it was published."""
        pixels = self.turned(-self.rotation % 360).pixels
        if self.modality != "thermal":
            return _bgr(pixels).copy()
        return _bgr(thermal.stretch(pixels, *thermal.quantiles(pixels, 0.005, 0.999)))


def _bgr(image: Array) -> Array:
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
