"""How soon the default recipe reaches the best validation accuracy of `--recipe paper`."""

import tempfile
import time
from pathlib import Path

import harness
import torch

from fusion_node.simulation import SCENARIOS
from fusion_node.simulation.bags import write_data_set
from vedette_core.config.rig import load_rig
from vedette_core.datasets.labels import load_labels
from vedette_training.fusion.data.cutting import cut_windows
from vedette_training.fusion.recipes import RECIPES
from vedette_training.fusion.trainer import Observer, train_on_windows


class Stopwatch(Observer):
    def __init__(self):
        self.began, self.points = time.perf_counter(), []

    def epoch(self, point):
        self.points.append((point["validation_accuracy"], time.perf_counter() - self.began))

    def time_to(self, accuracy):
        return min(
            (taken for reached, taken in self.points if reached >= accuracy), default=float("inf")
        )


def timed(store, recipe):
    watch = Stopwatch()
    train_on_windows(store, RECIPES[recipe], seed=0, device=torch.device("cpu"), observer=watch)
    return watch, time.perf_counter() - watch.began


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "bags"
        write_data_set(SCENARIOS["perimeter"], folder, runs=50, seconds=60, seed=7)
        rig = load_rig(folder / "rig.yaml")
        rows = load_labels(folder / "labels.csv", rig.classes)
        store = cut_windows(rig, rows, folder, lambda *_: None)
        (ours, our_total), (paper, paper_total) = timed(store, "default"), timed(store, "paper")
    best, ours_best = max(paper.points)[0], max(ours.points)[0]
    note = f"simulated; best validation accuracy {ours_best:.1%} against {best:.1%}"
    times = ours.time_to(best), paper.time_to(best)
    harness.save(
        "train",
        [
            harness.Row("train, to the paper's best accuracy", "--recipe paper", *times, "s", note),
            harness.Row("train, to the end", "--recipe paper", our_total, paper_total, "s"),
        ],
    )


if __name__ == "__main__":
    main()
