"""A folder of images by person and modality, as aligned faces."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from hfr_node.detection.detector import Detector
from hfr_node.detection.frames import Frame
from hfr_node.detection.upright import is_upright
from hfr_node.detection.yunet import Detection
from hfr_node.imaging.alignment import SIDE, TEMPLATE, similarity, tilt
from hfr_node.imaging.photographs import left_out, read_image
from vedette_core.arrays import Array, Bools, Floats, Ints
from vedette_core.config.cameras import Modality, Palette
from vedette_core.datasets.splits import Split
from vedette_core.errors import VedetteError
from vedette_training.faces.data import landmarks as landmark_files
from vedette_training.faces.data.layout import (
    SYNTHETIC_MARK,
    Item,
    layout_notes,
    list_items,
    split_people,
)

# A face this near to the largest in size may as well be the person's.
_RIVAL_SIZE = 0.75
_ALIGNED_FACE = Detection(np.array([0.1, 0.0, 0.8, 1.0]) * SIDE, TEMPLATE, 1.0)


class _UnusableError(Exception):
    """Why an image is left out."""


@dataclass(frozen=True)
class FaceSet:
    """Rows of aligned BGR `faces` (n, 112, 112, 3). `people` index the data set's names.

    `fingerprints` tell whether a model has seen an image. A `second_view` is an image that has
    given landmarks, aligned again by the detector's, as the node must do in the dark.
    """

    faces: Array
    people: Ints
    shots: Array
    fingerprints: Array
    second_view: Bools

    def __len__(self) -> int:
        return len(self.people)

    def rows(self, chosen: Array) -> "FaceSet":
        """The subset that indices or a mask select."""
        return FaceSet(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def of(self, people: Collection[int]) -> "FaceSet":
        """The rows that show these people."""
        return self.rows(np.isin(self.people, list(people)))


@dataclass(frozen=True)
class Dataset:
    """Every person has a face in both sets. `notes` tell of what was left out."""

    modality: Modality
    visible: FaceSet
    target: FaceSet
    names: list[str]
    splits: dict[int, Split]
    splits_given: bool
    synthetic: bool
    notes: list[str]

    def people(self, *splits: Split) -> list[int]:
        """The indices into `names` of those in any of the splits."""
        return [person for person, split in self.splits.items() if split in splits]


def load_dataset(
    folder: Path, modality: Modality, palette: Palette = "white_hot", *, use_landmarks: bool = True
) -> Dataset:
    """Find and align the face in each of a folder's visible and `modality` images."""
    items, given = list_items(folder, modality)
    table = folder / landmark_files.FILE
    landmarks = landmark_files.read_landmarks(table) if use_landmarks and table.exists() else {}
    detector = Detector()
    names = sorted({item.person for item in items})
    numbers = {name: number for number, name in enumerate(names)}
    rows: dict[Modality, list[tuple[Array, int, str, int, bool]]] = {"visible": [], modality: []}
    owners: dict[int, Item] = {}
    unusable = defaultdict(list)
    for item in items:
        image = read_image(item.path)
        fingerprint = int.from_bytes(hashlib.sha256(image.tobytes()).digest()[:7], "big")
        points = landmarks.get(Path(os.path.abspath(item.path)))  # noqa: PTH100
        try:
            faces = _faces(item, Frame.of(image, item.modality, palette), points, detector)
        except _UnusableError as reason:
            unusable[str(reason)].append(item.path)
            continue
        if (owner := owners.setdefault(fingerprint, item)).person != item.person:
            raise VedetteError(f"{item.path} is a copy of {owner.path}; keep it under one person")
        rows[item.modality] += [
            (face, numbers[item.person], item.shot, fingerprint, index > 0)
            for index, face in enumerate(faces)
        ]

    notes = [left_out(paths, reason) for reason, paths in unusable.items()]
    notes += filter(None, layout_notes(folder, items))
    complete = {row[1] for row in rows["visible"]} & {row[1] for row in rows[modality]}
    if len(complete) < 2:
        raise VedetteError(
            f"{folder} needs at least 2 people with a face found in both a visible and a "
            f"{modality} image, and has {len(complete)}; add people, or a {landmark_files.FILE}"
            + "".join(f"; {note}" for note in notes)
        )
    if lacking := [name for name in names if numbers[name] not in complete]:
        notes.append(f"{len(lacking)} people who lack a modality are left out, as {lacking[0]!r}")
    splits = split_people([names[person] for person in sorted(complete)], given)
    visible, target = (
        FaceSet(*map(np.array, zip(*rows[side], strict=True))).of(complete)
        for side in ("visible", modality)
    )
    return Dataset(
        modality,
        visible,
        target,
        names,
        {numbers[name]: split for name, split in splits.items()},
        splits_given=bool(given),
        synthetic=(folder / SYNTHETIC_MARK).exists(),
        notes=notes,
    )


def _faces(item: Item, frame: Frame, given: Floats | None, detector: Detector) -> list[Array]:
    if frame.false_colour:
        raise VedetteError(f"{item.path} is in false colour; name its palette with --palette")
    if given is None:
        return [frame.face(_main_face(frame, detector).landmarks)]
    if not ((given[2] >= 0) & (given[2] < frame.shape[::-1])).all():
        raise VedetteError(
            f"{landmark_files.FILE} puts the nose of {item.path} outside it; give its own pixels"
        )
    # Alignment turns a face by its landmarks, so it is upright unless they are the wrong way up.
    marked = _ALIGNED_FACE.moved(similarity(TEMPLATE, given))
    if (
        item.modality == "visible"
        and np.cos(np.radians(detector.roll(frame, marked) - tilt(given))) < 0.5
    ):
        raise _UnusableError("the face is not upright where its landmarks say it is")
    found = detector.detect(frame) if item.modality == "thermal" else []
    same = [f.landmarks for f in found if np.abs(f.landmarks - given).mean() < 0.2 * f.size]
    return [frame.face(points) for points in [given, *same[:1]]]


def _main_face(frame: Frame, detector: Detector) -> Detection:
    found = sorted(detector.detect(frame), key=lambda face: face.size, reverse=True)
    if not found:
        raise _UnusableError("no face was found")
    if not is_upright(detector.roll(frame, found[0])):
        raise _UnusableError("the face is not upright")
    if len(found) > 1 and found[1].size > _RIVAL_SIZE * found[0].size:
        raise _UnusableError("several faces are of a like size")
    return found[0]
