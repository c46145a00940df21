"""`vedette evaluate` at the usual size and ten times it, against one replay for each trial."""

import contextlib
import io
import resource
import tempfile
import time
from pathlib import Path

import harness
from threadpoolctl import threadpool_limits

from fusion_node.model import FusionModel
from fusion_node.offline.pipeline import Pipeline
from fusion_node.simulation import PERIMETER
from fusion_node.simulation.bags import write_data_set
from vedette_core.bags import Bag
from vedette_core.resources import DEMO_MODEL
from vedette_tools.cli import main as vedette
from vedette_tools.evaluation.trials.conditions import EVERY_FAULT, plan_trials

# Name: runs, and the seconds in each.
SIZES = {"5 minutes": (5, 60), "50 minutes": (50, 60), "one run of 25 minutes": (1, 1500)}


def evaluate(folder: Path) -> float:
    arguments = [DEMO_MODEL, folder / "labels.csv", "--out", folder / "report", "--split", "all"]
    began = time.process_time()
    with contextlib.suppress(SystemExit), contextlib.redirect_stdout(io.StringIO()):
        vedette(["evaluate", *map(str, arguments), "--jobs", "1"])
    assert (folder / "report" / "report.html").exists()
    return time.process_time() - began


def replay(bags: set[Path]) -> float:
    pipeline = Pipeline(FusionModel.load(DEMO_MODEL), PERIMETER.rig)
    began = time.process_time()
    for path in bags:
        with Bag(path) as bag, threadpool_limits(1):  # As `vedette replay` runs it.
            for _ in pipeline.decisions(bag.messages()):
                pass
    return time.process_time() - began


def main() -> None:
    trials = len(plan_trials(PERIMETER.rig, EVERY_FAULT, most_subsets=6, seed=0))
    rows = []
    for name, (runs, seconds) in SIZES.items():
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch) / "set"
            labels = write_data_set(PERIMETER, folder, runs=runs, seconds=seconds, seed=11)
            once, ours = replay({row.bag for row in labels}), evaluate(folder)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        against = f"{trials} plain replays, one for each trial (one timed)"
        note = f"peak memory so far {peak:.0f} MB"
        rows.append(harness.Row(f"evaluate, {name}", against, ours, trials * once, "CPU s", note))
    harness.save("evaluate", rows)


if __name__ == "__main__":
    main()
