"""Tries proposed sensors on the bag, with the code that training cuts its windows with."""

from collections import Counter, defaultdict
from typing import Any

from fusion_node.front_ends.choice import choose_layout, make_front_end
from fusion_node.offline.playback import run_until
from fusion_node.windowing.windows import Windower
from vedette_core.arrays import Array
from vedette_core.bags import Bag
from vedette_core.config.rig import Rig, Sensor
from vedette_core.errors import MessageError
from vedette_core.units import to_ns

WINDOW_S = 2.0
HOP_S = 0.5


class _Trial:
    def __init__(self, sensor: Sensor, example: Array) -> None:
        rig = Rig(window=WINDOW_S, hop=HOP_S, sensors={"trial": sensor})
        layout = choose_layout(sensor, to_ns(WINDOW_S), example)
        self._windower = Windower(rig, "trial", make_front_end(layout))
        self._first_ns: int | None = None
        self.passed = False
        self.reasons: Counter[str] = Counter()

    def push(self, message: Any, log_ns: int) -> None:
        windows = [window for _, window in run_until(self._windower, log_ns)]
        windows += self._windower.push(message, log_ns)
        if self._first_ns is None:
            self._first_ns = log_ns
        # A window that began before the first message is not a fair test, either way.
        if log_ns - self._first_ns >= to_ns(WINDOW_S + HOP_S):
            self.passed |= any(window.status == "ok" for window in windows)
            self.reasons.update(window.reason for window in windows)


def try_sensors(bag: Bag, candidates: dict[str, tuple[Sensor, Array]]) -> dict[str, str]:
    """The candidates that never give a usable window, each with its commonest reason.

    A candidate is a sensor and the values of one of its messages.
    Reading stops once all have given one. A candidate too brief to fill a window is let through.
    """
    waiting: dict[str, dict[str, _Trial]] = defaultdict(dict)
    for label, (sensor, example) in candidates.items():
        waiting[sensor.bag_topic][label] = _Trial(sensor, example)
    decoders = {topic: bag.message_type(topic).decode for topic in waiting}
    failures: dict[str, str] = {}
    for topic, log_ns, cdr in bag.raw(decoders):
        if topic not in waiting:
            continue
        try:
            message = decoders[topic](cdr)
        except MessageError as error:
            failures |= dict.fromkeys(waiting.pop(topic), f"a message is damaged: {error}")
            continue
        for trial in waiting[topic].values():
            trial.push(message, log_ns)
        if all(trial.passed for trial in waiting[topic].values()):
            del waiting[topic]
        if not waiting:
            break
    return failures | {
        label: f"it gives no usable window: {trial.reasons.most_common(1)[0][0]}"
        for trials in waiting.values()
        for label, trial in trials.items()
        if trial.reasons and not trial.passed
    }
