"""Generators and fusion in one process, for recordings. Networks run on batches of windows."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from fusion_node.decision.rig_decider import RigDecider
from fusion_node.hidden_space.generator import Encoder
from fusion_node.model import FusionModel
from fusion_node.offline.rig_windows import RigWindows
from fusion_node.records import Decision
from vedette_core.config.rig import Rig

_BATCH = 64


class Pipeline:
    """A model's front ends and encoders, loaded once for any number of recordings.

    `drifted` names the sensors that drifted at some time in the latest one.
    """

    def __init__(self, model: FusionModel, rig: Rig, device: str = "cpu") -> None:
        self._model, self._rig = model, rig
        self._front_ends = {name: model.front_end(name) for name in rig.sensors}
        self._encoders = [Encoder(model, name, device) for name in rig.sensors]
        self.drifted: set[str] = set()

    def decisions(self, messages: Iterable[tuple[str, int, Any]]) -> Iterator[tuple[int, Decision]]:
        """A recording's (topic, log time, message) as (log time, decision), from a clean state."""
        frames = RigWindows(self._rig, self._front_ends).frames(messages)
        decider = RigDecider(self._model, self._rig)
        self.drifted = decider.drift.ever_drifted
        while batch := list(islice(frames, _BATCH)):
            for index, encoder in enumerate(self._encoders):
                estimates = encoder.encode([frame.estimates[index] for frame in batch])
                for frame, estimate in zip(batch, estimates, strict=True):
                    frame.estimates[index] = estimate
            times = (frame.log_time_ns for frame in batch)
            yield from zip(times, decider.decide(batch), strict=True)
