"""Writes the tables of docs/paper_results.md, and its plots, from reproduce.py's reports.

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
    reports, ablations = (
        {data: found for data in DATA_SETS if (found := data.report(work, part))}
        for part in ("report", "ablation")
    )
    if not reports or not ablations:
        sys.exit(f"{work} lacks a report or an ablation; run reproduce.py first")
    made = {"table-one": tables.table_one(reports), "ablation": tables.ablation(ablations)}
    page = DOCS / "paper_results.md"
    marked = re.compile(r"(<!-- table: ([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)
    page.write_text(marked.sub(lambda at: f"{at[1]}{made[at[2]]}\n{at[3]}", page.read_text()))

    (DOCS / "images").mkdir(exist_ok=True)
    with chart_style():
        for data, report in ablations.items():
            plots.ablation(report).savefig(DOCS / "images" / f"ablation_{data.name}.png", dpi=100)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
