"""Images in, named faces out, for a rig's cameras. It reads no clock and starts no thread."""

import itertools
from dataclasses import replace
from pathlib import Path
from typing import Any

from hfr_node.detection.detector import CROWDED, MAX_FACES
from hfr_node.detection.upright import RotationWatch
from hfr_node.detection.yunet import Detection
from hfr_node.embedding.model import FaceModel
from hfr_node.identity.gallery import Gallery
from hfr_node.identity.recogniser import Recogniser
from hfr_node.identity.records import Sighting
from hfr_node.streaming.feed import FROZEN_NS, Feed
from hfr_node.streaming.registration import between_frames, carry
from hfr_node.streaming.tracks import Tracker
from vedette_core.config.rig import Rig
from vedette_core.errors import VedetteError
from vedette_core.messages.samples import stamp_ns
from vedette_core.units import to_ns

# A registered camera's faces are used if its frame is this close in time.
_SIMULTANEOUS_NS = to_ns(0.07)
_HOPS_A_DECISION_HOLDS = 3


class FaceStream:
    """`gallery_problem` says why the gallery could not be read again. Nobody is named then."""

    def __init__(
        self,
        rig: Rig,
        face_model: Path | None = None,
        gallery: Path | None = None,
        *,
        device: str = "cpu",
        threads: int = 1,
    ) -> None:
        if rig.faces is None:
            raise VedetteError("the rig has no cameras; list them under `faces: cameras:`")
        self.settings = rig.faces
        self.recogniser = Recogniser(
            FaceModel.load(face_model),
            Gallery(gallery),
            [camera.modality for camera in rig.faces.cameras.values()],
            wrong_name_rate=rig.faces.wrong_name_rate,
            device=device,
            threads=threads,
        )
        self.gallery_problem = ""
        self._decision_holds_ns = _HOPS_A_DECISION_HOLDS * rig.hop_ns
        self.reset()

    def reset(self) -> None:
        """Forget every track and count, as for a new bag."""
        # Visible cameras go first, so that the cameras registered to them find their faces ready.
        cameras = sorted(self.settings.cameras.items(), key=lambda c: c[1].modality != "visible")
        self.feeds = {name: Feed(camera) for name, camera in cameras}
        self._ids = itertools.count(1)
        self._trackers: dict[str, Tracker] = {}
        self._watches = {name: RotationWatch(self.recogniser.detector) for name in self.feeds}
        # With its faces in the upright frame's pixels.
        self._newest: dict[str, Sighting] = {}
        self._class_seen_ns: int | None = None

    def push(self, camera: str, message: Any, arrival_ns: int) -> None:
        """Offer an Image or a CompressedImage. It replaces one that is still waiting."""
        self.feeds[camera].push(message, arrival_ns)

    def decided(self, label: str | None, arrival_ns: int) -> None:
        """Tell of each decision of fusion's. It matters only with `only_while`."""
        self._class_seen_ns = arrival_ns if label == self.settings.only_while else None

    def is_looking(self, now_ns: int) -> bool:
        """False while `only_while` names a class that fusion is not reporting."""
        if self.settings.only_while is None:
            return True
        seen_ns = self._class_seen_ns
        return seen_ns is not None and abs(now_ns - seen_ns) <= self._decision_holds_ns

    def advance(self, now_ns: int) -> list[Sighting]:
        """Process each camera's newest frame, if it has one."""
        self._refresh_gallery()
        sightings = []
        for name, feed in self.feeds.items():
            if not self.is_looking(now_ns):
                feed.skip()
            elif feed.pending is not None and (sighting := self._process(name, feed)):
                sightings.append(sighting)
        return sightings

    def advice(self, camera: str) -> str:
        """What the camera's pictures show to be amiss, or nothing."""
        newest = self._newest.get(camera)
        crowded = newest and len(newest.faces) >= MAX_FACES
        return self._watches[camera].advice or (CROWDED if crowded else "")

    def _refresh_gallery(self) -> None:
        try:
            if not self.recogniser.refresh():
                return
            self.gallery_problem = ""
        except VedetteError as error:
            self.gallery_problem = str(error)
        for tracker in self._trackers.values():
            tracker.judge_again()

    def _process(self, name: str, feed: Feed) -> Sighting | None:
        message, modality = feed.pending, feed.camera.modality
        outcome = feed.read()
        if outcome == "invalid" or feed.frame is None:
            return None
        time_ns = stamp_ns(message) or feed.arrival_ns or 0
        if feed.reshaped:
            self._trackers[name] = Tracker(self.recogniser, modality, self._ids)
        tracker = self._trackers[name]
        if outcome == "new":
            faces = tracker.update(feed.frame, time_ns, self._guides(feed, time_ns))
            self._watches[name].see(feed.frame, time_ns, (face.track for face in faces))
        else:
            faces = tracker.faces() if feed.still_ns <= FROZEN_NS else []
        sighting = Sighting(name, modality, time_ns, message.header, faces, feed.frame)
        if outcome == "new":
            self._newest[name] = sighting
        published = [replace(f, detection=feed.frame.as_published(f.detection)) for f in faces]
        return replace(sighting, faces=published)

    def _guides(self, feed: Feed, time_ns: int) -> list[Detection]:
        """In the dark the visible camera finds nobody, and this one is left to its own detector."""
        registration = feed.camera.registered_to
        visible = self._newest.get(registration.camera) if registration else None
        if not (registration and visible and feed.frame):
            return []
        if abs(time_ns - visible.stamp_ns) > _SIMULTANEOUS_NS:
            return []
        height, width = shape = feed.frame.shape
        registration = between_frames(registration, visible.frame, feed.frame)
        carried = (
            carry(face.detection, registration, visible.frame.shape, shape)
            for face in visible.faces
            if face.verdict.status != "poor_quality"
        )
        return [
            face for face in carried if 0 < face.centre[0] < width and 0 < face.centre[1] < height
        ]
