"""One sensor's topic in, its hidden estimates out."""

import math
from typing import Any

from rclpy.qos import ReliabilityPolicy
from std_msgs.msg import Header
from vedette_msgs.msg import HiddenEstimate

from fusion_node.hidden_space.generator import Generator
from fusion_node.messages import estimate_message, estimate_topic
from fusion_node.model import FusionModel
from fusion_node.records import Estimate
from fusion_node.ros.model_node import LEVELS, PRESENCE_TOPIC, ModelNode
from fusion_node.windowing.timing import Timing
from vedette_core.config.rig import Rig
from vedette_core.errors import MessageError, VedetteError
from vedette_core.messages.message_types import message_type
from vedette_core.names import suggest
from vedette_core.ros.diagnostics import RateMeter, Status, seconds_between
from vedette_core.ros.topics import may_share_topic, message_class, new_message, sensor_qos
from vedette_core.units import SECOND, to_ns

_EARLY_NS = 5_000_000


class GeneratorNode(ModelNode):
    """Runs the `Generator` of the rig's sensor that the `sensor` parameter names."""

    def __init__(self, **options: Any) -> None:
        super().__init__("generator", **options)
        self.declare("sensor", "", "The sensor's name in the rig.")
        self.declare("device", "cpu", "Where the network runs.", choices=("cpu", "cuda"))
        self.declare("reliable", False, "Subscribe reliably, whatever the rig says.")

    def load(self) -> None:
        self._name, self._device = self.setting("sensor"), self.setting("device")
        super().load()

    def prepare(self, model: FusionModel, rig: Rig) -> None:
        if self._name not in rig.sensors:
            hint = suggest(self._name, rig.sensors)
            raise VedetteError(f"the `sensor` parameter {self._name!r} is not in the rig; {hint}")
        sensor = rig.sensors[self._name]
        wanted = message_class(sensor.type)
        # Several times faster than rclpy's own conversion, and what replay reads bags with.
        decode = message_type(sensor.type).decode
        # An absent device fails here.
        self._spare: Generator | None = Generator(model, rig, self._name, self._device)
        self._sensor, self._message_type, self._decode = sensor, wanted, decode

    def connect(self) -> None:
        self._generator, self._spare = self._spare or self._new_generator(), None
        self._output = self.advertise(HiddenEstimate, estimate_topic(self._name))
        qos = sensor_qos(self._sensor, pixels=math.prod(self.model.layouts[self._name].source))
        if self.setting("reliable"):
            qos.reliability = ReliabilityPolicy.RELIABLE
        self._inlet = self.listen(self._message_type, self._sensor.topic, self._push, qos, raw=True)
        self._inlet.conflict.allow_for(1 / self._sensor.rate)
        self._inlet.conflict.may_be_shared = may_share_topic(self._sensor)
        self.peers.clear()
        self.listen(Header, PRESENCE_TOPIC, self._note_fusion).is_input = False
        if self._sensor.kind != "waveform":  # A waveform's rate says nothing of its messages'.
            self.queue_ns = to_ns(
                self._inlet.subscription.qos_profile.depth / self._sensor.rate / 2
            )
        self._rate = RateMeter(span=max(1.0, 3 / self._sensor.rate))
        self._latest: Estimate | None = None
        self._arrival_ns: int | None = None
        self._latency_s: float | str = 0.0

    @property
    def deadline_ns(self) -> int | None:
        return self._generator.deadline_ns

    def advance(self, now_ns: int) -> None:
        self._publish(self._generator.advance(now_ns))

    def rewind(self) -> None:
        self._generator = self._new_generator()
        self._arrival_ns = None

    def statuses(self) -> list[Status]:
        now, counts, latest = self.now_ns(), self._generator.counts, self._latest
        state = latest.status if latest else "never_seen"
        reason = latest.reason if latest else "no window has ended yet"
        values: dict[str, object] = {
            "state": state,
            "reason": reason,
            "topic": self._inlet.subscription.topic_name,
            "rate_hz": self._rate.read(self._inlet.received, now),
            "age_s": seconds_between(self._arrival_ns, now),
            "coverage": float(latest.coverage) if latest else 0.0,
            "clock_offset_s": latest.clock_offset_ns / SECOND if latest else "",
            "latency_s": self._latency_s,
            "received": counts.received,
            "dropped": self._inlet.losses.figure(counts.dropped),
            "late": counts.late,
            "invalid": counts.invalid,
        }
        return [
            Status("OK", "active", {"model": self.model.id}),
            Status(LEVELS[state], f"{state}: {reason}" if reason else state, values, self._name),
        ]

    def _new_generator(self) -> Generator:
        return Generator(self.model, self.rig, self._name, self._device)

    def _note_fusion(self, presence: Any, _: int) -> None:
        self.peers["fusion"] = presence.frame_id

    def _push(self, cdr: bytes, arrival_ns: int) -> bool:
        """Whether the message was this sensor's, on a topic that others may share."""
        try:
            message = self._decode(cdr)
        except MessageError as error:
            fix = f"its publisher may have another definition of {self._sensor.type}"
            self._generator.reject(f"{error}; {fix}", arrival_ns)
            self.get_logger().error(f"{error}; {fix}", throttle_duration_sec=30)
            return True
        received = self._generator.counts.received
        if estimates := self._generator.push(message, arrival_ns):
            self._publish(estimates)
            self._latency_s = seconds_between(arrival_ns, self.now_ns())
        if is_ours := self._generator.counts.received > received:
            self._arrival_ns = arrival_ns
        return is_ours

    def _publish(self, estimates: list[Estimate]) -> None:
        for estimate in estimates:
            self._output.publish(estimate_message(new_message, estimate))
            self._latest = estimate
            self._batch_after(estimate)

    def _batch_after(self, estimate: Estimate) -> None:
        """Only a message within one period of the next window's end can close it."""
        timing = Timing(self.rig.hop_ns)
        next_end = estimate.stamp_ns + timing.hop
        on_our_clock = -_EARLY_NS < estimate.clock_offset_ns < timing.grace
        self.batch_until(on_our_clock * (next_end - to_ns(1 / self._sensor.rate) - _EARLY_NS))
