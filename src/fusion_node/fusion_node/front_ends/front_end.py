"""The interface between a kind of sensor and its generator network."""

from dataclasses import dataclass
from typing import Any

from fusion_node.front_ends.encoder import ImageEncoder
from fusion_node.front_ends.layout import Layout
from vedette_core.arrays import Floats


@dataclass
class FrontEnd:
    """Turns a window's samples into the array that a generator reads. It remembers nothing."""

    layout: Layout
    encoder: ImageEncoder | None = None

    def window(self, samples: Any) -> Floats:
        """A `layout.window_shape` array, from any number of samples above zero, in stamp order."""
        raise NotImplementedError
