"""Writes the tables of docs/results.md, and its plots, from the reports that reproduce.py made.

python benchmarks/results/publish.py WORK
"""

import re
import sys
from pathlib import Path

import plots
import tables
from studies import DATA_SETS

from vedette_tools.evaluation.report.charts import chart_style

DOCS = Path(__file__).parents[2] / "docs"


def main(work: Path) -> None:
    reports = {data: found for data in DATA_SETS if (found := data.reports(work))}
    ablations = {data: found[0] for data in DATA_SETS if (found := data.reports(work, "ablation"))}
    real = {data: found for data, found in reports.items() if not data.simulated}
    made = {
        "targets": tables.targets(real),
        "failed": tables.failed_sensors(real),
        "faults": tables.faults(real),
        "left-out": tables.left_out(real),
        "detection": tables.detection(real),
        "table-one": tables.table_one(reports),
        "ablation": tables.ablation(ablations),
    }
    page = DOCS / "results.md"
    marked = re.compile(r"(<!-- table: ([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)
    page.write_text(marked.sub(lambda at: f"{at[1]}{made[at[2]]}\n{at[3]}", page.read_text()))

    (DOCS / "images").mkdir(exist_ok=True)
    with chart_style():
        figures = {
            "accuracy_under_faults": plots.failed_sensors(real),
            "accuracy_against_snr": plots.noise(reports),
            **{f"ablation_{data.name}": plots.ablation(one) for data, one in ablations.items()},
        }
        for name, figure in figures.items():
            figure.savefig(DOCS / "images" / f"{name}.png", dpi=100)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
