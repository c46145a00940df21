import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fusion_node.front_ends.series import hold_across_gaps
from support.front_ends import layout_for, shape_window, tone


def test_a_sensor_that_runs_fast_is_downsampled_without_aliasing():
    layout = layout_for(100, 1)
    assert shape_window(tone(10, 400), layout).std() == pytest.approx(0.5**0.5, rel=0.02)
    assert shape_window(tone(90, 400), layout)[0, 5:-5].std() < 0.01


@given(st.sampled_from([0.1, 1, 7, 100, 700]), st.integers(1, 3000))
def test_any_number_of_samples_gives_the_layouts_shape(rate, count):
    layout = layout_for(rate, 3)
    window = shape_window(np.full((count, 3), 2, np.float32), layout)
    assert (window.shape, window.dtype) == (layout.window_shape, np.float32)
    signal = window.ravel()[: window.size - layout.features].reshape(layout.shape)
    assert signal[:, 0] == pytest.approx(2, rel=1e-4)


def test_missing_samples_are_mirrored_and_the_newest_stay_last():
    samples = np.arange(3, dtype=np.float32)[:, None]
    assert shape_window(samples, layout_for(5, 1)).tolist() == [[1, 0, 0, 1, 2]]


@given(st.floats(0.55, 0.85), st.integers(0, 99))
def test_a_lossy_sensor_keeps_its_pitch(share, seed):
    came = np.random.default_rng(seed).random(400) < share
    came[::4] = True  # A longer gap is spliced.
    came = np.flatnonzero(came)
    held = hold_across_gaps(tone(20, 400)[came], np.diff(came).astype(float))
    assert np.abs(np.fft.rfft(held[:, 0], 400)).argmax() == 20


def test_a_slow_sensor_keeps_its_pitch_and_a_long_gap_is_not_held():
    held = hold_across_gaps(tone(10, 60), np.full(59, 100 / 60))
    assert np.abs(np.fft.rfft(shape_window(held, layout_for(100, 1))[0])).argmax() == 10
    held = hold_across_gaps(np.arange(4.0)[:, None], np.array([2.0, 30, 0]))
    assert held[:, 0].tolist() == [0, 0, 1, 2, 3]
