"""Rewrites the tables of docs/results.md: `python benchmarks/rigs/publish.py WORK`."""

import json
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from data_sets import TITLES

PAGE = Path(__file__).parents[2] / "docs" / "results.md"
LOSSES = ("slow", "lossy", "dropouts")
SEVERE = ("noise=0", "noise=-30", "stuck", "zeros", "gain=5", "drift=1")


def results(work: Path, part: str, runs: str = "test_seed0") -> dict[str, list]:
    found = {
        title: sorted(work.glob(f"{name}/{runs}/{part}.json")) for name, title in TITLES.items()
    }
    return {
        title: [json.loads(path.read_text()) for path in paths]
        for title, paths in found.items()
        if paths
    }


def shares(runs: list, variant: str = "Vedette") -> dict[tuple, dict[str, float]]:
    """By (mode, rig, fault, broken): each count as % of the windows, over all the runs."""
    totals: dict[tuple, Counter] = defaultdict(Counter)
    for row in (row for run in runs for row in run["rows"] if row["variant"] == variant):
        key = row["mode"], tuple(row["rig"]), row["fault"], tuple(row["broken"])
        totals[key].update({name: n for name, n in row.items() if isinstance(n, int)})
    return {
        key: {name: 100 * count / own["windows"] for name, count in own.items()}
        for key, own in totals.items()
    }


def margins(rows: dict[tuple, dict[str, float]]) -> dict[str, dict[tuple, float]]:
    """Points of accuracy, or % of windows, for each case of one broken sensor."""
    found: dict[str, dict[tuple, float]] = defaultdict(dict)
    for key, own in rows.items():
        mode, rig, fault, broken = key
        if fault.startswith("turned"):
            found["turned"][key] = own["likeliest"] - rows[mode, rig, "none", ()]["likeliest"]
        elif len(broken) == 1:
            found["averaging"][key] = own["likeliest"] - own["averaging"]
            found["blamed"][key] = own["blamed"]
            if fault != "missing" and (own["flagged"] > 50 or fault.startswith(LOSSES)):
                removed = rows[mode, rig, "missing", broken]
                found["removed"][key] = own["likeliest"] - removed["likeliest"]
    return found


def spread(values, limit: float) -> str:
    values = np.array(list(values))
    if limit > 0:
        return f"{values.mean():.1f} / {values.max():.1f} / {np.mean(values > limit):.0%}"
    return f"{values.mean():+.1f} / {values.min():+.1f} / {np.mean(values < limit):.0%}"


def whole_rig(rows) -> tuple[str, ...]:
    return max((key[1] for key in rows), key=len)


def healthy(work: Path) -> list[list[str]]:
    table = [["rig", "scenes", "label", "likeliest class", "averaging", "unknown"]]
    for title, runs in results(work, "faults").items():
        rows = shares(runs)
        rigs = [key[1] for key in rows if key[0] == "recorded" and key[2] == "whole"]
        worst = min(rigs, key=lambda rig: rows["recorded", rig, "whole", ()]["labelled"])
        for rig in dict.fromkeys([whole_rig(rows), worst]):
            name = title if rig == whole_rig(rows) else f"{title}'s worst: {' and '.join(rig)}"
            for mode in ("recorded", "spliced"):
                own = rows[mode, rig, "whole", ()]
                counts = ("labelled", "likeliest", "averaging", "unknown")
                table.append([name, mode, *(f"{own[count]:.1f}" for count in counts)])
    return table


def guarantees(work: Path) -> list[list[str]]:
    table = [
        [
            "set",
            "sensors",
            "cases",
            "against averaging (-1)",
            "against removal (-2)",
            "a healthy peer blamed (3)",
            "mount turned (-1)",
        ]
    ]
    limits = {"averaging": -1, "removed": -2, "blamed": 3, "turned": -1}
    for title, runs in results(work, "faults").items():
        found = margins(shares(runs))
        for size in sorted({len(key[1]) for key in found["blamed"]}, reverse=True):
            own = {
                name: [value for key, value in found[name].items() if len(key[1]) == size]
                for name in limits
            }
            cells = [spread(own[name], limit) for name, limit in limits.items()]
            table.append([title, str(size), str(len(own["blamed"])), *cells])
    return table


def worst_cases(work: Path) -> list[list[str]]:
    table = [["set", "against", "rig", "fault", "scenes", "likeliest class", "points"]]
    for title, runs in results(work, "faults").items():
        found = margins(rows := shares(runs))
        for name, against in (("averaging", "averaging"), ("removed", "removal")):
            mode, rig, fault, broken = key = min(found[name], key=found[name].get)
            figures = f"{rows[key]['likeliest']:.1f}", f"{found[name][key]:+.1f}"
            table.append(
                [title, against, ", ".join(rig), f"{fault} on {broken[0]}", mode, *figures]
            )
    return table


def each_fault(work: Path) -> list[list[str]]:
    sets = {title: shares(runs) for title, runs in results(work, "faults").items()}
    table = [
        [
            "fault",
            *(f"{title}: {name}" for title in sets for name in ("label", "likeliest", "flagged")),
        ]
    ]
    for fault in dict.fromkeys(key[2] for rows in sets.values() for key in rows if key[3]):
        cells = []
        for rows in sets.values():
            cases = [
                own
                for (mode, rig, name, broken), own in rows.items()
                if (mode, rig, name, len(broken)) == ("recorded", whole_rig(rows), fault, 1)
            ]
            for count in ("labelled", "likeliest", "flagged"):
                values = [own[count] for own in cases]
                cells.append(f"{np.mean(values):.0f} ({min(values):.0f})" if values else "-")
        table.append([fault, *cells])
    return table


def failures(work: Path) -> list[list[str]]:
    table = [
        [
            "set",
            "hours",
            "damaged",
            "silent",
            "events for each steady fault, mean (worst kind)",
            "unknown when all is noise",
        ]
    ]
    for title, [run] in results(work, "faults").items():
        healthy = [one for one in run["failures"] if one["fault"] == "none"]
        silent = [one for one in healthy if one["reason"] in ("stale", "never_seen")]
        damaged = Counter(
            f"{one['sensor']}: {one['reason']}" for one in healthy if one not in silent
        )
        cases = Counter(
            (one["fault"], one["sensor"], one["bag"])
            for one in run["failures"]
            if one["fault"] != "none"
        )
        by_kind = defaultdict(list)
        for (fault, _, _), count in cases.items():
            by_kind[fault].append(count)
        worst = max(by_kind, key=lambda fault: np.mean(by_kind[fault]))
        rows = shares([run])
        noise = rows["recorded", whole_rig(rows), "noise=-30", whole_rig(rows)]
        table.append(
            [
                title,
                f"{run['hours']:.1f}",
                "; ".join(f"{count} on {what}" for what, count in damaged.items()) or "0",
                str(len(silent)),
                f"{np.mean(list(cases.values())):.2f} ({np.mean(by_kind[worst]):.1f}, {worst})",
                f"{noise['unknown']:.1f}",
            ]
        )
    return table


def novelty(work: Path) -> list[list[str]]:
    table = [
        [
            "left out",
            "AUROC",
            "known windows refused",
            "unknown",
            "sure without refusal",
            "sure",
            "a sensor blamed",
        ]
    ]
    for title, [run] in results(work, "novelty").items():
        figures = {name: list(own.values()) for name, own in run.items()}
        for name, (auroc, *rest) in (
            figures | {f"**{title}, mean**": np.mean(list(figures.values()), 0)}
        ).items():
            table.append([name, f"{auroc:.2f}", *(f"{100 * share:.1f}" for share in rest)])
    return table


def rare(work: Path) -> list[list[str]]:
    [own] = results(work, "rare")["HAPT"]
    found, false = f"{own['found']} of {own['targets']}", own["false"] / own["hours"]
    return [
        ["found", "false events an hour", "hours"],
        [found, f"{false:.1f}", f"{own['hours']:.1f}"],
    ]


def classifiers(work: Path) -> list[list[str]]:
    [own] = results(work, "classifiers")["HAPT"]
    return [list(own), [f"{100 * accuracy:.1f}" for accuracy in own.values()]]


def ablations(work: Path) -> list[list[str]]:
    sets = results(work, "faults", "fold*")
    names = dict.fromkeys(row["variant"] for runs in sets.values() for row in runs[0]["rows"])
    table = [
        [
            "variant",
            "healthy",
            "against averaging (-1)",
            "against removal (-2)",
            "severe faults flagged",
            "all faults flagged",
        ]
    ]
    for variant in names:
        each = [shares(runs, variant) for runs in sets.values()]
        found = [margins(rows) for rows in each]
        # Each variant is held to the same cases: those that the whole method flags.
        flagged = [margins(shares(runs))["removed"] for runs in sets.values()]
        removal = [
            rows[key]["likeliest"] - rows[(*key[:2], "missing", key[3])]["likeliest"]
            for rows, keys in zip(each, flagged, strict=True)
            for key in keys
        ]
        singles = [
            (key[2], own["flagged"])
            for rows in each
            for key, own in rows.items()
            if len(key[3]) == 1
        ]
        whole = [own["likeliest"] for one in each for key, own in one.items() if key[2] == "whole"]
        table.append(
            [
                variant,
                f"{np.mean(whole):.1f}",
                spread((value for own in found for value in own["averaging"].values()), -1),
                spread(removal, -2),
                f"{np.mean([share for fault, share in singles if fault in SEVERE]):.1f}",
                f"{np.mean([share for _, share in singles]):.1f}",
            ]
        )
    return table


TABLES = (
    healthy,
    classifiers,
    guarantees,
    worst_cases,
    each_fault,
    failures,
    novelty,
    rare,
    ablations,
)


def markdown(table: list[list[str]]) -> str:
    rows = [table[0], ["---"] * len(table[0]), *table[1:]]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def main(work: Path) -> None:
    page = PAGE.read_text()
    for make in TABLES:
        opening = f"<!-- table: {make.__name__} -->\n"
        if opening in page:
            table = opening + markdown(make(work))
            page = re.sub(f"{opening}.*?(?=<!-- end)", table, page, flags=re.S)
    PAGE.write_text(page)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
