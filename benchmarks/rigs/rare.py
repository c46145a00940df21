"""HAPT's `stand_to_lie` as the only target, with everything else as background."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from data_sets import DataSet, in_fold

import vedette
from vedette_core.bags import Bag
from vedette_core.datasets.labels import load_labels
from vedette_core.resources import CONFIG
from vedette_core.units import SECOND
from vedette_tools.importing.convert import ALL_LABELS
from vedette_tools.importing.description import load_description

TARGET, FALSE_EVENTS_PER_HOUR = "stand_to_lie", 3


def measure(data: DataSet, bags: Path, fold: int | None) -> dict[str, float]:
    """From replay's events. One is true if its window touches a target, wherever else it falls."""
    transitions = load_description(CONFIG / "hapt.import.yaml")[0].other_labels
    rows = in_fold(load_labels(bags / ALL_LABELS, data.rig.classes + transitions), fold)
    rows = [row if row.label == TARGET else replace(row, label="no_target") for row in rows]
    keys = {"classes": ("no_target", TARGET), "false_events_per_hour": FALSE_EVENTS_PER_HOUR}
    data = replace(data, rig=data.rig.model_copy(update=keys), rows=rows)
    model, results = data.model("rare"), dict.fromkeys(("targets", "found", "false", "hours"), 0)
    for path, own in data.scored.items():
        with Bag(path) as bag:
            start, seconds = bag.start_ns / SECOND, (bag.end_ns - bag.start_ns) / SECOND
        events = [
            decision.stamp - start
            for decision in vedette.replay(model, path)
            if any(event.kind == "target_began" for event in decision.events)
        ]
        spans = np.array([row.span for row in own if row.label == TARGET]).reshape(-1, 2)
        times = np.array(events)[:, None]
        hits = (times > spans[:, 0]) & (times < spans[:, 1] + data.rig.window)
        results["targets"] += len(spans)
        results["found"] += int(hits.any(0).sum())
        results["false"] += int((~hits.any(1)).sum())
        results["hours"] += seconds / 3600
    return results
