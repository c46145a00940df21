"""The ROS 2 node around FaceStream."""

import ctypes
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy

from hfr_node.identity.records import Sighting
from hfr_node.streaming.annotation import annotate
from hfr_node.streaming.messages import FACES, faces_message
from hfr_node.streaming.stream import FaceStream
from vedette_core.config.settings_types import IMAGE
from vedette_core.names import topic_token
from vedette_core.ros import vision
from vedette_core.ros.diagnostics import Level, RateMeter, Status, seconds_between
from vedette_core.ros.inlet import Inlet
from vedette_core.ros.node import ManagedNode
from vedette_core.ros.topics import message_class, new_message

_FACES_QOS = QoSProfile(depth=10)
_PICTURE_QOS = QoSProfile(depth=1)


@dataclass
class _Endpoints:
    """One camera's subscription and publishers."""

    inlet: Inlet
    faces: Any
    annotated: Any
    detections: Any
    rate: RateMeter = field(default_factory=RateMeter)
    latency: float | str = 0.0


class FaceNode(ManagedNode):
    """Takes the rig's cameras, and publishes `faces/<camera>` and diagnostics."""

    def __init__(self, **options: Any) -> None:
        super().__init__("faces", **options)
        self.declare("rig", "", "The rig file that lists the cameras.")
        self.declare("model", "", "A fusion model's folder, whose rig is used if `rig` is empty.")
        self.declare("face_model", "", "A face model's folder. Empty: SFace, visible light only.")
        self.declare("gallery", "", "The gallery file. Empty: the one `vedette faces` uses.")
        self.declare("device", "cpu", "Where the networks run.", choices=("", "cpu", "cuda"))
        self.declare("threads", 1, "Processor threads for the networks.")
        self._endpoints: dict[str, _Endpoints] = {}

    def load(self) -> None:
        self._stream = FaceStream(
            self.load_rig(),
            self.path_setting("face_model"),
            self.path_setting("gallery"),
            device=self.setting("device") or "cpu",
            threads=max(1, self.setting("threads")),
        )
        # Preparing the networks frees tens of megabytes, which glibc keeps unless it is asked.
        getattr(ctypes.CDLL(None), "malloc_trim", bool)(0)
        recogniser = self._stream.recogniser
        if recogniser.gallery.absence:
            self.get_logger().warning(recogniser.gallery.absence)
        elif not recogniser.entries:
            self.get_logger().info(f"nobody is enrolled in {recogniser.gallery.path} yet")
        for name, camera in self._stream.settings.cameras.items():
            if caveat := recogniser.caveat(camera.modality):
                self.get_logger().warning(f"{name}: {caveat}")

    def unload(self) -> None:
        self.__dict__.pop("_stream", None)

    def connect(self) -> None:
        stream = self._stream
        stream.reset()
        self._endpoints = {}
        for name, camera in stream.settings.cameras.items():
            topic = f"faces/{topic_token(name)}"
            reliability = ReliabilityPolicy[camera.qos.reliability.upper()]
            newest = QoSProfile(depth=camera.qos.depth or 1, reliability=reliability)
            self._endpoints[name] = _Endpoints(
                self.listen(
                    message_class(camera.type), camera.topic, partial(stream.push, name), newest
                ),
                self.advertise(message_class(FACES), topic, _FACES_QOS),
                self.advertise(message_class(IMAGE), f"{topic}/annotated", _PICTURE_QOS),
                vision.AVAILABLE
                and self.advertise(vision.Detection2DArray, f"{topic}/detections", _FACES_QOS),
            )
        if stream.settings.only_while:
            self.listen(
                message_class("vedette_msgs/msg/Decision"),
                "fusion/decision",
                lambda decision, arrival_ns: stream.decided(decision.label, arrival_ns),
            )

    def advance(self, now_ns: int) -> None:
        for sighting in self._stream.advance(now_ns):
            self._publish(sighting)

    def statuses(self) -> list[Status]:
        stream, now_ns = self._stream, self.now_ns() or 0
        own = Status("OK", "active", {"gallery_size": len(stream.recogniser.entries)})
        if stream.gallery_problem:
            own.level, own.message = "ERROR", stream.gallery_problem
        elif not stream.is_looking(now_ns):
            own.message = f"waiting for fusion to report {stream.settings.only_while}"
        if absence := stream.recogniser.gallery.absence:
            own.level, own.message = "WARN", f"{own.message}, but {absence}"
        return [own, *(self._camera_status(name, now_ns) for name in self._endpoints)]

    def _publish(self, sighting: Sighting) -> None:
        endpoints = self._endpoints[sighting.camera]
        message = faces_message(new_message, sighting)
        endpoints.faces.publish(message)
        arrival_ns = self._stream.feeds[sighting.camera].arrival_ns or 0
        endpoints.latency = seconds_between(arrival_ns, self.now_ns())
        if endpoints.detections and endpoints.detections.get_subscription_count():
            endpoints.detections.publish(vision.detections(message))
        if endpoints.annotated.get_subscription_count():
            picture = annotate(sighting.frame, sighting.faces)
            height, width, _ = picture.shape
            layout = {"height": height, "width": width, "step": 3 * width, "encoding": "bgr8"}
            endpoints.annotated.publish(
                new_message(IMAGE, header=sighting.header, data=picture.ravel(), **layout)
            )

    def _camera_status(self, name: str, now_ns: int) -> Status:
        feed, endpoints = self._stream.feeds[name], self._endpoints[name]
        recogniser, modality = self._stream.recogniser, feed.camera.modality
        state, reason = feed.health(now_ns)
        threshold, caveat = recogniser.threshold(modality), recogniser.caveat(modality)
        if state == "ok":
            warnings = [reason, self._stream.advice(name), caveat if threshold is None else ""]
            reason = "; ".join(filter(None, warnings))
        level: Level = "ERROR" if state != "ok" else "WARN" if reason else "OK"
        values = asdict(feed.counts) | {
            "state": state,
            "reason": reason,
            "rate": endpoints.rate.read(feed.counts.processed, now_ns),
            "age": seconds_between(feed.arrival_ns, now_ns),
            "dropped": endpoints.inlet.losses.figure(feed.counts.dropped),
            "latency": endpoints.latency,
            "threshold": "" if threshold is None else threshold,
            "calibration": caveat or "supported by the data",
        }
        return Status("WARN" if state == "never_seen" else level, reason or state, values, name)
