"""Which person, modality and split each image in a folder belongs to."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from hfr_node.embedding.calibration import MIN_PEOPLE
from hfr_node.imaging.photographs import NOT_IMAGES, image_files, left_out, other_files
from vedette_core.config.cameras import MODALITIES, Modality
from vedette_core.datasets.splits import Split, shuffled_order
from vedette_core.errors import VedetteError
from vedette_core.names import fold
from vedette_training.faces.data import landmarks

# A folder that holds a file of this name has simulated images, which never calibrate.
SYNTHETIC_MARK = "SYNTHETIC"
OVERVIEW = "overview.png"
_EXAMPLE = "PERSON/visible/*.jpg and PERSON/{}/*.png"
_SPLITS: dict[str, Split] = {split: split for split in get_args(Split)} | {"val": "validation"}
_MODALITIES = {fold(modality): modality for modality in MODALITIES}
FEWEST_TO_CALIBRATE = MIN_PEOPLE + 3  # The others are to train on.


@dataclass(frozen=True)
class Item:
    """Images of one person with the same `shot` were taken together."""

    path: Path
    person: str
    modality: Modality
    shot: str


def list_items(folder: Path, modality: Modality) -> tuple[list[Item], dict[str, Split]]:
    """The visible images and those of `modality`, and the splits that folders give people.

    The person, the modality and a split may be folders in any order. The modality may also
    begin the file's name.
    """
    if not folder.is_dir():
        raise VedetteError(f"{folder} is not a folder; give one with {_EXAMPLE.format(modality)}")
    items = []
    splits: dict[str, Split] = {}
    for path in image_files(folder):
        parts = path.relative_to(folder).parts[:-1]
        found, shot = _modality_and_shot(parts, path.stem)
        people = [part for part in parts if fold(part) not in _MODALITIES.keys() | _SPLITS.keys()]
        if found is None or found not in ("visible", modality) or not people:
            continue
        items.append(Item(path.absolute(), people[0], found, shot))
        for split in (_SPLITS[fold(part)] for part in parts if fold(part) in _SPLITS):
            if splits.setdefault(people[0], split) != split:
                raise VedetteError(
                    f"{people[0]!r} is in both {splits[people[0]]} and {split} in {folder}; "
                    "keep each person in one split"
                )
    for needed in ("visible", modality):
        if not any(item.modality == needed for item in items):
            raise VedetteError(
                f"{folder} has no {needed} images; lay it out as {_EXAMPLE.format(modality)}"
            )
    return items, splits


def layout_notes(folder: Path, items: Collection[Item]) -> list[str]:
    """Of the files that are neither among `items` nor images of another modality."""
    accounted = {folder.absolute() / name for name in (SYNTHETIC_MARK, OVERVIEW, landmarks.FILE)}
    accounted |= {item.path for item in items}
    used = {None, *(item.modality for item in items)}
    others = [path for path in other_files(folder) if path.absolute() not in accounted]
    strays = [
        path
        for path in image_files(folder)
        if path.absolute() not in accounted
        and _modality_and_shot(path.relative_to(folder).parts[:-1], path.stem)[0] in used
    ]
    return [left_out(others, NOT_IMAGES), left_out(strays, "the path gives no person and modality")]


def _modality_and_shot(folders: tuple[str, ...], stem: str) -> tuple[Modality | None, str]:
    for part in folders:
        if fold(part) in _MODALITIES:
            return _MODALITIES[fold(part)], stem
    for name, modality in _MODALITIES.items():
        if match := re.fullmatch(rf"{name}(?![a-z])(.*)", fold(stem)):
            return modality, match[1]
    return None, stem


def split_people(people: Collection[str], given: Mapping[str, Split]) -> dict[str, Split]:
    """A fifth each for test and validation, unless given. Calibration has first call on people.

    The choice depends on names alone, so every seed and command agrees on it.
    """
    splits: dict[str, Split] = {person: given.get(person, "train") for person in people}
    free = sorted((person for person in people if splits[person] == "train"), key=shuffled_order)
    spare = len(free) - FEWEST_TO_CALIBRATE
    if not given and spare >= 2:
        count = min(spare, len(free) // 5)
        splits |= dict.fromkeys(free[:count], "test")
        free = free[count:]
    if "validation" not in splits.values() and len(free) >= FEWEST_TO_CALIBRATE:
        splits |= dict.fromkeys(free[: max(MIN_PEOPLE, len(free) // 5)], "validation")
    return splits
