"""A frozen, pretrained network that describes images."""

from functools import cached_property

import numpy as np

from fusion_node.front_ends.layout import EncoderInfo
from vedette_core.arrays import Floats
from vedette_core.models.engine import Engine


class ImageEncoder:
    """An ONNX graph from (batch, 3, height, width) to `features` numbers for each image.

    `size` is the (height, width) that the graph demands, or None if it takes any.
    """

    def __init__(self, graph: bytes, info: EncoderInfo) -> None:
        self.graph, self.info = graph, info
        self.size, self.features = info.size, info.features

    @cached_property
    def _engine(self) -> Engine:
        return Engine(self.graph)

    def __call__(self, images: Floats) -> Floats:
        """(n, features), from (n, height, width, 3) RGB in 0..1. Resizes them to `size`."""
        if self.size and images.shape[1:3] != self.size:
            import cv2  # Slow to import, and the default encoder takes any size.

            images = np.array([cv2.resize(one, self.size[::-1]) for one in images])
        batch = np.ascontiguousarray(images.transpose(0, 3, 1, 2), np.float32)
        parts = batch[:, None] if self.info.one_at_a_time else [batch]
        outputs = np.concatenate([self._engine.run(part)[0] for part in parts])
        # A graph that ends in maps, (n, features, height, width), is pooled here.
        return outputs.reshape(len(images), self.features, -1).mean(2, dtype=np.float32)
