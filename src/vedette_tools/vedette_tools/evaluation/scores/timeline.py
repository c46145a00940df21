"""Each sensor's health and the decisions over time, as stretches that a page can draw."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fusion_node.decision.decider import UNKNOWN
from fusion_node.hidden_space.readings import STATES
from vedette_core.arrays import Ints
from vedette_core.config.rig import Rig
from vedette_tools.evaluation.outcome import UNLABELLED, VEDETTE, Outcome
from vedette_tools.evaluation.trials.conditions import Trial

MOST_TIMELINES = 100
_VERDICTS = ("unlabelled", "unknown", "right", "wrong")


class Timelines:
    """The first recordings as they are, and one recording with each fault on each sensor."""

    def __init__(self, rig: Rig, trials: Sequence[Trial]) -> None:
        self._rig, self._trials = rig, trials
        self._healthy: list[dict[str, Any]] = []
        self._faulty: list[dict[str, Any]] = []

    def add(self, outcome: Outcome) -> None:
        if len(self._healthy) < MOST_TIMELINES:
            self._healthy.append(self._timeline(outcome, 0))
        if not self._faulty and outcome.span.inside.any():
            singles = [
                index
                for index, trial in enumerate(self._trials)
                if len(trial.broken) == 1 and outcome.tried[index]
            ]
            self._faulty = [self._timeline(outcome, index) for index in singles[:MOST_TIMELINES]]

    def summary(self) -> dict[str, Any]:
        return {"timelines": self._faulty + self._healthy}

    def _timeline(self, outcome: Outcome, index: int) -> dict[str, Any]:
        def stretches(codes: Ints, names: Sequence[str]) -> list[tuple[float, float, str]]:
            starts = np.flatnonzero(np.diff(codes, prepend=-99))
            edges = [*(outcome.seconds[starts] - self._rig.hop), outcome.seconds[-1]]
            return [
                (round(float(begin), 2), round(float(end), 2), names[codes[start]])
                for begin, end, start in zip(edges, edges[1:], starts, strict=False)
            ]

        trial, sensors = self._trials[index], list(self._rig.sensors)
        labels, truth = outcome.predictions[VEDETTE][index], outcome.truth
        verdicts = np.select([truth == UNLABELLED, labels == UNKNOWN, labels == truth], range(3), 3)
        fault = trial.condition and {
            "name": trial.condition.name,
            "sensor": sensors[trial.broken[0]],
            "start": outcome.span.start,
            "end": outcome.span.end,
        }
        return {
            "bag": outcome.bag,
            "fault": fault,
            "decision": stretches(verdicts, _VERDICTS),
            "sensors": {
                name: stretches(outcome.states[index, :, place], STATES)
                for place, name in enumerate(sensors)
            },
        }
