"""Which models the paper's tables need, and where they and their reports are kept."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vedette_tools.evaluation.baselines.trained import ABLATIONS, TABLE_RECIPES

Report = dict[str, Any]

# Each report's recipes, its own model's first, and its options for `evaluate`. Table I is of
# healthy sensors, so it takes the fault that is quickest to try.
PARTS = {
    "report": (["default", *TABLE_RECIPES], ["--train-baselines", "--fault", "missing"]),
    "ablation": (["paper", *ABLATIONS, "no-adversary"], ["--fault", "noise"]),
}


@dataclass(frozen=True)
class DataSet:
    name: str
    title: str
    simulated: bool

    def report(self, work: Path, part: str) -> Report | None:
        """None until it has been made."""
        path = work / self.name / part / "report.json"
        return json.loads(path.read_text()) if path.exists() else None


DATA_SETS = (
    DataSet("mex", "MEx", simulated=False),
    DataSet("borealtc", "BorealTC", simulated=False),
    DataSet("perimeter", "perimeter (simulated)", simulated=True),
    DataSet("orbit", "orbit (simulated)", simulated=True),
)
