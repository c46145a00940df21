"""What one sensor's windows look like, as a model's manifest holds it."""

import math
from typing import Literal

from vedette_core.arrays import Floats
from vedette_core.config.settings import Settings


class EncoderInfo(Settings):
    """A frozen encoder: its graph's hash, its outputs for an image, and any (height, width) it
    demands."""

    id: str
    features: int
    size: tuple[int, int] | None = None
    one_at_a_time: bool = False
    credit: str = ""


class Layout(Settings):
    """`samples` is a window's count at the declared rate, and `shape` that of its signal.

    series: (channels, samples).
    spectrum: (channels, 1 + bands, frames); each frame's mean, then its bands' amplitudes.
    image: (frames, height, width), grey. `source` is the camera's own (height, width).
    camera: as an image, with one more frame that is a close-up. It is read in `colour` or in grey,
    and an 8-bit one saturates at `white`.

    A window with `features` is flat: its signal, then that many numbers which describe it.
    If it has an `encoder`, the last of them are that one's outputs, `encodings` times over.
    A camera's last encoding, and the last `view_features` of its others, tell of the whole view.
    """

    kind: Literal["series", "spectrum", "image", "camera"]
    shape: tuple[int, ...]
    samples: int
    source: tuple[int, ...]
    features: int = 0
    encodings: int = 0
    encoder: EncoderInfo | None = None
    view_features: int = 0
    colour: bool = False
    white: int | None = None

    @property
    def is_picture(self) -> bool:
        """Whether its signal is a stack of frames."""
        return self.kind in ("image", "camera")

    @property
    def frames(self) -> int:
        """How many of a window's pictures are looked at."""
        return self.shape[0] - (self.kind == "camera")

    @property
    def window_shape(self) -> tuple[int, ...]:
        """The shape of the array that the generator reads."""
        return (math.prod(self.shape) + self.features,) if self.features else self.shape

    def with_encoder(self, encoder: EncoderInfo | None) -> "Layout":
        """The layout with another encoder, or with none. Only the last features differ."""
        old, new = (one.features * self.encodings if one else 0 for one in (self.encoder, encoder))
        return self.model_copy(update={"features": self.features - old + new, "encoder": encoder})

    def narrow(self, windows: Floats) -> Floats:
        """A batch of this layout's windows, from ones that may also hold an encoder's features."""
        size = math.prod(self.window_shape)
        return windows.reshape(len(windows), -1)[:, :size].reshape(-1, *self.window_shape)
