from functools import cache

import cv2
import numpy as np
import pytest

from hfr_node.identity.gallery import Gallery
from hfr_node.streaming.annotation import annotate
from hfr_node.streaming.stream import FaceStream
from support import face_scenes as scenes
from support.face_scenes import START_NS, VIEW, head, image_message, scene, simulated_thermal
from support.faces import add_person, needs_models, orl
from vedette_core.config.rig import Rig
from vedette_core.units import to_ns

pytestmark = needs_models

CAMERAS = {
    "night": {
        "topic": "night",
        "modality": "thermal",
        "registered_to": {"camera": "day", "matrix": VIEW.tolist()},
    },
    "day": {"topic": "day"},
    "infrared": {"topic": "infrared", "modality": "near_infrared"},
}


class Driver:
    def __init__(self, stream):
        self.stream, self.now = stream, START_NS

    def show(self, after=1 / 30, **images):
        """The faces that each camera reports."""
        self.now += to_ns(after)
        for camera, image in images.items():
            message = image_message(image, self.now) if isinstance(image, np.ndarray) else image
            self.stream.push(camera, message, self.now)
        self.sightings = self.stream.advance(self.now)
        return {sighting.camera: sighting.faces for sighting in self.sightings}

    def names(self, image, after=1 / 30):
        return [face.verdict.name for face in self.show(after, day=image)["day"]]

    def health(self, camera):
        return self.stream.feeds[camera].health(self.now)


@cache
def shared_stream(folder):
    scenes.untrained_model().save(folder / "model")
    return FaceStream(Rig(faces={"cameras": CAMERAS}), folder / "model", folder / "none.db")


@pytest.fixture
def driver(tmp_path, tmp_path_factory):
    stream = shared_stream(tmp_path_factory.getbasetemp())
    stream.recogniser.gallery = Gallery(add_person(tmp_path / "gallery.db", "Grace", head()))
    stream.reset()
    return Driver(stream)


def grace(step=0, **options):
    return scene([(head(), 60 + 3 * step, 40, 1.4)], seed=step, **options)


def count_calls(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a: calls.append(a) or original(*a))
    return calls


def test_a_moving_face_keeps_its_track_for_few_embeddings(driver, monkeypatch):
    embeddings = count_calls(monkeypatch, driver.stream.recogniser, "embed")
    faces = [driver.show(day=grace(step))["day"] for step in range(30)]
    assert {(face.track, face.verdict.name) for [face] in faces} == {(1, "Grace")}
    assert 2 <= len(embeddings) <= 6


@pytest.mark.parametrize("wait", [1, 2, 3])
def test_a_new_face_is_named_within_three_frames_and_goes_at_once(driver, wait):
    for seed in range(wait):
        assert driver.names(scene([], seed=seed)) == []
    assert [driver.names(grace(step)) for step in range(3)][-1] == ["Grace"]
    assert driver.names(scene([])) == []


def test_nobody_inherits_the_name_of_whoever_stood_there_before(driver, data_dir):
    people = orl(data_dir)
    for name in list(people)[::2]:
        add_person(driver.stream.recogniser.gallery.path, name, people[name][0])
    tracks, named = {}, 0
    for number, (name, photographs) in enumerate(people.items()):
        for seed in range(3):
            [face] = driver.show(day=scene([(photographs[1], 90, 40, 1.4)], seed=seed))["day"]
            assert face.verdict.name in (None, None if number % 2 else name)
        named += face.verdict.name == name
        tracks[name] = face.track
    assert named >= 12 and len(set(tracks.values())) >= 24


def test_only_the_newest_frame_is_processed(driver):
    for step in range(50):
        driver.stream.push("day", image_message(grace(step % 2), START_NS + step), START_NS)
    [sighting] = driver.stream.advance(START_NS)
    assert sighting.stamp_ns == START_NS + 49 and driver.stream.feeds["day"].counts.dropped == 49
    assert driver.stream.advance(START_NS) == []


def test_a_frozen_camera(driver, monkeypatch):
    still = simulated_thermal(grace())
    driver.show(night=still)
    embeddings = count_calls(monkeypatch, driver.stream.recogniser, "embed")
    for _ in range(3):
        assert len(driver.show(1, night=still)["night"]) == 1
    assert driver.health("night") == ("ok", "")
    for _ in range(27):
        faces = driver.show(1, night=still)
    assert driver.health("night") == ("frozen", "the image has been frozen for 30 s")
    assert faces == {"night": []} and embeddings == []
    assert len(driver.show(night=simulated_thermal(grace(1)))["night"]) == 1
    assert driver.health("night") == ("ok", "")


def test_bad_and_changed_images_are_reported_and_survived(driver):
    short, corrupt = image_message(grace()), scenes.jpeg_message(grace())
    short.data, corrupt.data = short.data[:-100], corrupt.data[:90]
    assert driver.health("day")[0] == "never_seen"
    for message, said in [(short, "bytes in rows"), (corrupt, "cannot be decoded")]:
        assert driver.show(day=message) == {}
        assert driver.health("day")[0] == "invalid" and said in driver.health("day")[1]
    assert driver.names(scenes.jpeg_message(grace())) == ["Grace"]
    twelve_bit = cv2.cvtColor(grace(size=(400, 300)), cv2.COLOR_BGR2GRAY).astype(np.uint16) * 16
    assert driver.names(twelve_bit) == ["Grace"]
    assert "from 320x240 colour uint8 to 400x300 grey uint16" in driver.health("day")[1]
    driver.show(6)
    assert driver.health("day")[0] == "stale"


def test_time_may_jump_back_or_be_zero(driver):
    assert driver.names(grace()) == driver.names(grace(1), after=-100) == ["Grace"]
    assert driver.names(image_message(grace(2), 0)) == ["Grace"]


def test_the_gallery_changes_under_a_still_image(driver):
    gallery, still = driver.stream.recogniser.gallery, grace()
    assert driver.names(still) == ["Grace"]
    gallery.rename("Grace", "Hopper")
    assert driver.names(still) == ["Hopper"]
    gallery.remove("Hopper")
    assert driver.names(still) == [None]
    add_person(gallery.path, "Again", head())
    assert driver.names(still) == ["Again"]
    gallery.path.write_bytes(b"broken" * 100)
    assert driver.names(still) == [None] and "gallery.db" in driver.stream.gallery_problem


def test_an_uncalibrated_modality_gets_tracks_and_no_names(driver):
    faces = [driver.show(infrared=grace(step))["infrared"] for step in range(4)]
    assert {(f.track, f.verdict.status, f.verdict.name, f.verdict.similarity) for [f] in faces} == {
        (1, "uncalibrated", None, None)
    }


def test_a_blurred_face_is_not_compared(driver):
    [face] = driver.show(day=cv2.GaussianBlur(grace(), (0, 0), 6))["day"]
    assert (face.verdict.status, face.verdict.reason) == ("poor_quality", "blurred")


def test_undeclared_false_colour_is_reported_and_names_nobody(driver):
    coloured = cv2.applyColorMap(255 - grace()[..., 1], cv2.COLORMAP_INFERNO)
    [face] = driver.show(night=coloured)["night"]
    assert face.verdict.status == "poor_quality" and "palette" in driver.health("night")[1]


def test_thermal_uses_the_visible_landmarks_while_there_is_light(driver):
    faces = driver.show(night=simulated_thermal(grace(), VIEW), day=grace())
    [day], [night] = faces["day"], faces["night"]
    carried = day.detection.moved(VIEW).landmarks
    assert night.detection.landmarks == pytest.approx(carried)
    dark = driver.show(night=simulated_thermal(grace(1), VIEW), day=grace(1) // 255)
    [alone] = dark["night"]
    assert dark["day"] == [] and alone.track == night.track
    assert np.abs(alone.detection.landmarks - carried).mean() < 8


def test_only_while_fusion_reports_the_class(driver, monkeypatch):
    stream = driver.stream
    monkeypatch.setattr(
        stream, "settings", stream.settings.model_copy(update={"only_while": "human"})
    )
    assert driver.show(day=grace()) == {}
    stream.decided("human", driver.now)
    assert driver.names(grace(1)) == ["Grace"]
    assert driver.show(10, day=grace(2)) == {}, "fusion has gone silent"
    stream.decided("human", driver.now)
    stream.decided("vehicle", driver.now)
    assert driver.show(day=grace(3)) == {}


def test_annotation_draws_on_a_copy(driver):
    [face] = driver.show(day=grace())["day"]
    [sighting] = driver.sightings
    picture = annotate(sighting.frame, sighting.faces)
    x, y, _, height = face.detection.box.round().astype(int)
    assert picture[y + height // 2, x].tolist() == [90, 210, 60]
    assert np.array_equal(sighting.frame.pixels, grace())
