import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from hfr_node.detection.frames import Frame
from hfr_node.detection.yunet import overlap
from hfr_node.imaging.alignment import TEMPLATE, placement, similarity
from hfr_node.imaging.photographs import read_image
from support.face_scenes import head, scene, simulated_thermal
from support.faces import needs_models, recogniser
from vedette_tools.demo.portrait import LANDMARKS, portrait

pytestmark = needs_models


def detect(image, modality="visible", palette="white_hot"):
    return recogniser().detector.detect(Frame.of(image, modality, palette))


def test_similarity_recovers_a_known_move():
    matrix = placement(np.array([5.0, 9.0]), 1.7, 20, 100)
    assert similarity(TEMPLATE, TEMPLATE @ matrix[:, :2].T + matrix[:, 2]) == pytest.approx(matrix)


@pytest.mark.parametrize(("scale", "degrees"), [(0.1, 0), (1, 0), (1, 30), (7, 0)])
def test_faces_small_tilted_and_huge(scale, degrees):
    image = cv2.resize(portrait(), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    centre = LANDMARKS.mean(0) * scale
    turn = placement(centre, 1, degrees, centre)
    [face] = detect(cv2.warpAffine(image, turn, image.shape[1::-1]))
    expected = LANDMARKS * scale @ turn[:, :2].T + turn[:, 2]
    assert np.abs(face.landmarks - expected).mean() < 0.06 * face.size


@pytest.mark.parametrize("modality", ["visible", "thermal"])
@pytest.mark.parametrize(
    "image",
    [
        np.zeros((240, 320), np.uint8),
        np.ones((1, 1, 3), np.uint8),
        np.ones((2, 900), np.uint16),
        np.full((60, 80), np.nan, np.float32),
        np.random.default_rng(0).integers(0, 255, (240, 320), np.uint8),
    ],
)
def test_no_face_in_nothing(image, modality):
    assert detect(image, modality) == []


def in_every_form(grey):
    centikelvin = 29_000 + 6 * grey.astype(np.uint16)
    hot_pixel, holes = centikelvin.copy(), centikelvin.astype(np.float32) / 100
    hot_pixel[grey.shape[0] // 3, grey.shape[1] // 2], hot_pixel[5, 5] = 65_535, 0
    holes[::37, ::41] = np.nan
    stove = centikelvin.copy()
    stove[-30:, :30] = 60_000
    yield from [(image, "white_hot") for image in (centikelvin, hot_pixel, holes, stove)]
    yield cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR), "white_hot"
    yield 255 - grey, "black_hot"
    yield cv2.applyColorMap(grey, cv2.COLORMAP_JET), "jet"
    yield cv2.applyColorMap(grey, cv2.COLORMAP_INFERNO), "inferno"


@pytest.mark.parametrize("source", ["simulated", "real"])
def test_every_thermal_form_gives_the_same_face(source, request):
    if source == "real":
        folder = request.getfixturevalue("data_dir") / "faces" / "thermal_frames"
        grey = read_image(folder / "103_1_1_4_450_1.png")[..., 0]
    else:
        warm = simulated_thermal(scene([(head(), 90, 20, 1.5)]))
        grey = ((warm - warm.min()) // 4).astype(np.uint8)
    [expected] = detect(grey, "thermal")
    aligned = Frame.of(grey, "thermal").face(expected.landmarks).astype(int)
    for image, palette in in_every_form(grey):
        [face] = detect(image, "thermal", palette)
        frame = Frame.of(image, "thermal", palette)
        assert overlap(face.box, expected.box) > 0.8 and not frame.false_colour
        assert np.abs(frame.face(expected.landmarks) - aligned).mean() < 4


def test_real_thermal_faces_wherever_they_are(data_dir):
    folder = data_dir / "faces" / "thermal_frames"
    assert len(detect(read_image(folder / "3312.png"), "thermal")) >= 3
    small = cv2.resize(read_image(folder / "103_1_1_4_450_1.png"), None, fx=0.5, fy=0.5)
    for x, y in [(-70, 0), (470, 0), (-70, 330), (470, 330), (200, 150)]:
        image = cv2.warpAffine(small, np.array([[1.0, 0, x], [0, 1, y]]), (640, 480))
        [face] = detect(image, "thermal")
        assert np.abs(face.centre - (x + 125, y + 70)).max() < 25


def test_false_colour_is_noticed_unless_declared(data_dir):
    image = read_image(data_dir / "faces" / "thermal_pairs" / "p01" / "thermal_1.png")
    assert Frame.of(image, "thermal").false_colour
    assert not Frame.of(image, "thermal", "iron").false_colour
    assert len(detect(image, "thermal", "iron")) == 1


@given(
    st.sampled_from(["u1", "i1", "u2", "i2", "i4", "f4", "f8"]).flatmap(
        lambda dtype: arrays(dtype, st.sampled_from([(1, 7), (40, 33), (40, 33, 3)]))
    ),
    st.sampled_from([("visible", "white_hot"), ("thermal", "black_hot"), ("thermal", "jet")]),
)
@pytest.mark.filterwarnings("error")
def test_any_pixels_can_be_searched_and_drawn(image, camera):
    frame = Frame.of(image, *camera)
    assert all(np.isfinite(face.box).all() for face in recogniser().detector.detect(frame))
    assert frame.picture().shape == (*image.shape[:2], 3)
