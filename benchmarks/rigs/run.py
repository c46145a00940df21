"""Measures fusion on MEx, BorealTC and HAPT. Finished work is kept, so it can resume.

    python benchmarks/rigs/run.py BAGS WORK             the test splits
    python benchmarks/rigs/run.py BAGS WORK --fold 2    a fold of cross-validation, with ablations

BAGS holds mex/, borealtc/ and hapt/. Choose settings on the folds, which never read a test group.
"""

import argparse
import json
from pathlib import Path

import data_sets
import faults
import novelty
import rare
from threadpoolctl import threadpool_limits

PARTS = {
    "faults": tuple(data_sets.TITLES),
    "rare": ("hapt",),
    "novelty": ("mex", "hapt"),
    "classifiers": ("hapt",),
}


def measure(part: str, data: data_sets.DataSet, bags: Path, options: argparse.Namespace) -> object:
    if part == "faults":
        return faults.measure(data, ablate=options.fold is not None)
    if part == "rare":
        return rare.measure(data, bags, options.fold)
    if part == "novelty":
        return novelty.measure(data, options.novelty_epochs)
    import classifiers

    return classifiers.measure(data)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bags", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--fold", type=int, choices=range(data_sets.FOLDS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sets", nargs="+", choices=data_sets.TITLES, default=data_sets.TITLES)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--novelty-epochs", type=int, default=8, help="for each class left out")
    options = parser.parse_args()
    split = "test" if options.fold is None else f"fold{options.fold}"
    for part in options.parts:
        for name in (one for one in options.sets if one in PARTS[part]):
            folder = options.work / name / f"{split}_seed{options.seed}"
            if not (result := folder / f"{part}.json").exists():
                print(f"{part} on {name}", flush=True)
                folder.mkdir(parents=True, exist_ok=True)
                data = data_sets.load(name, options.bags / name, options.fold, folder, options.seed)
                with threadpool_limits(1):
                    result.write_text(json.dumps(measure(part, data, options.bags / name, options)))


if __name__ == "__main__":
    main()
