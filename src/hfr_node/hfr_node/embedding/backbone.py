"""The frozen recognition network, and running it with or without an adapter."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from hfr_node.embedding.caim import Block, with_adapter
from hfr_node.imaging.alignment import SIDE
from hfr_node.networks.graphs import Graph, read_graph
from hfr_node.networks.pretrained import SFACE
from hfr_node.networks.probe import drawn_face
from vedette_core.arrays import Array, Floats
from vedette_core.errors import VedetteError
from vedette_core.models.engine import convolution_engine

# What a network expects of its RGB input: 0 to 255, 0 to 1, or -1 to 1.
InputRange = Literal["bytes", "unit", "signed"]
_SCALE_AND_SHIFT = {"unit": (1 / 255, 0.0), "signed": (1 / 127.5, -1.0)}
_SHAPE = (1, 3, SIDE, SIDE)


@dataclass(frozen=True)
class Backbone:
    """The default is SFace, whose `content` is fetched when needed."""

    name: str = "SFace"
    sha256: str = SFACE.sha256
    input_range: InputRange = "bytes"
    content: bytes | None = field(default=None, repr=False)

    @classmethod
    def from_file(cls, path: Path, input_range: InputRange | None = None) -> "Backbone":
        """Without `input_range`: bytes if the graph starts by scaling, else InsightFace's -1..1."""
        content = path.read_bytes()
        digest = hashlib.sha256(content).hexdigest()
        if digest == SFACE.sha256:
            return cls()
        try:
            graph = read_graph(content)
            scales_itself = graph.nodes[0].operator in ("Sub", "Mul", "Div")
        except Exception as error:  # A file of any kind may be given, and protobuf parses it.
            raise VedetteError(
                f"{path} is not an ONNX graph with its weights inside ({type(error).__name__})"
            ) from None
        if graph.shape[1:] != _SHAPE[1:]:
            raise VedetteError(
                f"{path} takes images of shape {graph.shape}; a backbone must take {_SHAPE}"
            )
        usual: InputRange = "bytes" if scales_itself else "signed"
        return cls(path.stem, digest, input_range or usual, content)

    @property
    def id(self) -> str:
        """Embeddings can be compared only if their backbones' ids are equal."""
        return f"{self.sha256[:16]}-{self.input_range}"

    def graph(self) -> Graph:
        """From one RGB face in 0..255, (1, 3, 112, 112), to its embedding."""
        graph = read_graph(self.content or SFACE.path().read_bytes())
        graph.shape, graph.outputs = _SHAPE, graph.outputs[:1]
        if self.input_range != "bytes":
            scale, shift = (np.array(v, np.float32) for v in _SCALE_AND_SHIFT[self.input_range])
            graph.prepend("Add", shift)
            graph.prepend("Mul", scale)
        return graph


def unit(vectors: Floats) -> Floats:
    """Each vector along the last axis, scaled to length 1."""
    return vectors / np.sqrt((vectors * vectors).sum(-1, keepdims=True) + 1e-20)


class Embedder:
    """With no blocks, this is the untouched backbone: gate 0.

    `correction.weight` and `correction.bias`, where present, map the unit embedding linearly.
    """

    def __init__(
        self,
        backbone: Graph,
        blocks: Sequence[Block] = (),
        weights: Mapping[str, Array] | None = None,
        *,
        device: str = "cpu",
        threads: int = 1,
    ) -> None:
        self._weights = weights or {}
        self._engine = convolution_engine(
            with_adapter(backbone, list(blocks), self._weights).to_bytes(),
            _blob(drawn_face()),
            _agree,
            device=device,
            threads=threads,
        )

    def embed(self, face: Array) -> Floats:
        """An aligned BGR face, (112, 112, 3), as a unit vector."""
        embedding = self._engine.run(_blob(face))[0].ravel()
        if (weight := self._weights.get("correction.weight")) is not None:
            length = float(embedding @ embedding) ** 0.5
            embedding = weight @ embedding + length * self._weights["correction.bias"]
        return unit(embedding)

    def embed_all(self, faces: Sequence[Array] | Array) -> Floats:
        """Aligned faces (n, 112, 112, 3) as unit vectors (n, d)."""
        return np.array([self.embed(face) for face in faces])


def _agree(reduced: list[Array], exact: list[Array]) -> bool:
    return float(unit(reduced[0].ravel()) @ unit(exact[0].ravel())) > 0.998


def _blob(face: Array) -> Array:
    return cv2.dnn.blobFromImage(face, swapRB=True)
