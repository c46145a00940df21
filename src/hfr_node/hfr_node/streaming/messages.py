"""Sightings as messages. `new(type_name, **fields)` is rclpy's maker or rosbags'."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from hfr_node.identity.records import Sighting

FACES = "vedette_msgs/msg/Faces"


def faces_message(new: Callable[..., Any], sighting: Sighting) -> Any:
    """A `vedette_msgs/Faces`. A missing name is empty, and a missing similarity NaN."""
    faces = [
        new(
            "vedette_msgs/msg/Face",
            box=face.detection.box.astype(np.float32),
            landmarks=face.detection.landmarks.astype(np.float32).ravel(),
            track=face.track,
            status=face.verdict.status,
            name=face.verdict.name or "",
            similarity=math.nan if face.verdict.similarity is None else face.verdict.similarity,
        )
        for face in sighting.faces
    ]
    return new(
        FACES,
        header=sighting.header,
        camera=sighting.camera,
        modality=sighting.modality,
        faces=faces,
    )
