"""Sets the probability that each class's events need, from validation recordings."""

import numpy as np

from fusion_node.calibration import EventCalibration
from fusion_node.decision.decider import Decider
from fusion_node.hidden_space.readings import Readings
from fusion_node.model import FusionModel
from fusion_node.offline.event_scores import ClassEvents, score_events
from vedette_core.arrays import Bools

_MOST_PEAKS = 1000


def with_event_limits(model: FusionModel, held_out: Readings, overlaps: Bools) -> FusionModel:
    """`held_out` are consecutive windows, and `overlaps` the classes that each one touches."""
    verdicts = Decider(model).weigh(held_out)
    scores = score_events(
        model.rig,
        {},
        labels=verdicts.labels,
        confidence=verdicts.probabilities.max(1),
        fresh=held_out.fresh,
        overlaps=overlaps,
    )
    events = {
        name: EventCalibration(
            threshold=best_f1_threshold(own),
            false_peaks=tuple(sorted(own.false_peaks, reverse=True)[:_MOST_PEAKS]),
            hours=own.hours,
        )
        for name, own in scores.items()
    }
    return model.with_settings(events=events)


def best_f1_threshold(events: ClassEvents) -> float:
    """The lowest with the best F1, moved half-way to the weakest true event that it keeps."""
    true, false = np.sort(events.true_peaks), np.sort(events.false_peaks)
    candidates = np.append(0.0, false)
    found = len(true) - np.searchsorted(true, candidates, "right")
    alarms = len(false) - np.searchsorted(false, candidates, "right")
    best = int(np.argmax(found / np.maximum(found + alarms + len(true), 1)))
    return float(candidates[best] + true[-found[best]]) / 2 if best else 0.0
