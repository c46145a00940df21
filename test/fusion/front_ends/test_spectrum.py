import numpy as np
import pytest

from support.front_ends import layout_for, shape_window, tone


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
