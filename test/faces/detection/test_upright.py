import json

import cv2
import numpy as np
import pytest
from pydantic import ValidationError

from hfr_node.detection.frames import Frame
from hfr_node.detection.upright import NOT_UPRIGHT, is_upright
from hfr_node.detection.yunet import Detection
from hfr_node.embedding.model import FaceModel
from hfr_node.imaging.alignment import TEMPLATE, placement
from hfr_node.imaging.photographs import read_image
from hfr_node.streaming.annotation import annotate
from hfr_node.streaming.registration import carry
from hfr_node.streaming.stream import FaceStream
from support import face_scenes as scenes
from support.face_scenes import START_NS, VIEW, head, image_message, scene, simulated_thermal
from support.faces import add_person, needs_models, orl, recogniser, save, write_dataset
from vedette_core.bags import BagWriter
from vedette_core.config.cameras import Camera
from vedette_core.config.rig import Rig
from vedette_core.config.settings_types import IMAGE
from vedette_core.errors import VedetteError
from vedette_training.faces.data.dataset import load_dataset
from vedette_training.faces.data.landmarks import write_landmarks
from vedette_training.faces.pairing.build import Source, build_pairs

pytestmark = needs_models


def mounted(image, rotation):
    """As published by a camera that needs `rotation`."""
    return np.ascontiguousarray(np.rot90(image, rotation // 90))


def mounted_points(points, shape, rotation):
    height, width = shape[:2]
    for _ in range(rotation // 90):
        points = np.column_stack([points[:, 1], width - 1 - points[:, 0]])
        height, width = width, height
    return points


def grace(step=0):
    return scene([(head(), 60 + 3 * step, 40, 1.4)], seed=step)


def show(stream, step, **images):
    now = START_NS + step * 33_000_000
    for camera, image in images.items():
        stream.push(camera, image_message(image, now), now)
    return {sighting.camera: sighting for sighting in stream.advance(now)}


@pytest.fixture
def gallery(tmp_path):
    return add_person(tmp_path / "gallery.db", "Grace", head())


@pytest.mark.parametrize("degrees", [0, 15, -15, 50, -50, 140, 180])
def test_only_upright_faces_are_compared(data_dir, degrees):
    centre, verdicts = np.array([155.0, 125]), []
    for photographs in list(orl(data_dir).values())[::3]:
        image = scene([(photographs[0], 90, 40, 1.4)])
        image = cv2.warpAffine(image, placement(centre, 1, degrees, centre), (320, 240))
        verdicts += [face.verdict for face in recogniser().identify(Frame.of(image, "visible"))]
    if abs(degrees) < 30:
        assert [verdict.status for verdict in verdicts] == ["stranger"] * 9
    else:
        assert {(v.status, v.reason) for v in verdicts} == {("poor_quality", NOT_UPRIGHT)}


def test_real_thermal_faces_count_as_upright(data_dir):
    detector, rolls = recogniser().detector, []
    for path in (data_dir / "faces" / "thermal_pairs").glob("*/thermal_*"):
        frame = Frame.of(read_image(path), "thermal", "iron")
        rolls += [detector.roll(frame, face) for face in detector.detect(frame)]
    # One faint face scores alike at three turns, so the processor's precision decides it.
    assert sum(map(is_upright, rolls)) >= max(14, len(rolls) - 1)


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_a_turned_camera_names_in_its_published_pixels(gallery, rotation):
    cameras = {"set": {"topic": "a", "rotation": rotation}, "unset": {"topic": "b"}}
    stream = FaceStream(Rig(faces={"cameras": cameras}), gallery=gallery)
    image = mounted(grace(), rotation)
    seen = show(stream, 0, set=image, unset=image)
    [face], [upright] = seen["set"].faces, recogniser().identify(Frame.of(grace(), "visible"))
    assert seen["set"].names == ["Grace"] and seen["unset"].names == []
    expected = mounted_points(upright.detection.landmarks, (240, 320), rotation)
    assert face.detection.landmarks == pytest.approx(expected)
    corner, sides = upright.detection.box.reshape(2, 2)
    corners = mounted_points(np.array([corner, corner + sides]), (240, 320), rotation)
    assert face.detection.box == pytest.approx([*corners.min(0), *np.ptp(corners, axis=0)])
    assert np.array_equal(annotate(seen["set"].frame, []), image)
    assert stream.advice("set") == "" and f"`rotation: {rotation}`" in stream.advice("unset")


def test_roll_is_measured_once_until_the_face_turns_over(gallery, monkeypatch):
    stream = FaceStream(Rig(faces={"cameras": {"day": {"topic": "a"}}}), gallery=gallery)

    def names(step, rotation):
        image = mounted(scene([(head(), 96, 42, 1.4)], seed=step), rotation)
        return show(stream, step, day=image)["day"].names

    assert names(0, 0) == ["Grace"]
    with monkeypatch.context() as patch:
        patch.setattr(stream.recogniser.detector, "roll", lambda *_: pytest.fail("measured again"))
        assert all(names(step, 0) == ["Grace"] for step in range(1, 25))
    assert names(25, 180) == names(26, 180) == [] and names(27, 0) == ["Grace"]


@pytest.mark.parametrize("same_view", [True, False])
def test_registered_cameras_with_different_rotations(gallery, same_view):
    visible, thermal = grace(), simulated_thermal(grace(), None if same_view else VIEW)
    points = TEMPLATE @ VIEW[:, :2].T + VIEW[:, 2]
    source = np.column_stack([mounted_points(TEMPLATE, visible.shape, 180), np.ones(5)])
    matrix = np.linalg.lstsq(source, mounted_points(points, thermal.shape, 90), rcond=None)[0].T
    registration = {"camera": "day", "matrix": None if same_view else matrix.tolist()}
    night = {"topic": "b", "modality": "thermal", "rotation": 90, "registered_to": registration}
    cameras = {"day": {"topic": "a", "rotation": 180}, "night": night}
    stream = FaceStream(Rig(faces={"cameras": cameras}), gallery=gallery)
    [face] = show(stream, 0, day=mounted(visible, 180), night=mounted(thermal, 90))["night"].faces
    [upright] = recogniser().detector.detect(Frame.of(visible, "visible"))
    expected = upright.landmarks if same_view else upright.moved(VIEW).landmarks
    assert face.detection.landmarks == pytest.approx(
        mounted_points(expected, thermal.shape, 90), abs=0.1
    )


@pytest.mark.parametrize("rotation", [45, -90, 360, "left"])
def test_rotation_is_a_quarter_turn(rotation):
    with pytest.raises(ValidationError, match="rotation"):
        Camera(topic="a", rotation=rotation)


@pytest.mark.parametrize("rotation", [90, 180])
def test_commands_refuse_and_name_the_rotation(vedette, tmp_path, rotation):
    image = mounted(grace(), rotation)
    still, gallery = save(tmp_path / "still.png", image), ("--gallery", tmp_path / "gallery.db")
    done = vedette("faces", "enrol", "Grace", still, *gallery)
    assert done.code == 1 and f"--rotation {rotation}" in done.out
    assert vedette("faces", "enrol", "Grace", still, *gallery, "--rotation", rotation).code == 0
    done = vedette("faces", "identify", still, *gallery)
    assert "Grace" not in done.out and f"--rotation {rotation}" in done.err
    done = vedette("faces", "identify", still, *gallery, "--rotation", rotation, "--json")
    [face] = json.loads(done.out)["faces"]
    [upright] = recogniser().identify(Frame.of(grace(), "visible"))
    expected = mounted_points(upright.detection.landmarks, (240, 320), rotation)
    assert face["name"] == "Grace" and np.allclose(face["landmarks"], expected, atol=0.1)

    bag = scenes.write_camera_bag(tmp_path / "bag", [image])
    (rig := tmp_path / "rig.yaml").write_text("faces: {cameras: {day: {topic: day/image_raw}}}")
    done = vedette("replay", rig, bag, *gallery, "--out", out := tmp_path / "out.jsonl")
    assert f"rotation: {rotation}" in done.err and "Grace" not in out.read_text()


@pytest.mark.parametrize("marked", [False, True])
def test_a_data_set_leaves_out_what_is_upside_down(tmp_path, data_dir, marked):
    write_dataset(tmp_path, dict(list(orl(data_dir).items())[:3]), shots=1)
    image = mounted(grace(), 180)
    save(tmp_path / "s1" / "visible" / "flipped.png", image)
    if marked:
        [face] = recogniser().detector.detect(Frame.of(image, "visible"))
        write_landmarks(tmp_path / "landmarks.csv", {"s1/visible/flipped.png": face.landmarks})
    data = load_dataset(tmp_path, "thermal")
    [note] = data.notes
    assert len(data.visible) == 3 and "not upright" in note and "flipped.png" in note


def test_pair_needs_the_rotation_and_registers_published_images(tmp_path):
    frames = [grace(4 * step) for step in range(6)]
    with BagWriter(tmp_path / "bag") as bag:
        for index, frame in enumerate(frames):
            now = START_NS + index * 250_000_000
            thermal = simulated_thermal(frame, VIEW)
            bag.write("/day", IMAGE, now, image_message(mounted(frame, 180), now))
            bag.write("/night", IMAGE, now, image_message(mounted(thermal, 90), now))

    def pair(day, night):
        target = Camera(topic="night", modality="thermal", rotation=night)
        source = Source([tmp_path / "bag"], Camera(topic="day", rotation=day), target)
        return build_pairs(source, tmp_path / "pairs", FaceModel())

    with pytest.raises(VedetteError, match=r"/day: .*rotation: 180"):
        pair(0, 90)
    [upright] = recogniser().detector.detect(Frame.of(frames[3], "visible"))
    published = Detection(upright.box, mounted_points(upright.landmarks, (240, 320), 180), 1)
    carried = carry(published, pair(180, 90).fit.registration, (1, 1), (1, 1))
    expected = mounted_points(upright.moved(VIEW).landmarks, thermal.shape, 90)
    assert np.abs(carried.landmarks - expected).mean() < 2
