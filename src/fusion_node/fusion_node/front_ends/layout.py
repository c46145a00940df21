"""What one sensor's windows look like, as a model's manifest holds it."""

import math
from typing import Literal

from vedette_core.config.settings import Settings


class Layout(Settings):
    """`samples` is a window's count at the declared rate, and `shape` that of its signal.

    series: (channels, samples).
    spectrum: (channels, 1 + bands, frames); each frame's mean, then its bands' amplitudes.
    image: (frames, height, width), grey. `source` is the camera's own (height, width).

    A window with `features` is flat: its signal, then that many numbers which describe it.
    """

    kind: Literal["series", "spectrum", "image"]
    shape: tuple[int, ...]
    samples: int
    source: tuple[int, ...]
    features: int = 0

    @property
    def window_shape(self) -> tuple[int, ...]:
        """The shape of the array that the generator reads."""
        return (math.prod(self.shape) + self.features,) if self.features else self.shape
