"""From photographs of a person to gallery entries, with a reason for each that is left out."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hfr_node.detection.detector import Detector
from hfr_node.detection.frames import Frame
from hfr_node.detection.upright import photograph_advice
from hfr_node.embedding.calibration import Calibration
from hfr_node.embedding.model import SFACE_VISIBLE, FaceModel
from hfr_node.identity.gallery import Entries, Gallery, clean_name
from hfr_node.identity.quality import defect
from hfr_node.imaging.photographs import read_image
from vedette_core.arrays import Array, Floats
from vedette_core.config.cameras import WRONG_NAME_RATE
from vedette_core.errors import VedetteError


@dataclass
class Outcome:
    """`reason` says why the photograph was rejected. `warning` is about one that was enrolled.

    `image` is its file, or for an array its place in the list, from 0.
    """

    image: Path | int
    reason: str = ""
    warning: str = ""


def enrol(
    name: str, images: Iterable[Path | Array], gallery: Gallery, model: FaceModel, rotation: int = 0
) -> list[Outcome]:
    """Add the usable photographs in one write. With none, the gallery is left alone.

    Each is a file or BGR pixels, and is first turned clockwise by `rotation` degrees.
    """
    name = clean_name(name)
    entries = gallery.entries(model.backbone.id)
    detector, embedder = Detector(), model.embedder("visible", model.backbone.graph())
    outcomes, usable = [], []
    for place, image in enumerate(images):
        outcomes.append(outcome := Outcome(image if isinstance(image, Path) else place))
        try:
            pixels = read_image(image) if isinstance(image, Path) else image
            frame = Frame.of(pixels, "visible").turned(rotation)
            usable.append((outcome, embedder.embed(_only_face(detector, frame))))
        except VedetteError as error:
            outcome.reason = str(error)
    if not usable:
        return outcomes

    new = np.array([embedding for _, embedding in usable])
    calibration = model.calibration("visible") or SFACE_VISIBLE
    for (outcome, embedding), doubt in zip(
        usable, _doubts(new, name, entries, calibration), strict=True
    ):
        outcome.reason = doubt
        outcome.warning = "" if doubt else _resemblance(embedding, name, entries, model)
    if kept := [embedding for outcome, embedding in usable if not outcome.reason]:
        gallery.add(name, kept, model.backbone.id)
    return outcomes


def _only_face(detector: Detector, frame: Frame) -> Array:
    faces = detector.detect(frame)
    if len(faces) == 1:
        aligned, roll = frame.face(faces[0].landmarks), detector.roll(frame, faces[0])
        if not (reason := defect(frame, faces[0], aligned, roll, enrolling=True)):
            return aligned
    elif faces:
        reason = f"several faces ({len(faces)}); crop it to the one person"
    else:
        reason = "no face was found"
    raise VedetteError("; ".join(filter(None, [reason, photograph_advice(detector, frame)])))


def _doubts(new: Floats, name: str, entries: Entries, calibration: Calibration) -> list[str]:
    """For each new embedding, why it may not be the person's, or nothing.

    It must be recognised from the photographs that the name already has. New ones have a say
    only for a new name, which goes to the person whom most of them show.
    """
    own = [row for row, other in enumerate(entries.names) if other == name]
    known = entries.embeddings[own] if own else _largest_group(new, calibration)
    same = (new @ known.T).max(1) >= calibration.threshold(WRONG_NAME_RATE, len(known))
    if not own and same.mean() <= 0.5:
        return [f"the photographs seem to show several people; give only those of {name}"] * len(
            new
        )
    doubts = []
    for embedding, recognised in zip(new, same, strict=True):
        nearest = entries.names[entries.nearest(embedding)[0]] if own else name
        if not recognised:
            doubts.append(
                f"looks like someone else than in the {'enrolled' if own else 'other'} "
                f"photographs of {name}"
                + (f"; to start afresh, remove {name} first" if own else "")
            )
        else:
            doubts.append("" if nearest == name else f"looks more like {nearest} than like {name}")
    return doubts


def _largest_group(embeddings: Floats, calibration: Calibration) -> Floats:
    """Groups join on their mean similarity, so one chance likeness cannot bridge two people."""
    if len(embeddings) == 1:
        return embeddings
    from scipy.cluster.hierarchy import fcluster, linkage

    reach = 1 - calibration.threshold(WRONG_NAME_RATE, 1)
    groups = fcluster(linkage(embeddings, "average", "cosine"), reach, "distance")
    return embeddings[groups == np.bincount(groups).argmax()]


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
