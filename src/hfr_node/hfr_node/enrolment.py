"""From photographs of a person to gallery entries, with a reason for each that is left out."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hfr_node.detector import Detector
from hfr_node.frames import Frame
from hfr_node.gallery import Entries, Gallery, clean_name
from hfr_node.model import FaceModel
from hfr_node.photographs import read_image
from hfr_node.quality import defect
from vedette_core.arrays import Array, Floats
from vedette_core.cameras import WRONG_NAME_RATE
from vedette_core.errors import VedetteError

# Photographs of one person, even years apart, are almost always more alike than this.
_SAME_PERSON = 0.25


@dataclass
class Outcome:
    """`reason` says why the photograph was rejected. `warning` is about one that was enrolled."""

    image: Path
    reason: str = ""
    warning: str = ""


def enrol(name: str, images: Iterable[Path], gallery: Gallery, model: FaceModel) -> list[Outcome]:
    """Add the usable photographs in one write. With none, the gallery is left alone."""
    name = clean_name(name)
    entries = gallery.entries(model.backbone.id)
    detector, embedder = Detector(), model.embedder("visible", model.backbone.graph())
    outcomes, accepted = [], []
    for path in images:
        outcomes.append(outcome := Outcome(path))
        try:
            accepted.append((outcome, embedder.embed(_only_face(detector, path))))
        except VedetteError as error:
            outcome.reason = str(error)

    held = [
        row for row, other in zip(entries.embeddings, entries.names, strict=True) if other == name
    ]
    person = np.array([*held, *(embedding for _, embedding in accepted)])
    for outcome, embedding in accepted:
        if _is_odd_one_out(embedding, person):
            outcome.reason = f"looks like someone else than in the other photographs of {name}"
        else:
            outcome.warning = _resemblance(embedding, name, entries, model)
    if kept := [embedding for outcome, embedding in accepted if not outcome.reason]:
        gallery.add(name, kept, model.backbone.id)
    return outcomes


def _only_face(detector: Detector, path: Path) -> Array:
    frame = Frame.of(read_image(path), "visible")
    faces = detector.detect(frame)
    if not faces:
        raise VedetteError("no face was found")
    if len(faces) > 1:
        raise VedetteError(f"several faces ({len(faces)}); crop it to the one person")
    aligned = frame.face(faces[0].landmarks)
    if reason := defect(frame, faces[0], aligned, enrolling=True):
        raise VedetteError(reason)
    return aligned


def _is_odd_one_out(embedding: Floats, person: Floats) -> bool:
    """Unlike every other photograph, where the others mostly agree among themselves."""
    if len(person) < 3 or (person @ embedding >= _SAME_PERSON).sum() > 1:
        return False
    return bool(((person @ person.T >= _SAME_PERSON).sum(1) > 1).mean() > 0.5)


def _resemblance(embedding: Floats, name: str, entries: Entries, model: FaceModel) -> str:
    calibration = model.calibration("visible")
    if not entries or not calibration:
        return ""
    row, similarity = entries.nearest(embedding)
    if entries.names[row] == name or similarity < calibration.threshold(
        WRONG_NAME_RATE, len(entries)
    ):
        return ""
    return f"looks like {entries.names[row]}, who is already enrolled"
