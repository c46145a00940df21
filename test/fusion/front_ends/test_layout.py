import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fusion_node.front_ends.layout import (
    choose_layout,
    hold_across_gaps,
    shape_window,
    shrink_image,
)
from vedette_core.config.rig import Sensor
from vedette_core.units import SECOND


def layout_for(rate, example, kind="sensor_msgs/msg/Imu"):
    return choose_layout(Sensor(topic="a", type=kind, rate=rate), SECOND, np.zeros(example))


def tone(hertz, rate):
    return np.sin(2 * np.pi * hertz * np.arange(rate) / rate, dtype=np.float32)[:, None]


def test_a_sensor_that_runs_fast_is_downsampled_without_aliasing():
    layout = layout_for(100, 1)
    assert shape_window(tone(10, 400), layout).std() == pytest.approx(0.5**0.5, rel=0.02)
    assert shape_window(tone(90, 400), layout)[0, 5:-5].std() < 0.01


@pytest.mark.parametrize("rate", [513, 2000, 48_000])
def test_a_higher_tone_lands_in_a_higher_band_and_leaves_the_level_alone(rate):
    layout = layout_for(rate, 1)
    low, high = (shape_window(tone(rate * part, rate) + 3, layout) for part in (0.15, 0.4))
    assert layout.kind == "spectrum"
    assert low.shape == layout.shape
    assert low[0, 1:].mean(1).argmax() < high[0, 1:].mean(1).argmax()
    assert high[0, 0] == pytest.approx(3, abs=0.01)


def test_a_constant_has_a_silent_spectrum():
    window = shape_window(np.full((1000, 2), 9.81, np.float32), layout_for(1000, 2))
    assert not window[:, 1:].any()


@given(st.sampled_from([0.1, 1, 7, 100, 700]), st.integers(1, 3000))
def test_any_number_of_samples_gives_the_layouts_shape(rate, count):
    layout = layout_for(rate, 3)
    window = shape_window(np.full((count, 3), 2, np.float32), layout)
    assert (window.shape, window.dtype) == (layout.shape, np.float32)
    assert window[:, 0] == pytest.approx(2, rel=1e-4)


def test_missing_samples_are_mirrored_and_the_newest_stay_last():
    samples = np.arange(3, dtype=np.float32)[:, None]
    assert shape_window(samples, layout_for(5, 1)).tolist() == [[1, 0, 0, 1, 2]]


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32, np.int32])
def test_fine_stripes_shrink_to_their_mean(dtype):
    layout = layout_for(10, (480, 640), "sensor_msgs/msg/Image")
    stripes = np.tile(np.array([0, 200], dtype), (480, 320))
    assert layout.shape == (10, 28, 37)
    assert shrink_image(stripes, layout) == pytest.approx(100, abs=7)


@given(st.floats(0.55, 0.85), st.integers(0, 99))
def test_a_lossy_sensor_keeps_its_pitch(share, seed):
    came = np.flatnonzero(np.random.default_rng(seed).random(400) < share)
    held = hold_across_gaps(tone(20, 400)[came], np.diff(came).astype(float))
    assert np.abs(np.fft.rfft(held[:, 0], 400)).argmax() == pytest.approx(20, abs=3)


def test_a_slow_sensor_keeps_its_pitch_and_a_long_gap_is_not_held():
    held = hold_across_gaps(tone(10, 60), np.full(59, 100 / 60))
    assert np.abs(np.fft.rfft(shape_window(held, layout_for(100, 1))[0])).argmax() == 10
    held = hold_across_gaps(np.arange(4.0)[:, None], np.array([2.0, 30, 0]))
    assert held[:, 0].tolist() == [0, 0, 1, 2, 3]
