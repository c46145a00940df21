"""Takes a split's recordings through every trial, on several cores."""

import os
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from vedette_core.config.rig import Rig
from vedette_core.datasets.labels import LabelRow
from vedette_core.errors import VedetteError
from vedette_tools.evaluation.baselines.methods import Methods
from vedette_tools.evaluation.judging import judge
from vedette_tools.evaluation.outcome import VEDETTE, Outcome
from vedette_tools.evaluation.trials.conditions import Trial
from vedette_tools.evaluation.trials.donors import find_donors
from vedette_tools.evaluation.trials.recording import Networks, Recording
from vedette_tools.processes.workers import map_in_workers

# A process loads the networks once for this many bags.
_BAGS_IN_A_TASK = 4
# Each process takes a few hundred megabytes.
_MOST_JOBS = 8

# A recording's outcome, or None if it has no labelled window, and what was odd about it.
Result = tuple[Outcome | None, list[str]]


@dataclass(frozen=True)
class Study:
    """What is evaluated. `by_bag` holds the split's rows."""

    model_path: Path
    labels_path: Path
    split: str
    rig: Rig
    by_bag: Mapping[Path, Sequence[LabelRow]]
    trials: Sequence[Trial]
    seed: int

    @property
    def groups(self) -> list[str]:
        return sorted({row.group for rows in self.by_bag.values() for row in rows})

    @property
    def needs_donors(self) -> bool:
        return any(trial.condition and trial.condition.kind == "wrong" for trial in self.trials)


def rows_by_bag(rows: Iterable[LabelRow], split: str, path: Path) -> dict[Path, list[LabelRow]]:
    by_bag: dict[Path, list[LabelRow]] = {}
    for row in rows:
        if split in (row.split, "all"):
            by_bag.setdefault(row.bag, []).append(row)
    if not by_bag:
        raise VedetteError(
            f"{path} has no {split} rows; write {split} in some rows' split column, "
            "or choose other rows with --split"
        )
    return by_bag


def count_jobs(jobs: int | None) -> int:
    """The processes asked for, or by default one for each core."""
    return jobs or min(joblib.cpu_count(), _MOST_JOBS)


def run_study(study: Study, methods: Methods, jobs: int | None) -> Iterator[Result]:
    """In the order of the bags, and the same for any number of processes."""
    paths = list(study.by_bag)
    tasks = [paths[at : at + _BAGS_IN_A_TASK] for at in range(0, len(paths), _BAGS_IN_A_TASK)]
    jobs = count_jobs(jobs)
    with closing(map_in_workers(partial(_run_bags, study, methods), tasks, jobs)) as answers:
        for results in answers:
            yield from results


def _run_bags(study: Study, methods: Methods, paths: Sequence[Path]) -> list[Result]:
    networks = Networks(study.rig, list(methods.models.values()))
    with threadpool_limits(1):  # The matrices are small, and more threads only spin.
        return [_run_bag(study, methods, networks, path) for path in paths]


def _run_bag(study: Study, methods: Methods, networks: Networks, path: Path) -> Result:
    name = Path(os.path.relpath(path, study.labels_path.parent)).as_posix()
    # Each bag has its own noise, which stays the same when other bags come and go.
    seed = zlib.crc32(os.fsencode(f"{study.seed}:{name}"))
    donors = {}
    if study.needs_donors:
        layouts = methods.models[VEDETTE].layouts
        shapes = {sensor: layout.source for sensor, layout in layouts.items()}
        donors = find_donors(path, study.by_bag, study.rig, shapes, np.random.default_rng(seed))
    recording = Recording(path, study.by_bag[path], networks, study.trials, donors, seed)
    if not any(recording.labels):
        unused = f"{path}: no {study.rig.window:g} s window fits inside its labels"
        return None, [*recording.notes, unused]
    return judge(name, recording, study.trials, methods, study.groups), recording.notes
