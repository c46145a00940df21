"""Finds the recordings in a folder, and gives each its bag, label, group and split."""

import glob
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

from vedette_core.config.rig import Rig
from vedette_core.datasets.labels import LabelRow
from vedette_core.errors import VedetteError
from vedette_core.names import fold, natural_order, suggest
from vedette_tools.importing.description import PLACEHOLDER, Description


@dataclass
class Recording:
    """`label` is None where a column holds the labels. `files` has a path for each sensor."""

    bag: str
    label: str | None
    group: str
    files: dict[str, Path] = field(default_factory=dict)


def find_recordings(description: Description, rig: Rig, folder: Path) -> list[Recording]:
    """The files in `folder` that match the description, gathered by bag, in natural order."""
    if not folder.is_dir():
        raise VedetteError(f"{folder} is not a folder; give the one that holds the CSV files")
    found: dict[str, Recording] = {}
    for sensor, source in description.sensors.items():
        if not (matches := _matches(folder, source.files)):
            raise VedetteError(
                f"no file in {folder} matches {source.files!r}, the pattern for {sensor!r}"
                f"{_example(folder)}"
            )
        for file, parts in matches:
            bag = _fill(description.bag, parts)
            label = None
            if description.label is not None:
                label = class_for(_fill(description.label, parts), description, rig, str(file))
            group = _fill(description.group or description.bag, parts)
            recording = found.setdefault(bag, Recording(bag, label, group))
            if sensor in recording.files or (recording.label, recording.group) != (label, group):
                other = recording.files.get(sensor) or next(iter(recording.files.values()))
                raise VedetteError(
                    f"{file} and {other} would both go into the bag {bag!r}; "
                    "use every placeholder in `bag`"
                )
            recording.files[sensor] = file
    return [found[bag] for bag in sorted(found, key=natural_order)]


def unmatched_files(folder: Path, recordings: list[Recording], out: Path) -> list[str]:
    """A warning if the folder holds CSV files that no pattern matches."""
    used = {file for recording in recordings for file in recording.files.values()}
    names = sorted(glob.glob("**/*.[cC][sS][vV]", root_dir=folder, recursive=True))  # noqa: PTH207
    unused = [name for name in names if folder / name not in used]
    unused = [name for name in unused if (folder / name).resolve().parent != out.resolve()]
    warning = f"{len(unused)} CSV files in {folder} match no pattern and are not imported"
    return [f"{warning}, such as {name!r}" for name in unused[:1]]


def class_for(label: str, description: Description, rig: Rig, place: str) -> str:
    """The rig's class that a label means. `place` says where it stood, for the error."""
    renamed = {fold(name): to for name, to in description.label_names.items()}
    name = renamed.get(fold(label), label)
    for known in rig.classes:
        if fold(known) == fold(name):
            return known
    raise VedetteError(
        f"{place}: the label {name!r} is not one of the rig's classes; "
        f"{suggest(name, rig.classes)} `label_names` can rename it."
    )


def with_splits(file: Path, description: Description, rows: list[LabelRow]) -> list[LabelRow]:
    """Rows are left with no split unless the description, read from `file`, gives one."""
    splits: dict[str, str] = {}
    groups_of: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        groups_of[row.label].add(row.group)
    if cycle := description.split_cycle:
        for groups in groups_of.values():
            for position, group in enumerate(sorted(groups, key=natural_order)):
                splits.setdefault(group, cycle[position % len(cycle)])
    elif description.splits:
        for group in dict.fromkeys(row.group for row in rows):
            if len(listed := description.listed_splits(group)) != 1:
                where = " and ".join(listed) or "none of them"
                problem = f"the group {group!r} is in {where}; list it once"
                raise VedetteError(f"{file}: splits: {problem}")
            splits[group] = listed[0]
    return [replace(row, split=splits.get(row.group, "")) for row in rows]


def _fill(template: str, parts: dict[str, str]) -> str:
    return PLACEHOLDER.sub(lambda match: parts[match[1]], template)


def _matches(folder: Path, pattern: str) -> list[tuple[Path, dict[str, str]]]:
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
    return [
        (folder / match[0], dict(zip(names, match.groups(), strict=True)))
        for match in matches
        if match and (folder / match[0]).is_file()
    ]


def _example(folder: Path) -> str:
    file = next(folder.rglob("*.[cC][sS][vV]"), None)
    return f"; it holds files such as {str(file.relative_to(folder))!r}" if file else ""
