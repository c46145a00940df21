"""Decides for the rig that is run, which may have fewer sensors than the model, or another hop."""

from collections.abc import Sequence
from dataclasses import replace

from fusion_node.decision.decider import Decider
from fusion_node.health.drift import DriftWatch
from fusion_node.model import FusionModel
from fusion_node.records import Decision, Estimate
from fusion_node.windowing.collector import Frame
from vedette_core.config.rig import Rig


class RigDecider:
    """A sensor that is left out counts as a silent one does, and is in no decision."""

    def __init__(self, model: FusionModel, rig: Rig) -> None:
        self._sensors = list(model.rig.sensors)
        self._left_out = [name for name in self._sensors if name not in rig.sensors]
        model = model.at_hop(rig.hop)
        self._decider, self.drift = Decider(model), DriftWatch(model)

    def decide(self, frames: Sequence[Frame]) -> list[Decision]:
        """The decision for each frame of the rig's estimates, going on from the last call."""
        if self._left_out:
            frames = [self._filled(frame) for frame in frames]
        decisions = self._decider.decide(frames)
        self.drift.follow(frames, decisions)
        for name in self._left_out:
            for decision in decisions:
                del decision.sensors[name]
        return decisions

    def _filled(self, frame: Frame) -> Frame:
        given = {one.sensor: one for one in frame.estimates}
        estimates = [
            given.get(name) or Estimate(name, "", frame.stamp_ns, "never_seen")
            for name in self._sensors
        ]
        return replace(frame, estimates=estimates)
