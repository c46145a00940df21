"""Finds out whether a model is being scored on what it was trained or calibrated on."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fusion_node.model import FusionModel
from vedette_core.bags import Bag
from vedette_core.bags.fingerprint import fingerprint
from vedette_core.datasets.labels import LabelRow
from vedette_core.names import fold
from vedette_tools.evaluation.study import Study


def seen_in_training(models: Mapping[str, FusionModel], study: Study) -> list[str]:
    """Notes for the report: on the same stretches of the same bags, and on the same names."""
    rows = []
    for path, bag_rows in study.by_bag.items():
        with Bag(path) as bag:
            content = fingerprint(bag, study.rig)
        rows += [(content, row) for row in bag_rows]
    return [
        f"{name} {finding}"
        for name, model in models.items()
        for split in model.training.get("groups", {})
        for finding in _findings(model.training, split, rows)
    ]


def _findings(
    training: Mapping[str, Any], split: str, rows: Sequence[tuple[str, LabelRow]]
) -> list[str]:
    stretches = training.get("stretches", {}).get(split, {})
    same = {
        row.group
        for content, row in rows
        if any(
            start < row.span[1] and row.span[0] < end for start, end in stretches.get(content, ())
        )
    }
    names = {fold(group) for group in training["groups"][split]}
    namesakes = {row.group for _, row in rows if fold(row.group) in names}
    if "stretches" not in training:
        # Such a model holds only group names, which by default are paths from its labels file.
        paths = {tuple(part for part in Path(name).parts if part != "..") for name in names}
        namesakes |= {row.group for _, row in rows if paths & _endings(row.bag)}
    namesakes -= same
    findings = []
    if same:
        findings.append(
            f"had {len(same)} of these groups, such as {min(same)!r}, as its {split} data, "
            "so its scores are too high."
        )
    if namesakes:
        findings.append(
            f"had the names of {len(namesakes)} of these groups, such as {min(namesakes)!r}, as "
            f"its {split} data. If they are the same runs, people or places, its scores are "
            "too high."
        )
    return findings


def _endings(bag: Path) -> set[tuple[str, ...]]:
    parts = tuple(map(fold, bag.resolve().parts))
    return {parts[at:] for at in range(len(parts))}
