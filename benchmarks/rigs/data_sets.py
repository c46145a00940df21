"""The real sets, split for a fold of cross-validation or as published."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fusion_node.model import FusionModel
from vedette_core.config.rig import Rig, load_rig
from vedette_core.datasets.labels import LabelRow, load_labels
from vedette_core.models.folder import MANIFEST
from vedette_core.names import natural_order
from vedette_core.resources import CONFIG
from vedette_training.fusion.recipes import RECIPES
from vedette_training.fusion.trainer import train

TITLES = {"mex": "MEx", "borealtc": "BorealTC", "hapt": "HAPT"}
FOLDS = 5


@dataclass(frozen=True)
class DataSet:
    """The rows whose split is test are the ones to score. `folder` keeps models and results."""

    rig: Rig
    rows: Sequence[LabelRow]
    folder: Path
    seed: int

    @property
    def scored(self) -> dict[Path, list[LabelRow]]:
        by_bag = defaultdict(list)
        for row in self.rows:
            if row.split == "test":
                by_bag[row.bag].append(row)
        return dict(by_bag)

    def model(self, name: str = "model") -> FusionModel:
        """Trained on first use."""
        if not (self.folder / name / MANIFEST).exists():
            train(self.rig, self.rows, self.folder / name, RECIPES["default"], seed=self.seed)
        return FusionModel.load(self.folder / name)


def load(name: str, bags: Path, fold: int | None, folder: Path, seed: int) -> DataSet:
    rig = load_rig(CONFIG / f"{name}.yaml")
    return DataSet(rig, in_fold(load_labels(bags / "labels.csv", rig.classes), fold), folder, seed)


def in_fold(rows: list[LabelRow], fold: int | None) -> list[LabelRow]:
    """The test groups are dropped. Of the rest, every fifth is scored, and the next validates."""
    if fold is None:
        return rows
    rows = [row for row in rows if row.split != "test"]
    labels, strata = defaultdict(set), defaultdict(list)
    for row in rows:
        labels[row.group].add(row.label)
    for group in sorted(labels, key=natural_order):
        strata[min(labels[group]) if len(labels[group]) == 1 else ""].append(group)
    place = {group: at for groups in strata.values() for at, group in enumerate(groups)}
    splits = {0: "test", 1: "validation"}
    return [
        replace(row, split=splits.get((place[row.group] - fold) % FOLDS, "train")) for row in rows
    ]
