"""Trains and evaluates the models of docs/paper_results.md. It keeps finished work, and resumes.

    python benchmarks/results/reproduce.py BAGS WORK

BAGS holds mex/ and borealtc/, as `vedette import` writes them. The simulated sets are added there.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from studies import DATA_SETS, PARTS, DataSet

from vedette_core.config.rig import load_rig
from vedette_core.datasets.labels import load_labels
from vedette_core.models.folder import MANIFEST
from vedette_core.resources import CONFIG
from vedette_training.baselines import train_baselines
from vedette_training.fusion.recipes import find_recipe


def vedette(*arguments: object) -> None:
    command = [sys.executable, "-m", "vedette_tools.cli", *map(str, arguments)]
    subprocess.run(command, check=True)


def train(data: DataSet, bags: Path, folder: Path, recipes: list[str]) -> None:
    missing = [find_recipe(name) for name in recipes if not (folder / name / MANIFEST).exists()]
    if missing:
        rig = load_rig(bags / "rig.yaml" if data.simulated else CONFIG / f"{data.name}.yaml")
        rows = load_labels(bags / "labels.csv", rig.classes)

        def announce(name: str) -> None:
            print(f"Training {name} on {data.title}", flush=True)

        train_baselines(rig, rows, missing, folder, seed=0, on_recipe=announce)


def evaluate(labels: Path, out: Path, models: list[Path], *options: object) -> None:
    """The first model against the others. Faults have one seed, so every model meets the same."""
    if not (out / "report.json").exists():
        others = [part for model in models[1:] for part in ("--baseline", model)]
        vedette("evaluate", models[0], labels, "--out", out, *others, *options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bags", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--sets", nargs="+", choices=[data.name for data in DATA_SETS])
    parser.add_argument("--part", choices=list(PARTS))
    options = parser.parse_args()
    for data in DATA_SETS:
        if options.sets and data.name not in options.sets:
            continue
        bags = options.bags / data.name
        if data.simulated and not bags.exists():
            vedette("simulate", data.name, "--out", bags)
        folder = options.work / data.name
        for part, (recipes, flags) in PARTS.items():
            if options.part in (None, part):
                train(data, bags, folder, recipes)
                models = [folder / recipe for recipe in recipes]
                evaluate(bags / "labels.csv", folder / part, models, *flags)


if __name__ == "__main__":
    main()
