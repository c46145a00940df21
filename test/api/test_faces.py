import numpy as np
import pytest

import vedette
from support import face_scenes as scenes
from support.faces import add_person, needs_models
from vedette_tools.demo.portrait import portrait

pytestmark = needs_models


def test_arrays_are_enrolled_and_a_later_change_is_seen(tmp_path):
    faces = vedette.Faces(tmp_path / "gallery.db")
    with pytest.warns(vedette.VedetteWarning, match="image 1 was rejected: no face"):
        faces.enrol("Grace", [portrait(), scenes.scene([])])
    assert faces.people() == {"Grace": 1}
    assert [face.name for face in faces.identify(np.rot90(portrait()), rotation=90)] == ["Grace"]
    faces.remove("Grace")
    assert [face.status for face in faces.identify(portrait())] == ["stranger"]


@pytest.mark.parametrize(
    ("image", "words"),
    [
        (np.zeros((9, 9, 3)), "uint8"),
        (np.zeros((3, 9, 9), np.uint8), "BGR"),
        (np.zeros((0, 9), np.uint8), "pixels"),
        (None, "no NumPy array"),
    ],
)
def test_a_bad_image_names_the_remedy(tmp_path, image, words):
    faces = vedette.Faces(tmp_path / "gallery.db")
    for call in (faces.identify, lambda image: faces.enrol("Ada", image)):
        with pytest.raises(vedette.VedetteError, match=words):
            call(image)


def test_a_rig_of_cameras_gives_sightings(tmp_path):
    bag = scenes.write_camera_bag(tmp_path / "bag", scenes.visits([[scenes.head()] * 3]))
    (rig := tmp_path / "rig.yaml").write_text("faces: {cameras: {day: {topic: day/image_raw}}}")
    replay = vedette.Replay(rig, gallery=add_person(tmp_path / "g.db", "Grace", scenes.head()))
    assert [face.name for one in replay.sightings(bag) for face in one.faces] == ["Grace"] * 3
    with pytest.raises(vedette.VedetteError, match="sightings"):
        replay.decisions(bag)
