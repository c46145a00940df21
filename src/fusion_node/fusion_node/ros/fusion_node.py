"""Hidden estimates in; decisions, events and each sensor's health out."""

from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import Header
from vedette_msgs import msg

from fusion_node import messages
from fusion_node.decision.events import EventTracker
from fusion_node.decision.fusion import Fusion
from fusion_node.health.drift import DRIFT_ADVICE
from fusion_node.records import Decision, Estimate, Event
from fusion_node.ros.election import LeaderElection
from fusion_node.ros.model_node import LEVELS, PRESENCE_TOPIC, ModelNode
from vedette_core.names import printable
from vedette_core.ros import vision
from vedette_core.ros.diagnostics import Level, RateMeter, Status, seconds_between
from vedette_core.ros.topics import new_message
from vedette_core.units import SECOND

# Best effort, so that nothing about the face node can hold fusion up.
_FACES_QOS = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)


class FusionNode(ModelNode):
    """Runs `Fusion` on the generators' topics. Of two such nodes, the later stands by."""

    def __init__(self, **options: Any) -> None:
        super().__init__("fusion", **options)

    def connect(self) -> None:
        self._fusion = Fusion(self.model, self.rig)
        self._tracker = EventTracker(self.rig, self.model.event_thresholds(self.rig))
        self._decisions = self.advertise(msg.Decision, messages.DECISION_TOPIC)
        self._events = self.advertise(msg.Event, messages.EVENT_TOPIC)
        if vision.AVAILABLE:
            self._classifications = self.advertise(vision.Classification, "fusion/classification")
        self._inlets = {
            name: self.listen(msg.HiddenEstimate, messages.estimate_topic(name), self._push)
            for name in self.rig.sensors
        }
        for inlet in self._inlets.values():
            inlet.conflict.allow_for(self.rig.hop)
        self.peers.clear()
        self._election = LeaderElection()
        self._presence = self.advertise(Header, PRESENCE_TOPIC)
        self.listen(Header, PRESENCE_TOPIC, self._note_presence).is_input = False
        for camera in self.rig.faces.cameras if self.rig.faces else ():
            self.listen(msg.Faces, messages.faces_topic(camera), self._note_names, _FACES_QOS)
        span = max(1.0, 4 * self.rig.hop)
        self._rate = RateMeter(span)
        self._rates = {name: RateMeter(span) for name in self.rig.sensors}
        self._arrivals: dict[str, tuple[int, Estimate]] = {}
        self._latest: Decision | None = None
        self._published = 0
        self._latency_s: float | str = 0.0

    @property
    def deadline_ns(self) -> int | None:
        return self._fusion.deadline_ns

    def advance(self, now_ns: int) -> None:
        self._publish(self._fusion.advance(now_ns))

    def rewind(self) -> None:
        self._fusion = Fusion(self.model, self.rig)
        self._arrivals.clear()

    def statuses(self) -> list[Status]:
        presence = messages.header(new_message, self._election.activated_ns)
        presence.frame_id = self.model.id
        self._presence.publish(presence)
        if self._latest is None:
            return [Status("OK", "no window has ended yet", {"model": self.model.id})]
        now, counts, sensors = self.now_ns() or 0, self._fusion.counts, self._latest.sensors
        working = sum(health.state == "ok" for health in sensors.values())
        level: Level = "OK" if working == len(sensors) else "WARN" if working else "ERROR"
        values: dict[str, object] = {
            "model": self.model.id,
            "label": self._latest.label or "",
            "reason": self._latest.reason,
            "rate_hz": self._rate.read(self._published, now),
            "latency_s": self._latency_s,
            "late": counts.late,
            "rejected": counts.rejected,
        }
        statuses = [Status(level, f"{working} of {len(sensors)} sensors work", values)]
        for name, health in sensors.items():
            arrival, estimate = self._arrivals.get(name, (None, None))
            values = {
                "state": health.state,
                "reason": health.reason,
                "damage": "" if health.damage is None else float(health.damage),
                "doc": float(health.doc),
                "coverage": float(health.coverage),
                "rate_hz": self._rates[name].read(self._inlets[name].received, now),
                "age_s": seconds_between(arrival, now),
                "latency_s": seconds_between(estimate.stamp_ns, arrival) if estimate else "",
                "dropped": self._inlets[name].losses.figure(),
            }
            summary = f"{health.state}: {health.reason}" if health.reason else health.state
            if health.state == "ok" and name in self._fusion.drift.drifted:
                statuses.append(Status("WARN", f"drifted: {DRIFT_ADVICE}", values, name))
            else:
                statuses.append(Status(LEVELS[health.state], summary, values, name))
        return statuses

    def problems(self) -> list[str]:
        found = super().problems()
        if self._election.others():
            quiet = "this one" if self._stands_by() else "the other"
            found.append(
                f"another fusion node publishes {self._events.topic_name}, so {quiet} stands by; "
                "stop one of them, or give each its own namespace"
            )
        return found

    def _note_presence(self, presence: Any, _: int) -> None:
        if self.count_publishers(self._events.topic_name) > 1:  # Its outputs may be remapped.
            self._election.note(presence.stamp.sec * SECOND + presence.stamp.nanosec)

    def _stands_by(self) -> bool:
        return any(other < self._election.activated_ns for other in self._election.others())

    def _push(self, message: Any, arrival_ns: int) -> None:
        estimate = messages.read_estimate(message)
        if estimate.sensor in self._inlets:
            self._arrivals[estimate.sensor] = arrival_ns, estimate
            self.peers[estimate.sensor] = estimate.model_id
        self._publish(self._fusion.push(estimate, arrival_ns))

    def _note_names(self, message: Any, _: int) -> None:
        for face in message.faces:
            if face.status == "known":
                self._tracker.saw(face.name)

    def _publish(self, decisions: list[Decision]) -> None:
        for decision in decisions:
            self._latest, events = decision, self._tracker.update(decision)
            if self._stands_by():
                continue
            message = messages.decision_message(new_message, decision)
            self._decisions.publish(message)
            if vision.AVAILABLE:
                self._classifications.publish(vision.classification(message))
            for event in events:
                self._events.publish(messages.event_message(new_message, event))
                self.get_logger().info(_describe(event))
            self._published += 1
            self._latency_s = seconds_between(decision.stamp_ns, self.now_ns())


def _describe(event: Event) -> str:
    """For the log, which is no place for people's names."""
    text = f"{event.subject} {event.kind.partition('_')[2]}"
    return printable(f"{text}: {event.reason}" if event.reason else text)
