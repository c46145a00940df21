"""Follows the faces of one camera, and gathers evidence of who each one is."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from hfr_node.detection.frames import Frame
from hfr_node.detection.upright import is_upright
from hfr_node.detection.yunet import Detection, overlap, same_face
from hfr_node.identity.recogniser import Recogniser
from hfr_node.identity.records import Face, Verdict
from hfr_node.streaming.snapshot import Snapshot
from vedette_core.arrays import Floats
from vedette_core.config.cameras import Modality
from vedette_core.units import to_ns

# The whole frame is searched this often, whichever comes first. Between, faces are followed.
_SCAN_FRAMES = 3
_SCAN_NS = to_ns(0.09)
_FORGET_NS = to_ns(0.6)
_RECHECK_NS = to_ns(0.5)
_REMEASURE_ROLL_NS = to_ns(2)
_LEAST_EMBEDDINGS = 2
_MOST_EMBEDDINGS = 6
# An embedding less like the earlier ones than this ends their evidence. If the picture has jumped
# too, it is not a turn of the head but someone else, who gets a new track.
_SAME_PERSON = 0.45
_OTHER_PICTURE = 0.7
_SAME_PICTURE = 0.85
# How far the newest embedding may fall short of the threshold while a name stands on older ones.
_TOLERANCE = 0.1
_SAME_PLACE = 0.2


@dataclass(eq=False)
class _Track:
    id: int
    face: Detection
    seen_ns: int
    step: Floats = field(default_factory=lambda: np.zeros(2))
    embeddings: deque[Floats] = field(default_factory=lambda: deque(maxlen=_MOST_EMBEDDINGS))
    embedded_ns: int = 0
    snapshot: Snapshot | None = None
    roll: float = 0.0
    roll_ns: int = 0
    roll_snapshot: Snapshot | None = None
    verdict: Verdict = field(default_factory=lambda: Verdict("stranger"))

    def expected(self) -> Detection:
        return self.face.moved(np.array([[1, 0, self.step[0]], [0, 1, self.step[1]]]))

    def move_to(self, face: Detection, now_ns: int) -> None:
        self.step = (self.step + face.centre - self.face.centre) / 2
        self.face, self.seen_ns = face, now_ns


class Tracker:
    """`ids` gives track numbers, and may be shared among cameras."""

    def __init__(self, recogniser: Recogniser, modality: Modality, ids: Iterator[int]) -> None:
        self._recogniser, self._modality, self._ids = recogniser, modality, ids
        self._tracks: list[_Track] = []
        self._in_view: list[tuple[_Track, Verdict | None]] = []
        self._now_ns = self._scanned_ns = 0
        self._since_scan = _SCAN_FRAMES

    def update(self, frame: Frame, now_ns: int, guides: Sequence[Detection] = ()) -> list[Face]:
        """`guides` are faces that a registered camera has found. Their landmarks are used."""
        if now_ns < self._now_ns:
            self._tracks, self._since_scan = [], _SCAN_FRAMES
        # A slow camera's tracks outlast the wait for its next frame.
        oldest = min(now_ns - _FORGET_NS, self._now_ns)
        self._tracks = [track for track in self._tracks if track.seen_ns >= oldest]
        self._now_ns = now_ns
        located = self._locate(frame, guides)
        self._in_view = [(track, self._gather_evidence(track, frame)) for track in located]
        return self.faces()

    def faces(self) -> list[Face]:
        """Those in the last frame."""
        return [Face(t.face, refusal or t.verdict, t.id) for t, refusal in self._in_view]

    def judge_again(self) -> None:
        """After the gallery has changed."""
        for track in self._tracks:
            if track.embeddings:
                self._judge(track)

    def _locate(self, frame: Frame, guides: Sequence[Detection]) -> list[_Track]:
        detector = self._recogniser.detector
        missing = list(self._tracks)
        found = [self._claim(face, missing) for face in guides]
        followed = [track for track, _ in self._in_view if track in missing]
        lost = False
        for track in followed:
            moved = detector.follow(frame, track.expected())
            if moved and not any(same_face(moved, other.face) for other in found):
                track.move_to(moved, self._now_ns)
                found.append(track)
            else:
                lost = True
        missing = [track for track in missing if track not in found]

        self._since_scan += 1
        if lost or self._since_scan >= _SCAN_FRAMES or self._now_ns - self._scanned_ns >= _SCAN_NS:
            self._since_scan, self._scanned_ns = 0, self._now_ns
            new = detector.detect(frame, [track.face for track in found])
            found += [self._claim(face, missing) for face in new]
        return sorted(found, key=lambda track: track.id)

    def _claim(self, face: Detection, missing: list[_Track]) -> _Track:
        """The missing track that this face continues, which leaves the list; or a new one."""
        overlaps = [overlap(face.box, track.expected().box) for track in missing]
        if overlaps and max(overlaps) > _SAME_PLACE:
            track = missing.pop(int(np.argmax(overlaps)))
            track.move_to(face, self._now_ns)
            return track
        self._tracks.append(_Track(next(self._ids), face, self._now_ns))
        return self._tracks[-1]

    def _gather_evidence(self, track: _Track, frame: Frame) -> Verdict | None:
        """Add evidence if it is due. Gives the refusal, if the face cannot be used just now."""
        correlation = track.snapshot.correlation(frame, track.face) if track.snapshot else 1
        recent = self._now_ns - track.embedded_ns < _RECHECK_NS
        # Someone else can take a face's place between two frames, and must not inherit its name.
        if recent and len(track.embeddings) >= _LEAST_EMBEDDINGS and correlation > _SAME_PICTURE:
            return None
        aligned = frame.face(track.face.landmarks)
        roll = self._roll(track, frame)
        if not is_upright(roll):
            track.embeddings.clear()
        if refusal := self._recogniser.refusal(frame, track.face, aligned, roll):
            return refusal
        embedding = self._recogniser.embed(self._modality, aligned)
        if track.embeddings and max(embedding @ old for old in track.embeddings) < _SAME_PERSON:
            track.embeddings.clear()
            if correlation < _OTHER_PICTURE:
                track.id = next(self._ids)
        track.embeddings.append(embedding)
        track.embedded_ns, track.snapshot = self._now_ns, Snapshot(frame, track.face)
        self._judge(track)
        return None

    def _roll(self, track: _Track, frame: Frame) -> float:
        """It costs several detections, so it stands until the picture changes, or it grows old."""
        wait_ns = _REMEASURE_ROLL_NS if is_upright(track.roll) else _RECHECK_NS
        if (
            track.roll_snapshot is None
            or self._now_ns - track.roll_ns >= wait_ns
            or track.roll_snapshot.correlation(frame, track.face) < _OTHER_PICTURE
        ):
            track.roll = self._recogniser.detector.roll(frame, track.face)
            track.roll_ns, track.roll_snapshot = self._now_ns, Snapshot(frame, track.face)
        return track.roll

    def _judge(self, track: _Track) -> None:
        judge, newest = self._recogniser.judge, track.embeddings[-1]
        verdict = judge(self._modality, np.mean(track.embeddings, axis=0))
        if verdict.name and len(track.embeddings) > 1:
            # Older embeddings may steady a name, but not outvote a newest one that disagrees.
            alone = judge(self._modality, newest, tolerance=_TOLERANCE)
            if alone.name != verdict.name:
                verdict = Verdict("stranger", similarity=alone.similarity)
        track.verdict = verdict
