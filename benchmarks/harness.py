"""Timing and saving for the benchmarks. Every figure is a ratio to a baseline in the same run."""

import json
import os
import platform
import statistics
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

RESULTS = Path(__file__).parents[1] / "build" / "benchmarks"


@dataclass
class Row:
    """`ours` and `baseline` are costs in `unit`, so a ratio under 1 is better than the baseline."""

    work: str
    against: str
    ours: float
    baseline: float
    unit: str
    note: str = ""

    @property
    def ratio(self) -> float:
        return self.ours / self.baseline


def interleaved(
    *jobs: Callable[[], object], repeats: int = 5, clock: Callable[[], float] = time.process_time
) -> list[float]:
    """Each job's median seconds. They take turns, so that a busy machine slows all alike."""
    taken: list[list[float]] = [[] for _ in jobs]
    for _ in range(repeats):
        for job, times in zip(jobs, taken, strict=True):
            began = clock()
            job()
            times.append(clock() - began)
    return [statistics.median(times) for times in taken]


def save(topic: str, rows: list[Row]) -> None:
    machine = {"system": platform.platform(), "cores": os.cpu_count()}
    results = [asdict(row) | {"ratio": row.ratio} for row in rows]
    RESULTS.mkdir(parents=True, exist_ok=True)
    (RESULTS / f"{topic}.json").write_text(json.dumps(machine | {"results": results}, indent=2))
    for row in rows:
        print(
            f"{row.work}: {row.ours:.4g} {row.unit}, {row.ratio:.2f}x {row.against} "
            f"({row.baseline:.4g}) {row.note}"
        )
