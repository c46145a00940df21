"""The events of the recordings as they are: targets, failed sensors and unfamiliar scenes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import median
from typing import Any

from fusion_node.model import FusionModel
from fusion_node.offline.event_scores import ClassEvents
from vedette_core.config.rig import Rig
from vedette_tools.evaluation.outcome import UNLABELLED, Outcome
from vedette_tools.evaluation.scores.metrics import share


class EventTally:
    """Targets are scored in labelled time. The other events need no labels, so all time counts."""

    def __init__(self, rig: Rig, model: FusionModel) -> None:
        self._rig, self._model = rig, model
        self._targets: dict[str, list[ClassEvents]] = defaultdict(list)
        self._failures: list[dict[str, Any]] = []
        self._unfamiliar: list[dict[str, Any]] = []
        self._windows = 0

    def add(self, outcome: Outcome) -> None:
        self._windows += len(outcome.seconds)
        for name, own in outcome.targets.items():
            self._targets[name].append(own)
        for window, event in outcome.events:
            place = {"bag": outcome.bag, "seconds": round(float(outcome.seconds[window]), 2)}
            if event.kind == "sensor_failed":
                damaged = event.reason.startswith("damaged")
                cause = {"sensor": event.subject, "damaged": damaged, "reason": event.reason}
                self._failures.append(place | cause)
            elif event.kind == "unfamiliar_began":
                truth = outcome.truth[window]
                label = None if truth == UNLABELLED else self._rig.classes[truth]
                self._unfamiliar.append(place | {"label": label})

    def summary(self) -> dict[str, Any]:
        hours = self._windows * self._rig.hop / 3600
        damaged = sum(one["damaged"] for one in self._failures)
        return {
            "events": {
                "hours": hours,
                "targets": self._target_scores(),
                "sensor_failed": {
                    "an_hour": len(self._failures) / hours,
                    "damaged_an_hour": damaged / hours,
                    "silent_an_hour": (len(self._failures) - damaged) / hours,
                    "each": self._failures,
                },
                "unfamiliar": {"an_hour": len(self._unfamiliar) / hours, "each": self._unfamiliar},
            }
        }

    def _target_scores(self) -> dict[str, Any]:
        thresholds, by_class = self._model.event_thresholds(self._rig), {}
        for name, parts in self._targets.items():
            counts, hours = _counts(parts), sum(part.hours for part in parts)
            by_class[name] = counts | {
                "false_an_hour": share(counts["false"], hours),
                "hours_without": hours,
                "threshold": thresholds.get(name, 0.0),
            }
        return _counts([part for parts in self._targets.values() for part in parts]) | {
            "false_an_hour": _summed_rate(by_class),
            "budget": self._rig.false_events_per_hour,
            "warnings": self._model.event_warnings(self._rig),
            "by_class": by_class,
        }


def _counts(parts: Sequence[ClassEvents]) -> dict[str, Any]:
    occurrences = sum(len(part.true_peaks) for part in parts)
    delays = [delay for part in parts for delay in part.delays]
    return {
        "occurrences": occurrences,
        "found": len(delays),
        "missed": occurrences - len(delays),
        "false": sum(len(part.false_peaks) for part in parts),
        "median_delay": median(delays) if delays else None,
        "longest_delay": max(delays, default=None),
    }


def _summed_rate(by_class: Mapping[str, Mapping[str, Any]]) -> float | None:
    """The classes' rates add up, just as they share the rig's `false_events_per_hour`."""
    rates = [own["false_an_hour"] for own in by_class.values() if own["hours_without"]]
    return sum(rates) if rates else None
