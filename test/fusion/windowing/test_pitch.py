"""A tone keeps its pitch when its sensor is slow, fast or lossy."""

import numpy as np
import pytest

from fusion_node.front_ends.choice import choose_layout, make_front_end
from fusion_node.windowing.buffers import BlockBuffer, Buffer
from vedette_core.config.readings import Reading
from vedette_core.config.rig import SAMPLE_BLOCK, Sensor
from vedette_core.units import SECOND, to_ns

RATE, SECONDS = 200, 10


def pitch(hertz, pace, loss, block=None, jitter=0.0):
    """The strongest frequency in a window, as a front end would take it at the declared rate."""
    kind = SAMPLE_BLOCK if block else "std_msgs/Float32"
    sensor = Sensor(topic="a", type=kind, rate=RATE, reading=Reading())
    front_end = make_front_end(choose_layout(sensor, SECONDS * SECOND, np.zeros(1)))
    buffer = (BlockBuffer if block else Buffer)(sensor, front_end, SECONDS * SECOND)
    times, rng = np.arange(1, RATE * SECONDS / pace) * pace / RATE, np.random.default_rng(0)
    tone = np.sin(2 * np.pi * hertz * times)[:, None]
    for at in range(0, len(times), block or 1):
        if rng.random() >= loss:
            stamp = to_ns(times[at] + rng.uniform(-jitter, jitter) / RATE)
            buffer.add(stamp, tone[at : at + block] if block else tone[at])
    samples, _ = buffer.cut(0, SECONDS * SECOND)
    return np.abs(np.fft.rfft(samples[:, 0], 100 * RATE)).argmax() / 100


@pytest.mark.parametrize(("pace", "loss"), [(1.1, 0), (1.6, 0), (0.87, 0), (1, 0.1), (1, 0.3)])
@pytest.mark.parametrize("jitter", [0, 0.4])
def test_numbers(pace, loss, jitter):
    assert pitch(11, pace, loss, jitter=jitter) == pytest.approx(11, rel=0.03)


@pytest.mark.parametrize(("pace", "loss"), [(1.09, 0), (0.9, 0), (1, 0.3), (1.2, 0.2)])
@pytest.mark.parametrize(("hertz", "block"), [(1.7, 10), (31, 40)])
def test_blocks(pace, loss, hertz, block):
    assert pitch(hertz, pace, loss, block, jitter=0.4) == pytest.approx(hertz, rel=0.02)
