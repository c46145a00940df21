"""Faces as callers get them: the JSON's fields as attributes, and no pixels."""

from dataclasses import dataclass
from typing import Any

from hfr_node.identity import records
from vedette_core.arrays import Floats
from vedette_core.units import SECOND


class Face(records.Face):
    """One face. Its place is in the pixels of the image as it was given."""

    @classmethod
    def of(cls, face: records.Face) -> "Face":
        """The same face, with this class's attributes."""
        return cls(face.detection, face.verdict, face.track)

    @property
    def status(self) -> records.Status:
        """known, stranger, poor_quality or uncalibrated."""
        return self.verdict.status

    @property
    def name(self) -> str | None:
        """The person, if the status is known."""
        return self.verdict.name

    @property
    def similarity(self) -> float | None:
        """The cosine to the nearest enrolled person, if anyone was compared."""
        return self.verdict.similarity

    @property
    def reason(self) -> str:
        """Why the face was compared with nobody."""
        return self.verdict.reason

    @property
    def box(self) -> Floats:
        """x, y, width and height."""
        return self.detection.box

    @property
    def landmarks(self) -> Floats:
        """(5, 2): the eyes, the nose and the corners of the mouth."""
        return self.detection.landmarks


@dataclass(frozen=True)
class Sighting:
    """The faces in one camera's image, whose `stamp` is in seconds."""

    bag: str
    stamp: float
    camera: str
    faces: list[Face]

    @classmethod
    def of(cls, bag: str, seen: records.Sighting) -> "Sighting":
        """What was seen, without the image."""
        return cls(bag, seen.stamp_ns / SECOND, seen.camera, list(map(Face.of, seen.faces)))

    def as_json(self) -> dict[str, Any]:
        """An item of a JSON line's `faces`."""
        faces = [face.as_json() for face in self.faces]
        return {"stamp": self.stamp, "camera": self.camera, "faces": faces}
