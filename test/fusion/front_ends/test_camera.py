import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fusion_node.front_ends.choice import make_front_end
from fusion_node.front_ends.pictures.tracks import best_tracks, describe
from support.front_ends import layout_for
from support.sky import film, landscape

IMAGE = "sensor_msgs/msg/Image"
SCENE = landscape(0)


def looks_at(frames):
    camera, looks = make_front_end(layout_for(10, frames[0].shape, IMAGE)), []
    for frame in frames:
        looks.append(camera.look(frame, looks[-1] if looks else None, 0.1))
    return camera, looks


def tracks_in(frames):
    return best_tracks([look.sighting for look in looks_at(frames)[1]])


def centres(track):
    return np.array([sighting.region(peak)[0].centre for sighting, peak in track])


@pytest.mark.parametrize("pan", [0, 3, 5], ids=["still", "panning", "following"])
@pytest.mark.parametrize("size", [3, 20])
def test_the_best_track_follows_the_thing_and_not_the_clutter(pan, size):
    track = tracks_in(film(SCENE, 10, size=(size, size), pan=pan))[0][0]
    expected = 30 + (size - 1) / 2 + np.arange(10)[:, None] * [5 - pan, 1]
    assert centres(track)[1:] == pytest.approx(expected[1:], abs=1)


def test_motion_is_measured_against_the_scene_so_a_pan_does_not_change_it():
    still, following, slow = (
        describe(tracks_in(film(SCENE, 10, **keys))[0][0])
        for keys in ({}, {"pan": 5}, {"step": (2, 0)})
    )
    speed = -11
    assert np.exp([still[speed], following[speed], slow[speed]]) == pytest.approx(
        [51, 51, 20], rel=0.1
    )


def test_two_things_give_two_tracks():
    frames = np.minimum(film(SCENE, 10), film(SCENE, 10, start=(130, 10), step=(-4, 0)))
    tracks, shares = tracks_in(frames)
    assert sorted(round(centres(track)[-1, 0]) for track in tracks) == pytest.approx(
        [76, 95], abs=1
    )
    assert shares.min() > 0.25


def test_a_thermal_cameras_units_do_not_change_the_description():
    frames = film(SCENE, 10)
    plain, raw = (
        describe(tracks_in(one)[0][0]) for one in (frames, frames.astype("u2") * 4 + 7000)
    )
    assert raw == pytest.approx(plain, abs=0.1)


@settings(max_examples=40)
@given(
    st.sampled_from([(16, 65), (300, 17), (33, 33), (40, 50, 3), (17, 900)]),
    st.sampled_from(["u1", "u2", "f4"]),
    st.sampled_from([0, 1, 255, 3e38]),
    st.integers(1, 4),
)
def test_any_picture_gives_a_finite_window(shape, dtype, scale, count):
    scale = scale if dtype == "f4" else min(scale, 255)
    frames = (np.random.default_rng(0).random((count, *shape)) * scale).astype(dtype)
    camera, looks = looks_at(frames)
    window = camera.window(looks)
    assert window.shape == camera.layout.window_shape
    assert np.isfinite(window).all()
