"""Adds clips that were recorded apart to the recordings of the same class and split."""

from collections import defaultdict
from itertools import cycle
from pathlib import Path

from vedette_core.config.rig import Rig
from vedette_core.errors import VedetteError
from vedette_core.names import fold
from vedette_tools.importing.description import Description
from vedette_tools.importing.recordings import Recording, class_for, find_recordings
from vedette_tools.importing.splits import with_splits


def match_clips(
    file: Path, description: Description, rig: Rig, folder: Path, recordings: list[Recording]
) -> tuple[list[Path], list[str]]:
    """Give each recording a clip for each matched sensor. Returns all those found, and warnings.

    A sensor's clips are split by the same rule as the recordings, and then dealt out in order,
    so that one may serve several recordings but never two splits.
    """

    def by_class_and_split(found: list[Recording]) -> dict[tuple[str, str], list[Recording]]:
        pools = defaultdict(list)
        rows = with_splits(file, description, [one.row(folder) for one in found])
        for one, row in zip(found, rows, strict=True):
            pools[fold(row.label), row.split].append(one)
        return pools

    files, warnings = [], []
    for name, source in description.sensors.items():
        if not source.matched_by_class:
            continue
        stand_ins = {
            fold(class_for(label, description, rig, f"{file}: sensors.{name}.stand_ins")): other
            for label, other in source.stand_ins.items()
        }
        clips = find_recordings(description, rig, folder, [name], tuple(stand_ins.values()))
        pools = {key: cycle(pool) for key, pool in by_class_and_split(clips).items()}
        for (label, split), takers in by_class_and_split(recordings).items():
            wanted = stand_ins.get(label, label)
            if not (pool := pools.get((fold(wanted), split))):
                raise VedetteError(
                    f"{file}: sensors.{name}: no clip of {wanted!r} falls in {split}; add clips, "
                    "or name another label's in `stand_ins`"
                )
            for recording in takers:
                recording.files[name] = next(pool).files[name]
        files += [clip.files[name] for clip in clips]
        used = {recording.files[name] for recording in recordings}
        if spare := [clip.files[name] for clip in clips if clip.files[name] not in used]:
            warnings.append(
                f"{len(spare)} clips for {name!r} are not imported, such as {spare[0]}: their "
                "class has fewer recordings in their split"
            )
    return files, warnings
