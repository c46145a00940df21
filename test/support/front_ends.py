"""Front ends of one-second windows, and signals for them."""

import numpy as np

from fusion_node.front_ends.choice import choose_layout, make_front_end
from vedette_core.config.rig import Sensor
from vedette_core.units import SECOND


def layout_for(rate, example, kind="sensor_msgs/msg/Imu"):
    return choose_layout(Sensor(topic="a", type=kind, rate=rate), SECOND, np.zeros(example))


def tone(hertz, rate):
    return np.sin(2 * np.pi * hertz * np.arange(rate) / rate, dtype=np.float32)[:, None]


def shape_window(samples, layout):
    return make_front_end(layout).window(samples)
