"""Which models the results page needs, and where they and their reports are kept."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vedette_tools.evaluation.baselines.trained import ABLATIONS, TABLE_RECIPES

Report = dict[str, Any]


@dataclass(frozen=True)
class DataSet:
    name: str
    title: str
    simulated: bool

    @property
    def seeds(self) -> range:
        return range(1 if self.simulated else 3)

    def parts(self, seed: int) -> dict[str, tuple[list[str], list[str]]]:
        """Each report's recipes, its own model's first, and its options for `evaluate`.

        The first seed has all of Table I and the ablation; the others, only the one to beat.
        """
        if seed:
            return {"report": (["default", "concatenation-faults"], [])}
        return {
            "report": (["default", *TABLE_RECIPES], ["--train-baselines"]),
            "ablation": (["paper", *ABLATIONS, "no-adversary"], ["--fault", "noise"]),
        }

    def folder(self, work: Path, seed: int) -> Path:
        return work / self.name / f"seed{seed}"

    def reports(self, work: Path, kind: str = "report") -> list[Report]:
        """Those that exist so far, in order of seed."""
        paths = sorted((work / self.name).glob(f"seed*/{kind}/report.json"))
        return [json.loads(path.read_text()) for path in paths]


DATA_SETS = (
    DataSet("mex", "MEx", simulated=False),
    DataSet("borealtc", "BorealTC", simulated=False),
    DataSet("perimeter", "perimeter (simulated)", simulated=True),
    DataSet("orbit", "orbit (simulated)", simulated=True),
)
