"""The nodes' generators and fusion in one process, for samples that come a few at a time."""

from collections.abc import Iterable
from typing import Any

from fusion_node.decision.fusion import Fusion
from fusion_node.hidden_space.generator import Generator
from fusion_node.model import FusionModel
from fusion_node.offline.playback import play, run_until
from fusion_node.records import Decision
from vedette_core.config.rig import Rig

# Sensor, arrival, stamp and values. Times are nanoseconds.
Sample = tuple[str, int, int, Any]


class Stages:
    """A generator for each sensor of `rig`, feeding fusion."""

    def __init__(self, model: FusionModel, rig: Rig, device: str) -> None:
        self.generators = {name: Generator(model, rig, name, device) for name in rig.sensors}
        self._fusion = Fusion(model, rig)

    @property
    def deadline_ns(self) -> int | None:
        """When `advance` next has work; None before the first call."""
        deadlines = [generator.deadline_ns for generator in self.generators.values()]
        deadlines.append(self._fusion.deadline_ns)
        return None if None in deadlines else min(filter(None, deadlines), default=0)

    def advance(self, now_ns: int) -> list[Decision]:
        """The decisions whose deadlines have passed."""
        decisions = []
        for generator in self.generators.values():
            for estimate in generator.advance(now_ns):
                decisions += self._fusion.push(estimate, now_ns)
        return decisions + self._fusion.advance(now_ns)

    def run(self, samples: Iterable[Sample], until_ns: int) -> list[Decision]:
        """The decisions from samples in order of arrival, and from the time up to `until_ns`."""
        timed = [*play(self, self._push, samples), *run_until(self, until_ns)]
        return [decision for _, decision in timed]

    def _push(self, name: str, arrival_ns: int, stamp: int, values: Any) -> list[Decision] | None:
        if not (estimates := self.generators[name].push_sample(stamp, arrival_ns, values)):
            return None
        return [made for one in estimates for made in self._fusion.push(one, arrival_ns)]
