"""What the face pipeline says, as plain values. The ROS messages mirror these."""

from dataclasses import dataclass
from typing import Any, Literal

from hfr_node.detection.frames import Frame
from hfr_node.detection.yunet import Detection
from vedette_core.config.cameras import Modality
from vedette_core.units import SECOND

Status = Literal["known", "stranger", "poor_quality", "uncalibrated"]


@dataclass(frozen=True, slots=True)
class Verdict:
    """`similarity` is to the nearest enrolled person, where anyone was compared."""

    status: Status
    name: str | None = None
    similarity: float | None = None
    reason: str = ""


@dataclass(frozen=True, slots=True)
class Face:
    """`track` is 0 for a face in a lone image."""

    detection: Detection
    verdict: Verdict
    track: int = 0

    def __str__(self) -> str:
        verdict = self.verdict
        detail = verdict.reason if verdict.status == "poor_quality" else ""
        if verdict.similarity is not None:
            detail = f"{verdict.similarity:.2f}"
        x, y = self.detection.centre
        return f"{verdict.name or verdict.status}{f' ({detail})' * bool(detail)} at {x:.0f},{y:.0f}"

    def as_json(self) -> dict[str, Any]:
        """The face as the commands print it, rounded."""
        verdict = self.verdict
        return {
            "box": [round(value) for value in self.detection.box.tolist()],
            "landmarks": self.detection.landmarks.round(1).tolist(),
            **({"track": self.track} if self.track else {}),
            "status": verdict.status,
            "name": verdict.name,
            "similarity": None if verdict.similarity is None else round(verdict.similarity, 4),
            "reason": verdict.reason,
        }


@dataclass(frozen=True, slots=True)
class Sighting:
    """The faces in one camera's image. `header` is that image's."""

    camera: str
    modality: Modality
    stamp_ns: int
    header: Any
    faces: list[Face]
    frame: Frame

    @property
    def names(self) -> list[str]:
        """Of the known faces only."""
        return [face.verdict.name for face in self.faces if face.verdict.name]

    def as_json(self) -> dict[str, Any]:
        """One of replay's JSON lines, with the stamp in seconds."""
        faces = [face.as_json() for face in self.faces]
        return {"stamp": self.stamp_ns / SECOND, "camera": self.camera, "faces": faces}
