"""Whether a face is upright, and which turn a camera needs if its faces are not."""

from collections.abc import Iterable

from hfr_node.detection.detector import Detector
from hfr_node.detection.frames import Frame
from vedette_core.config.cameras import ROTATIONS
from vedette_core.units import to_ns

MOST_ROLL = 30
NOT_UPRIGHT = f"not upright: it leans by more than {MOST_ROLL} degrees"
_CLEAR_FACE = 0.85
_MOST_TRIED = 3
# The waits between a camera's checks: for a new face, with none, and after an answer.
_NEW_FACE_NS, _SEARCH_NS, _ANSWERED_NS = to_ns(0.25), to_ns(3), to_ns(30)


def is_upright(roll: float) -> bool:
    """Faces that are not look alike to the backbone, so they must never be compared."""
    return abs(roll) <= MOST_ROLL


def needed_rotation(detector: Detector, frame: Frame) -> int | None:
    """The rotation of the published image that shows a clear face upright, if any does.

    The whole frame is turned, as a face on its side is seldom found at all.
    """
    for turn in ROTATIONS:
        turned = frame.turned(turn)
        clear = [face for face in detector.detect(turned) if face.score >= _CLEAR_FACE]
        # Each turn answers for the faces that are nearer to it than to the next.
        if any(abs(detector.roll(turned, face)) <= 45 for face in clear[:_MOST_TRIED]):
            return turned.rotation
    return None


def photograph_advice(detector: Detector, frame: Frame) -> str:
    """What to do about a lone image that seems to be the wrong way up, or nothing."""
    needed = needed_rotation(detector, frame)
    if needed in (None, frame.rotation):
        return ""
    return f"the image seems to be the wrong way up; give --rotation {needed}"


class RotationWatch:
    """Checks one camera now and then. `advice` is empty unless it seems to need turning."""

    def __init__(self, detector: Detector) -> None:
        self.advice = ""
        self._detector = detector
        self._checked_ns: int | None = None
        self._answered = False
        self._newest_track = 0

    def see(self, frame: Frame, now_ns: int, tracks: Iterable[int] = ()) -> None:
        """`tracks` are the numbers of the faces in view. A new one brings the check forward."""
        newest = max(tracks, default=0)
        wait_ns = _NEW_FACE_NS if newest > self._newest_track else _SEARCH_NS
        wait_ns = _ANSWERED_NS if self._answered else wait_ns
        if self._checked_ns is not None and 0 <= now_ns - self._checked_ns < wait_ns:
            return
        needed = needed_rotation(self._detector, frame)
        self._checked_ns, self._newest_track, self._answered = now_ns, newest, needed is not None
        if needed == frame.rotation:
            self.advice = ""
        elif needed is not None:
            self.advice = (
                f"faces are not upright, and are not named; set `rotation: {needed}` on this "
                "camera in the rig"
            )
