"""A whole rig's windows from one recording, timed as the nodes would time them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from fusion_node.front_ends.front_end import FrontEnd
from fusion_node.offline.playback import FanIn, play, run_until
from fusion_node.windowing.collector import Collector, Frame
from fusion_node.windowing.timing import Timing
from fusion_node.windowing.windows import Windower
from vedette_core.config.rig import Rig


class RigWindows(FanIn[Frame]):
    """A stage of every sensor's windower and one collector. Its frames hold unencoded windows."""

    def __init__(self, rig: Rig, front_ends: Mapping[str, FrontEnd]) -> None:
        self.windowers = {name: Windower(rig, name, front_ends[name]) for name in rig.sensors}
        self.topics: dict[str, list[Windower]] = {}
        for name, sensor in rig.sensors.items():
            self.topics.setdefault(sensor.bag_topic, []).append(self.windowers[name])
        super().__init__(self.windowers.values(), Collector(rig))
        self._skew = Timing(rig.hop_ns).skew
        self._arrival: int | None = None

    def frames(self, messages: Iterable[tuple[str, int, Any]]) -> Iterator[Frame]:
        """`messages` are (topic, log time, message). Windows past the last one are not closed."""
        yield from (frame for _, frame in play(self, self._push, messages))
        if self._arrival is not None:
            # Let the last whole window's deadline pass; the silence after it is not the sensors'.
            last_end = max(windower.newest_ns for windower in self.windowers.values())
            ending = run_until(self, self._arrival + self._skew)
            yield from (frame for _, frame in ending if frame.stamp_ns <= last_end)

    def _push(self, topic: str, arrival_ns: int, message: Any) -> list[Frame] | None:
        self._arrival, frames = arrival_ns, None
        for windower in self.topics.get(topic, ()):
            for window in windower.push(message, arrival_ns):
                frames = (frames or []) + self._consumer.push(window, arrival_ns)
        return frames
