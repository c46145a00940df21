"""Finds the recordings in a folder, and gives each its bag, label and group."""

import glob
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from vedette_core.config.rig import Rig
from vedette_core.datasets.labels import LabelRow
from vedette_core.errors import VedetteError
from vedette_core.names import fold, natural_order, suggest
from vedette_tools.importing.description import PLACEHOLDER, Description


class Interval(NamedTuple):
    """A row of a file of intervals, with its times as the file counts them."""

    file: Path
    line: int
    start_ns: int
    end_ns: int
    label: str


@dataclass
class Recording:
    """`label` is None unless it holds for the whole. `files` has a path for each sensor.

    `parts` is what each placeholder stood for.
    """

    bag: str
    label: str | None
    group: str
    parts: dict[str, str]
    files: dict[str, Path] = field(default_factory=dict)
    intervals: list[Interval] = field(default_factory=list)

    def row(self, out: Path) -> LabelRow:
        """A row of labels for the whole of its bag in `out`."""
        return LabelRow(out / self.bag, None, None, self.label or "", self.group)


def find_recordings(
    description: Description,
    rig: Rig,
    folder: Path,
    sensors: Sequence[str],
    stand_ins: Sequence[str] = (),
) -> list[Recording]:
    """These sensors' files in `folder`, gathered by bag, in natural order."""
    if not folder.is_dir():
        raise VedetteError(f"{folder} is not a folder; give the one that holds the recordings")
    found: dict[str, Recording] = {}
    for sensor in sensors:
        for file, parts in matching_files(folder, description.sensors[sensor].files, sensor):
            bag = _fill(description.bag, parts)
            label = None
            if description.label is not None:
                label = class_for(
                    _fill(description.label, parts), description, rig, str(file), stand_ins
                )
            group = _fill(description.group or description.bag, parts)
            recording = found.setdefault(bag, Recording(bag, label, group, parts))
            if sensor in recording.files or (recording.label, recording.group) != (label, group):
                other = recording.files.get(sensor) or next(iter(recording.files.values()))
                raise VedetteError(
                    f"{file} and {other} would both go into the bag {bag!r}; "
                    "use every placeholder in `bag`"
                )
            recording.files[sensor] = file
    return [found[bag] for bag in sorted(found, key=natural_order)]


def unmatched_files(folder: Path, used: Collection[Path], out: Path) -> list[str]:
    """A warning if the folder holds files that no pattern matches, of a kind that is imported."""
    suffixes = {file.suffix.lower() for file in used}
    names = sorted(glob.glob("**/*.*", root_dir=folder, recursive=True))  # noqa: PTH207
    unused = [
        name
        for name in names
        if Path(name).suffix.lower() in suffixes
        and folder / name not in used
        and (folder / name).resolve().parent != out.resolve()
    ]
    kinds = " and ".join(sorted({Path(name).suffix[1:].upper() for name in unused}))
    warning = f"{len(unused)} {kinds} files in {folder} match no pattern and are not imported"
    return [f"{warning}, such as {name!r}" for name in unused[:1]]


def class_for(
    label: str, description: Description, rig: Rig, place: str, stand_ins: Sequence[str] = ()
) -> str:
    """The class, or other known label, that a label means. `place` is for the error."""
    renamed = {fold(name): to for name, to in description.label_names.items()}
    name = renamed.get(fold(label), label)
    for known in (*rig.classes, *description.other_labels, *stand_ins):
        if fold(known) == fold(name):
            return known
    raise VedetteError(
        f"{place}: the label {name!r} is not one of the rig's classes; "
        f"{suggest(name, rig.classes)} `label_names` can rename it, or `other_labels` list it."
    )


def _fill(template: str, parts: dict[str, str]) -> str:
    return PLACEHOLDER.sub(lambda match: parts[match[1]], template)


def matching_files(folder: Path, pattern: str, owner: str) -> list[tuple[Path, dict[str, str]]]:
    """Files that match in any letter case, with what each placeholder stood for."""
    names: list[str] = []
    expression = ""
    for index, piece in enumerate(PLACEHOLDER.split(Path(pattern).as_posix())):
        if index % 2 == 0:
            expression += re.escape(piece).replace(r"\*", "[^/]*")
        elif piece in names:
            expression += f"(?P=g{names.index(piece)})"
        else:
            expression += f"(?P<g{len(names)}>(?!\\.)[^/]+?)"
            names.append(piece)
    # Unlike Path.glob, this leaves out hidden files, such as the ._ twins that macOS makes.
    depth = "/".join("*" * len(Path(pattern).parts))
    matches = (
        re.fullmatch(expression, name, re.IGNORECASE)
        for name in sorted(glob.glob(depth, root_dir=folder))  # noqa: PTH207
    )
    files = [
        (folder / match[0], dict(zip(names, match.groups(), strict=True)))
        for match in matches
        if match and (folder / match[0]).is_file()
    ]
    if not files:
        raise VedetteError(
            f"no file in {folder} matches {pattern!r}, the pattern for {owner!r}"
            f"{_example(folder, Path(pattern).suffix.lower())}"
        )
    return files


def _example(folder: Path, suffix: str) -> str:
    files = [file for file in islice(folder.rglob("[!.]*.*"), 10_000) if file.is_file()]
    file = min(files, key=lambda file: file.suffix.lower() != suffix, default=None)
    return f"; it holds files such as {str(file.relative_to(folder))!r}" if file else ""
