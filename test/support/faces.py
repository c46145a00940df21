"""What the face tests share."""

import os
from functools import cache

import cv2
import pytest

from hfr_node.detection.frames import Frame
from hfr_node.embedding.model import FaceModel
from hfr_node.identity.gallery import Gallery
from hfr_node.identity.recogniser import Recogniser
from support import face_scenes

needs_models = pytest.mark.skipif(
    not os.environ.get("VEDETTE_MODELS"),
    reason="run `python test/support/face_files.py FOLDER`, and set VEDETTE_MODELS to the folder",
)

orl = cache(face_scenes.read_orl)


@cache
def recogniser():
    """One for the whole run, as loading takes a second. Its own gallery is empty."""
    return Recogniser(
        FaceModel(), Gallery(face_scenes.FIXTURES / "absent.db"), ["visible", "thermal"]
    )


def embedding_of(photograph):
    frame = Frame.of(face_scenes.scene([(photograph, 90, 40, 1.4)]), "visible")
    [face] = recogniser().detector.detect(frame)
    return recogniser().embed("visible", frame.face(face.landmarks))


def add_person(path, name, photograph):
    Gallery(path).add(name, [embedding_of(photograph)], FaceModel().backbone.id)
    return path


def save(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    assert cv2.imwrite(str(path), image)
    return path


def write_dataset(folder, people, shots=2):
    """PERSON/visible and PERSON/thermal, the latter simulated."""
    for name, photographs in people.items():
        for number, photograph in enumerate(photographs[:shots]):
            image = face_scenes.scene([(photograph, 30, 20, 1.2)], (170, 180))
            save(folder / name / "visible" / f"{number}.png", image)
            save(folder / name / "thermal" / f"{number}.png", face_scenes.simulated_thermal(image))
    return folder
