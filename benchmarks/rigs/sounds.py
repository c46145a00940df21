"""ESC-10's accuracy by fold: python benchmarks/rigs/sounds.py BAGS WORK

BAGS is what config/esc10.import.yaml makes. Each fold is replayed through a model that was trained
on the others, of which the one before it validates. Models in WORK are used again.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from data_sets import DataSet

import vedette
from vedette_core.bags import Bag
from vedette_core.config.rig import load_rig
from vedette_core.datasets.labels import load_labels
from vedette_core.resources import CONFIG
from vedette_core.units import to_ns


def measure(data: DataSet) -> list[float]:
    """The shares of whole windows with the right label and likeliest class, and of right clips.

    A clip's class is the likeliest over its whole windows. One that has none counts as wrong.
    """
    replay, labels, likeliest, clips = vedette.Replay(data.model()), [], [], []
    for path, (row,) in data.scored.items():
        with Bag(path) as bag:
            first, last = bag.start_ns + to_ns(data.rig.window), bag.end_ns
        decisions = [one for one in replay.decisions(path) if first <= one.stamp_ns <= last]
        chances = np.array([list(one.probabilities.values()) for one in decisions])
        truth = data.rig.classes.index(row.label)
        labels += [one.label == row.label for one in decisions]
        likeliest += [one.argmax() == truth for one in chances]
        clips.append(bool(decisions) and chances.mean(0).argmax() == truth)
    return [float(np.mean(right)) for right in (labels, likeliest, clips)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bags", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--rig", type=Path, default=CONFIG / "esc10.yaml")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rig = load_rig(options.rig)
    rows = load_labels(options.bags / "labels.csv", rig.classes)
    folds, results = sorted({row.group for row in rows}), []

    def show(name: str, shares: list[float]) -> None:
        print(f"{name:6}", *(f"{share:10.1%}" for share in shares), flush=True)

    print("fold        label  likeliest       clip")
    for at, fold in enumerate(folds):
        splits = {fold: "test", folds[at - 1]: "validation"}
        own = [replace(row, split=splits.get(row.group, "train")) for row in rows]
        folder = options.work / f"fold{fold}_seed{options.seed}"
        results.append(measure(DataSet(rig, own, folder, options.seed)))
        show(fold, results[-1])
    show("mean", np.mean(results, 0))
    show("worst", np.min(results, 0))


if __name__ == "__main__":
    main()
