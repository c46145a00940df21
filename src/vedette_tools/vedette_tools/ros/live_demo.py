"""The demo's side of the live graph: it watches, keeps score, and feeds the face camera."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from rich.text import Text
from vedette_msgs import msg

from fusion_node.messages import TRUTH_TOPIC, header
from vedette_core.config.rig import IMAGE
from vedette_core.messages.samples import stamp_ns
from vedette_core.ros.process import observer
from vedette_core.ros.pump import Pump
from vedette_core.ros.topics import LATCHED, RELIABLE, message_class, new_message
from vedette_core.units import SECOND
from vedette_tools.demo.portrait import passing_portrait
from vedette_tools.demo.score import BROKEN_SENSOR, Score
from vedette_tools.ros.watcher import Watcher

_FRAME_NS = SECOND // 5
_LONGEST_START_S = 60


class _FaceCamera:
    """Shows the enrolled portrait while a person passes, and an empty, noisy view otherwise."""

    def __init__(self, pump: Pump, topic: str, score: Score) -> None:
        self._output = pump.node.create_publisher(message_class(IMAGE), topic, RELIABLE)
        self._score, self._noise = score, np.random.default_rng(0)
        self.deadline_ns = 0

    def advance(self, now_ns: int) -> None:
        self.deadline_ns = now_ns + _FRAME_NS
        frame = passing_portrait(now_ns / SECOND)
        if self._score.truth(now_ns - 1, now_ns) != "human":
            frame = self._noise.integers(90, 110, frame.shape, np.uint8)
        height, width, _ = frame.shape
        shape = {"height": height, "width": width, "step": 3 * width, "encoding": "bgr8"}
        stamp = header(new_message, now_ns)
        self._output.publish(new_message(IMAGE, header=stamp, data=frame, **shape))


def watch_demo(score: Score, face_topic: str | None, must_stop: Callable[[], bool]) -> None:
    """Show the running demo and fill `score`, until its time is up or `must_stop`."""
    began = time.monotonic()

    def note_scene(event: Any, _: int) -> None:
        score.scenes.append((stamp_ns(event) or 0, event.subject))
        score.start_ns = score.scenes[0][0]

    def elapsed() -> float:
        return (time.time_ns() - score.start_ns) / SECOND if score.start_ns else 0.0

    def is_over() -> bool:
        never_began = not score.start_ns and time.monotonic() - began > _LONGEST_START_S
        return must_stop() or never_began or elapsed() > score.seconds + 0.5

    def banner() -> Text:
        now = time.time_ns()
        truth = score.truth(now - 1, now) or "-"
        line = Text(f"{elapsed():2.0f} of {score.seconds} s. Really there: {truth}. ")
        if elapsed() > score.seconds // 2:
            line.append(f"The {BROKEN_SENSOR} is now covered.", "bold red")
        return line + "\n"

    with observer("demo") as pump:
        pump.listen(msg.Event, TRUTH_TOPIC, note_scene, LATCHED)
        camera = _FaceCamera(pump, face_topic, score) if face_topic else None
        Watcher(pump, score.decisions.append).run(is_over, work=camera, banner=banner)
