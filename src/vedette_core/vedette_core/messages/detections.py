"""A detector's vision_msgs/Detection2DArray as numbers: two for each class that it reports.

They are the sum of the class's scores, and the sum of its boxes' sizes (the mean of the two sides).
Classes that training never saw share a last pair. A message with no detections is all zeros.
"""

import copy
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from vedette_core.arrays import Array, Floats
from vedette_core.messages.message_types import new_message

_MOST_CLASSES = 100

# The class id, the score, and the box's width and height.
Detection = tuple[str, float, float, float]


def read_detections(message: Any) -> Iterator[Detection]:
    """Each box with its likeliest class. A box with no class has the id "" and a score of 1."""
    for detection in message.detections:
        # Until version 3, a result was its own hypothesis, and its class was `id`.
        hypotheses = [getattr(result, "hypothesis", result) for result in detection.results]
        class_id, score = "", 1.0
        if hypotheses:
            best = max(hypotheses, key=lambda hypothesis: hypothesis.score)
            class_id, score = best.class_id if hasattr(best, "class_id") else best.id, best.score
        yield str(class_id), score, detection.bbox.size_x, detection.bbox.size_y


def learn_class_ids(detections: Iterable[Detection]) -> tuple[str, ...]:
    """The commonest class ids, in alphabetical order."""
    counts = Counter(class_id for class_id, *_ in detections)
    return tuple(sorted(class_id for class_id, _ in counts.most_common(_MOST_CLASSES)))


def class_totals(class_ids: Sequence[str], detections: Iterable[Detection]) -> Floats:
    """(2 * (classes + 1),): each class's total score and total size."""
    totals = np.zeros((len(class_ids) + 1, 2))
    for class_id, score, width, height in detections:
        row = class_ids.index(class_id) if class_id in class_ids else -1
        totals[row] += score, (width + height) / 2
    return totals.ravel()


def with_class_totals(class_ids: Sequence[str], message: Any, totals: Array) -> Any:
    """A copy of the message with one box for each class, which gives these totals."""
    names = [*class_ids, max(class_ids, key=len, default="") + "?"]
    changed = copy.copy(message)
    changed.detections = [
        new_message(
            "vision_msgs/msg/Detection2D",
            results=[{"hypothesis": {"class_id": name, "score": score}}],
            bbox={"size_x": size, "size_y": size},
        )
        for name, (score, size) in zip(names, np.reshape(totals, (-1, 2)).tolist(), strict=True)
        if score or size
    ]
    return changed
