"""A camera's recent frames."""

from bisect import bisect_right
from typing import Any

from fusion_node.front_ends.front_end import FrontEnd
from fusion_node.front_ends.thumbnails import Thumbnails
from fusion_node.windowing.buffers import RETRAIN, Buffer
from vedette_core.config.rig import Sensor
from vedette_core.errors import MessageError
from vedette_core.units import SECOND


class ImageBuffer(Buffer):
    """The first frame in each slot of a fixed time grid, looked at. The rest only count."""

    def __init__(self, sensor: Sensor, front_end: FrontEnd, span_ns: int) -> None:
        super().__init__(sensor, front_end, span_ns)
        assert isinstance(front_end, Thumbnails)
        layout, self._look, self._span_ns = front_end.layout, front_end.look, span_ns
        self._last: tuple[int, Any] = 0, None
        self._slot_ns = round(self._period * (layout.samples // layout.frames))
        self._keeps_all = layout.samples < 2 * layout.frames
        self._filled_slot: int | None = None

    def clear(self) -> None:
        """Drop every frame."""
        super().clear()
        self._filled_slot, self._last = None, (0, None)

    def wants(self, stamp: int) -> bool:
        """Whether a frame with this stamp would be kept, and so needs decoding."""
        return self._keeps_all or stamp // self._slot_ns != self._filled_slot

    def add(self, stamp: int, values: Any) -> int | None:
        """Count a frame, and keep it if it is wanted. Returns its stamp, or None when full."""
        if len(self.stamps) >= self._capacity:
            return None
        frame = None
        if self.wants(stamp):
            self._check_shape(values.shape[:2])
            gap, before = stamp - self._last[0], self._last[1]
            if not 0 < gap <= self._span_ns:
                gap, before = self._span_ns, None
            frame = self._look(values, before, gap / SECOND)
            self._last = stamp, frame
            self._filled_slot = stamp // self._slot_ns
        self._insert(stamp, frame)
        return stamp

    def cut(self, begin: int, end: int) -> tuple[Any, float]:
        """The looks at the kept frames in (begin, end], and their coverage."""
        first, last = bisect_right(self.stamps, begin), bisect_right(self.stamps, end)
        frames = [frame for frame in self._items[first:last] if frame is not None]
        if not frames:
            return None, 0.0
        count, wanted = len(frames), self._layout.frames
        if count > wanted:
            frames = [frames[(index + 1) * count // wanted - 1] for index in range(wanted)]
        return frames, self._coverage(begin, end, first, last)

    def _check_shape(self, shape: tuple[int, ...]) -> None:
        height, width = self._layout.source
        if shape != (height, width):
            raise MessageError(
                f"an image is {shape[1]}x{shape[0]}, and the model expects {width}x{height}; "
                f"{RETRAIN}"
            )
