"""The nodes' generators and fusion in one process, for samples that come a few at a time."""

from collections.abc import Sequence
from typing import Any

from fusion_node.decision.fusion import Fusion
from fusion_node.hidden_space.generator import Generator
from fusion_node.model import FusionModel
from fusion_node.offline.playback import FanIn, play, run_until
from fusion_node.records import Decision
from vedette_core.config.rig import Rig

# Sensor, arrival, stamp and values. Times are nanoseconds.
Sample = tuple[str, int, int, Any]


class Stages(FanIn[Decision]):
    """A generator for each sensor of `rig`, feeding fusion."""

    def __init__(self, model: FusionModel, rig: Rig, device: str) -> None:
        self.generators = {name: Generator(model, rig, name, device) for name in rig.sensors}
        fusion = Fusion(model, rig)
        super().__init__(self.generators.values(), fusion)
        self.drift = fusion.drift
        # Asking every stage costs more than buffering a sample, so the answer is kept.
        self._quiet_until = -1

    def run(self, samples: Sequence[Sample], until_ns: int) -> list[Decision]:
        """The decisions from samples in order of arrival, and from the time up to `until_ns`."""
        decisions: list[Decision] = []
        done = 0
        while done < len(samples) and samples[done][1] <= self._quiet_until:
            decisions += self._push(*samples[done]) or ()
            done += 1
        if until_ns > self._quiet_until:
            timed = [*play(self, self._push, samples[done:]), *run_until(self, until_ns)]
            decisions += [decision for _, decision in timed]
            self._quiet_until = self.deadline_ns or -1
        return decisions

    def _push(self, name: str, arrival_ns: int, stamp: int, values: Any) -> list[Decision] | None:
        if not (estimates := self.generators[name].push_sample(stamp, arrival_ns, values)):
            return None
        self._quiet_until = -1
        return [made for one in estimates for made in self._consumer.push(one, arrival_ns)]
