"""One camera's messages: the newest frame, and the camera's health."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from hfr_node.detection.frames import FALSE_COLOUR, Frame
from hfr_node.imaging.thermal import sample
from vedette_core.arrays import Array
from vedette_core.config.cameras import Camera
from vedette_core.errors import MessageError
from vedette_core.messages.images import decode_image
from vedette_core.units import SECOND, to_ns

State = Literal["never_seen", "stale", "invalid", "frozen", "ok"]

# A thermal camera stands still for up to 3 s at each shutter correction.
FROZEN_NS = to_ns(15)
_STALE_NS = to_ns(5)
_NOTICE_NS = to_ns(5)


@dataclass
class Counts:
    """`dropped` frames gave way to a newer one. `repeated` ones equalled the one before."""

    received: int = 0
    processed: int = 0
    dropped: int = 0
    invalid: int = 0
    repeated: int = 0


class Feed:
    """`frame` is the last good one. `reshaped` says that its size or depth is new."""

    def __init__(self, camera: Camera) -> None:
        self.camera = camera
        self.counts = Counts()
        self.frame: Frame | None = None
        self.arrival_ns: int | None = None
        self.pending: Any = None
        self.reshaped = False
        self._image: Array | None = None
        self._changed_ns = 0
        self._error = ""
        self._notice = ("", 0)

    def push(self, message: Any, arrival_ns: int) -> None:
        """Make a message the pending one. One that it replaces counts as dropped."""
        self.counts.received += 1
        self.counts.dropped += self.pending is not None
        self.pending, self.arrival_ns = message, arrival_ns

    def skip(self) -> None:
        """Discard the pending message, so that the next frame starts new tracks."""
        self.pending = self._image = None

    def read(self) -> Literal["new", "repeated", "invalid"]:
        """Decode the pending message."""
        message, self.pending, now_ns = self.pending, None, self.arrival_ns or 0
        try:
            image = decode_image(message)
        except MessageError as error:
            self.counts.invalid += 1
            self._error, self._notice = str(error), (str(error), now_ns)
            return "invalid"
        self._error = ""
        self.counts.processed += 1
        last, self._image = self._image, image
        self.reshaped = last is None or _format(last) != _format(image)
        if last is not None and self.reshaped:
            self._notice = f"the image changed from {_format(last)} to {_format(image)}", now_ns
        elif last is not None and _equal(last, image):
            self.counts.repeated += 1
            self._changed_ns = min(self._changed_ns, now_ns)
            return "repeated"
        self._changed_ns = now_ns
        self.frame = Frame.of(image, self.camera.modality, self.camera.palette).turned(
            self.camera.rotation
        )
        return "new"

    @property
    def still_ns(self) -> int:
        """How long the image has not changed for."""
        return 0 if self._image is None else (self.arrival_ns or 0) - self._changed_ns

    def health(self, now_ns: int) -> tuple[State, str]:
        """The state and its reason. An ok camera's reason is a warning, or nothing."""
        if self.arrival_ns is None:
            return "never_seen", f"no image on {self.camera.topic} yet"
        if (age := now_ns - self.arrival_ns) > _STALE_NS:
            return "stale", f"no image on {self.camera.topic} for {age / SECOND:.0f} s"
        if self._error:
            return "invalid", self._error
        if self.still_ns > FROZEN_NS:
            return "frozen", f"the image has been frozen for {self.still_ns / SECOND:.0f} s"
        notice, since_ns = self._notice
        if notice and 0 <= now_ns - since_ns < _NOTICE_NS:
            return "ok", notice
        return "ok", FALSE_COLOUR if self.frame and self.frame.false_colour else ""


def _format(image: Array) -> str:
    return (
        f"{image.shape[1]}x{image.shape[0]} {'colour' if image.ndim == 3 else 'grey'} {image.dtype}"
    )


def _equal(first: Array, second: Array) -> bool:
    """A sample settles it for almost every live image."""
    floats = first.dtype.kind == "f"
    return np.array_equal(sample(first), sample(second), floats) and np.array_equal(
        first, second, floats
    )
