import numpy as np
import pytest

from fusion_node.front_ends.layout import Layout
from fusion_node.front_ends.texture import analyse
from support.front_ends import layout_for, shape_window, tone


def signal_of(samples, layout):
    return shape_window(samples, layout)[: -layout.features].reshape(layout.shape)


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


@pytest.mark.parametrize("rate", [513, 2000, 48_000])
def test_a_higher_tone_lands_in_a_higher_band_and_leaves_the_level_alone(rate):
    layout = layout_for(rate, 1)
    tones = [tone(rate * part, rate) + 3 for part in (0.15, 0.4)]
    low, high = (signal_of(one, layout) for one in tones)
    assert layout.kind == "spectrum"
    assert low[0, 1:].mean(1).argmax() < high[0, 1:].mean(1).argmax()
    assert high[0, 0] == pytest.approx(3, abs=0.01)
    low, high = (analyse(one.T)[1] for one in tones)
    assert low.mean(1).argmax() < high.mean(1).argmax()


def test_a_constant_has_a_silent_spectrum():
    samples, layout = np.full((1000, 2), 9.81, np.float32), layout_for(1000, 2)
    assert not signal_of(samples, layout)[:, 1:].any()
    assert analyse(samples.T)[1] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(("rate", "channels"), [(513, 1), (1025, 6), (4097, 7), (48_000, 2)])
def test_noise_a_click_and_silence_give_finite_windows(rate, channels):
    layout, click = layout_for(rate, channels), np.zeros((rate, channels), np.float32)
    click[-1] = 1
    for samples in (noise(rate, channels), click, 0 * click):
        window = shape_window(samples, layout)
        assert (window.shape, window.dtype) == (layout.window_shape, np.float32)
        assert np.isfinite(window).all()


@pytest.mark.parametrize("gain", [1e-9, 2.0**23])
def test_only_two_statistics_follow_the_gain_in_any_unit(gain):
    samples = noise(1, 4000)
    (statistics, picture), (scaled, scaled_picture) = analyse(samples), analyse(samples * gain)
    assert scaled[:2] - statistics[:2] == pytest.approx(2 * np.log(gain), abs=1e-3)
    assert scaled[2:] == pytest.approx(statistics[2:], abs=1e-3)
    assert scaled_picture == pytest.approx(picture, abs=1e-4)


def test_a_layout_with_no_features_gives_the_signal_alone():
    stored = Layout(kind="spectrum", shape=(2, 33, 32), samples=4000, source=(2,))
    samples = noise(4000, 2)
    assert np.array_equal(shape_window(samples, stored), signal_of(samples, layout_for(4000, 2)))
