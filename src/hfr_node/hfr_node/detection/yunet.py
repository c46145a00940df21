"""The YuNet network: one image in, scored boxes with five landmarks out."""

from dataclasses import dataclass

import cv2
import numpy as np

from hfr_node.networks.graphs import read_graph
from hfr_node.networks.pretrained import YUNET
from hfr_node.networks.probe import drawn_face
from vedette_core.arrays import Array, Floats
from vedette_core.models.engine import convolution_engine

_STRIDES = (8, 16, 32)
_SAME_FACE_IOU = 0.3
CROP = 128


@dataclass(slots=True)
class Detection:
    """In pixels: `box` is x, y, width, height. `landmarks` (5, 2) are the eyes, the nose and the
    corners of the mouth, each pair from the image's left."""

    box: Floats
    landmarks: Floats
    score: float

    @property
    def centre(self) -> Floats:
        return self.box[:2] + self.box[2:] / 2

    @property
    def size(self) -> float:
        """The geometric mean of the box's sides."""
        return float(self.box[2] * self.box[3]) ** 0.5

    def moved(self, matrix: Array) -> "Detection":
        """Through a 2x3 affine matrix. The box stays upright, and keeps its shape under a turn."""
        linear, shift = matrix[:, :2], matrix[:, 2]
        sides = self.box[2:] * np.hypot(linear[0], linear[1])
        corner = linear @ self.centre + shift - sides / 2
        return Detection(
            np.concatenate([corner, sides]), self.landmarks @ linear.T + shift, self.score
        )


def overlap(first: Floats, second: Floats) -> float:
    """Intersection over union of two boxes."""
    shared, one, other = _areas(first, second)
    return shared / max(one + other - shared, 1e-9)


def same_face(first: Detection, second: Detection) -> bool:
    """Most of one lies in the other. On thermal, part of a face can pass for a smaller one."""
    shared, one, other = _areas(first.box, second.box)
    return shared > 0.6 * min(one, other)


def _areas(first: Floats, second: Floats) -> tuple[float, float, float]:
    """Of the intersection, and of each box."""
    (x, y, w, h), (u, v, p, q) = first.tolist(), second.tolist()
    shared = max(0, min(x + w, u + p) - max(x, u)) * max(0, min(y + h, v + q) - max(y, v))
    return shared, w * h, p * q


def strongest(detections: list[Detection]) -> list[Detection]:
    """One detection for each face, best first."""
    if len(detections) < 2:
        return detections
    boxes, scores = [d.box.tolist() for d in detections], [d.score for d in detections]
    return [detections[i] for i in cv2.dnn.NMSBoxes(boxes, scores, 0.0, _SAME_FACE_IOU)]


class YuNet:
    """Runs the pretrained detector on whole images, at their own scale."""

    def __init__(self, *, device: str = "cpu", threads: int = 1) -> None:
        graph = read_graph(YUNET.path().read_bytes())
        # Take pixels in OpenCV's order, and join the outputs: each costs less than in NumPy.
        graph.prepend("Transpose", perm=[0, 3, 1, 2])
        columns = [
            graph.add("Concat", *(f"{head}_{stride}" for stride in _STRIDES), axis=1)
            for head in ("cls", "obj", "bbox", "kps")
        ]
        graph.outputs = [graph.add("Mul", *columns[:2]), *columns[2:]]

        probe = drawn_face(CROP, margin=0.3)[None]
        graph.shape = (1, None, None, 3)
        self._engine = convolution_engine(
            graph.to_bytes(), probe.astype(np.float32), _agree, device=device, threads=threads
        )

    def find(self, image: Array, min_score: float) -> list[Detection]:
        """The faces in an 8-bit grey or BGR image, best first."""
        height, width = image.shape[:2]
        if height % 32 or width % 32:
            image = cv2.copyMakeBorder(image, 0, -height % 32, 0, -width % 32, cv2.BORDER_CONSTANT)
            height, width = image.shape[:2]
        if image.ndim == 2:
            image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
        squared, boxes, points = (out[0] for out in self._engine.run(image[None].astype("f4", "C")))
        hits = np.flatnonzero(squared >= min_score**2)
        if not len(hits):
            return []
        cells, strides = _cells(hits, height, width)
        sides = np.exp(boxes[hits, 2:]) * strides
        boxes = np.hstack([(cells + boxes[hits, :2]) * strides - sides / 2, sides])
        scores = np.sqrt(squared[hits, 0]).tolist()
        return [
            Detection(boxes[i], (cells[i] + points[hits[i]].reshape(5, 2)) * strides[i], scores[i])
            for i in cv2.dnn.NMSBoxes(boxes.tolist(), scores, 0.0, _SAME_FACE_IOU)
        ]


def _cells(rows: Array, height: int, width: int) -> tuple[Floats, Floats]:
    """The grid cell (n, 2) and stride (n, 1) of rows of the network's output."""
    counts = height * width // np.square(_STRIDES)
    level = np.searchsorted(counts.cumsum(), rows, side="right")
    stride = np.take(_STRIDES, level)
    y, x = np.divmod(rows - (counts.cumsum() - counts)[level], width // stride)
    return np.stack([x, y], 1).astype(np.float64), stride[:, None].astype(np.float64)


def _agree(reduced: list[Array], exact: list[Array]) -> bool:
    best = exact[0].argmax()
    return all(
        np.abs(ours[0, best] - theirs[0, best]).max() < 0.1
        for ours, theirs in zip(reduced, exact, strict=True)
    )
