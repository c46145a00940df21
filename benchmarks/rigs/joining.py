"""What a sensor gains on MEx when it joins a model from unlabelled bags, and with labels.

    python benchmarks/rigs/joining.py BAGS/mex WORK [validation]

People 1 to 9 give the labels, and 19 to 22 validate. The joining sensor learns from people 10 to
18, whom the model has never seen. People 23 to 30 are scored.
"""

import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import torch

from fusion_node.decision.decider import Decider
from fusion_node.hidden_space.generator import Encoder
from fusion_node.hidden_space.readings import Readings
from fusion_node.model import FusionModel
from fusion_node.windowing.collector import Frame
from fusion_node.windowing.windows import Window
from vedette_core.config.rig import Rig, load_rig
from vedette_core.datasets.labels import load_labels
from vedette_core.resources import CONFIG
from vedette_training.fusion.data.cutting import cut_windows
from vedette_training.fusion.data.store import WindowStore
from vedette_training.fusion.recipes import RECIPES
from vedette_training.fusion.trainer import Observer, train_on_windows
from vedette_training.recalibration.calibrator import calibrate

BAGS, WORK = map(Path, sys.argv[1:3])
RIG = load_rig(CONFIG / "mex.yaml")
ROWS = load_labels(BAGS / "labels.csv", RIG.classes)
UNLABELLED = range(10, 19)
CASES = [(("wrist", "mat"), "thigh"), (("wrist", "mat"), "depth_camera")]


def only(rig: Rig, names: tuple[str, ...]) -> Rig:
    return rig.model_copy(update={"sensors": {name: rig.sensors[name] for name in names}})


@cache
def windows() -> WindowStore:
    rows = [row for row in ROWS if int(row.group) not in UNLABELLED]
    return cut_windows(RIG, rows, WORK, lambda *_: None)


def with_labels(names: tuple[str, ...]) -> FusionModel:
    if not (folder := WORK / "+".join(names)).exists():
        store, at = windows(), [list(RIG.sensors).index(name) for name in names]
        lists = {
            key: [vars(store)[key][one] for one in at] for key in ("layouts", "mounts", "values")
        }
        columns = {key: vars(store)[key][:, at] for key in ("present", "coverage")}
        store = replace(store, rig=only(store.rig, names), **lists, **columns)
        train_on_windows(
            store, RECIPES["default"], seed=0, device=torch.device("cpu"), observer=Observer()
        ).save(folder)
    return FusionModel.load(folder)


def joined(base: tuple[str, ...], new: str) -> FusionModel:
    if not (folder := WORK / f"{'+'.join(base)} joined by {new}").exists():
        bags = [row.bag for row in ROWS if int(row.group) in UNLABELLED]
        calibrate(with_labels(base), bags, only(RIG, (*base, new)), WORK).model.save(folder)
    return FusionModel.load(folder)


@cache
def scored(split: str) -> WindowStore:
    rows = [replace(row, split="train") for row in ROWS if row.split == split]
    return cut_windows(RIG, rows, WORK, lambda *_: None)


def accuracy(model: FusionModel, store: WindowStore) -> float:
    """Of whole windows. An unknown label is wrong."""
    columns = []
    for name in model.rig.sensors:
        at = list(RIG.sensors).index(name)
        cut = [
            Window(name, "", 0, "ok", coverage=share, values=values)
            if present
            else Window(name, "", 0, "stale")
            for values, present, share in zip(
                store.values[at], store.present[:, at], store.coverage[:, at], strict=True
            )
        ]
        columns.append(Encoder(model, name).encode(cut))
    fresh = np.diff(store.runs, prepend=-1) != 0
    frames = [Frame(0, row, first) for first, *row in zip(fresh, *columns, strict=True)]
    labels = Decider(model).weigh(Readings.from_frames(frames, model)).labels
    return 100 * float(np.mean((labels == store.labels)[store.labels >= 0]))


if __name__ == "__main__":
    windows_to_score = scored(sys.argv[3] if sys.argv[3:] else "test")
    for base, new in CASES:
        models = with_labels(base), with_labels((*base, new)), joined(base, new)
        alone, labelled, unlabelled = (accuracy(one, windows_to_score) for one in models)
        share = (unlabelled - alone) / (labelled - alone)
        print(
            f"{' + '.join(base)}: {alone:.1f}; with {new}: {labelled:.1f} from labels, "
            f"{unlabelled:.1f} from none, {share:.0%} of the gain",
            flush=True,
        )
