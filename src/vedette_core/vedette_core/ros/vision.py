"""Decisions and faces as `vision_msgs`, for consumers that already read those."""

import math
from typing import Any

try:
    from vision_msgs.msg import (
        Classification,
        Detection2D,
        Detection2DArray,
        ObjectHypothesis,
        ObjectHypothesisWithPose,
    )
except ImportError:
    Classification = Detection2DArray = None

AVAILABLE = Classification is not None

__all__ = ["AVAILABLE", "Classification", "Detection2DArray", "classification", "detections"]


def classification(decision: Any) -> Any:
    """Every class, likeliest first; none when the label is unknown."""
    ranked = sorted(zip(decision.probabilities, decision.classes, strict=True), reverse=True)
    results = [ObjectHypothesis(class_id=name, score=score) for score, name in ranked]
    return Classification(header=decision.header, results=results if decision.label else [])


def detections(faces: Any) -> Any:
    """A box for each face, whose id is its track. Only a known face has a result: its name."""
    boxes = []
    for face in faces.faces:
        x, y, width, height = map(float, face.box)
        box = Detection2D(header=faces.header, id=str(face.track))
        box.bbox.center.position.x, box.bbox.center.position.y = x + width / 2, y + height / 2
        box.bbox.size_x, box.bbox.size_y = width, height
        if face.name and not math.isnan(face.similarity):
            hypothesis = ObjectHypothesis(class_id=face.name, score=face.similarity)
            box.results = [ObjectHypothesisWithPose(hypothesis=hypothesis)]
        boxes.append(box)
    return Detection2DArray(header=faces.header, detections=boxes)
