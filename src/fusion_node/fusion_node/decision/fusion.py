"""The fusion stage: estimates in, a decision out at every hop. It reads no clock."""

from dataclasses import replace
from typing import get_args

import numpy as np

from fusion_node.decision.rig_decider import RigDecider
from fusion_node.model import FusionModel
from fusion_node.records import Decision, Estimate, Status
from fusion_node.windowing.collector import Collector
from vedette_core.config.rig import Rig


class Fusion:
    """A stage that checks and collects every sensor's estimates, and decides on each frame."""

    def __init__(self, model: FusionModel, rig: Rig) -> None:
        self._model = model
        self._collector = Collector(rig)
        self._decider = RigDecider(model, rig)
        self.counts, self.drift = self._collector.counts, self._decider.drift

    @property
    def deadline_ns(self) -> int | None:
        """When `advance` is next due, or None if it has yet to be told the time."""
        return self._collector.deadline_ns

    def push(self, estimate: Estimate, arrival_ns: int) -> list[Decision]:
        """Take one estimate, and return the decisions on the windows that it completes."""
        if estimate.sensor in self._model.rig.sensors and (problem := self._problem(estimate)):
            self.counts.rejected += 1
            estimate = replace(estimate, status="invalid", reason=problem, coverage=0.0)
        return self._decider.decide(self._collector.push(estimate, arrival_ns))

    def advance(self, now_ns: int) -> list[Decision]:
        """The decisions on the windows whose deadlines have passed."""
        return self._decider.decide(self._collector.advance(now_ns))

    def _problem(self, estimate: Estimate) -> str | None:
        """Estimates come over the network, so nothing about them is taken on trust."""
        model, calibration = self._model, self._model.calibration
        if estimate.model_id != model.id:
            return (
                f"its generator runs model {estimate.model_id}, and fusion runs {model.id}; "
                "give both the same model folder"
            )
        if estimate.status not in get_args(Status):
            return "its estimate has no known status; check what else publishes on its topic"
        if estimate.status == "ok":
            sizes = calibration.hidden_size, calibration.sensors[estimate.sensor].signature_size
            if (len(estimate.hidden), len(estimate.signature)) != sizes:
                return "its estimate has the wrong size; check what else publishes on its topic"
            numbers = np.concatenate([estimate.hidden, estimate.signature, [estimate.coverage]])
            if not np.abs(numbers).max() < 1e15:
                return "its estimate is not finite; check what else publishes on its topic"
        return None
