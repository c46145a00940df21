"""The paper's second data set: two radars and a telescope, with classes by its eq. 19 to 22.

The paper's two objects do not cover every case, so a third class holds the rest.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fusion_node.simulation.signals import log_uniform, to_frames, wander
from fusion_node.simulation.stream import Scenario, Scene, shuffled_forever
from vedette_core.arrays import Array, Floats
from vedette_core.config.rig import SAMPLE_BLOCK, Rig, Sensor

_RADAR_RATE = 1000
_RIG = Rig(
    window=1.0,
    hop=1.0,
    classes=("object_1", "object_2", "neither"),
    sensors={
        "radar_1": Sensor(topic="radar_1/samples", type=SAMPLE_BLOCK, rate=_RADAR_RATE),
        "radar_2": Sensor(topic="radar_2/samples", type=SAMPLE_BLOCK, rate=_RADAR_RATE),
        "telescope": Sensor(topic="telescope/image_raw", type="sensor_msgs/msg/Image", rate=2),
    },
    credit="Simulated by Vedette: two radars and a telescope.",
)
_SECONDS = 2
_WAVELENGTH = 0.3  # Metres.
_BEAT_PER_METRE = 0.6  # Hz, from the slope of the ranging sweep.
_SIDE, _BINNING = 48, 8  # The telescope's 384 pixels a side are read out binned.


@dataclass(frozen=True)
class Body:
    """In m/s, metres and square metres. `displacement` is unbinned pixels between two frames."""

    velocity: float
    range: float
    cross_section: float
    displacement: float
    aspect_ratio: float

    @property
    def label(self) -> str:
        slow, fast = self.velocity <= 10, 15 <= self.velocity <= 35
        near = self.range <= 300
        # As printed in eq. 19, small and large overlap.
        small, large = self.cross_section <= 20, 15 <= self.cross_section <= 50
        still, moved = self.displacement <= 60, 90 <= self.displacement <= 210
        long = self.aspect_ratio > 1.5
        if near and ((fast and moved) or large or long):
            return "object_1"
        if slow and still and not near and small and not long:
            return "object_2"
        return "neither"


def _draw_body(rng: np.random.Generator, label: str) -> Body:
    while True:
        velocity = rng.uniform(0.5, 10) if rng.random() < 0.6 else rng.uniform(15, 35)
        body = Body(
            velocity=velocity,
            range=rng.uniform(120, 520),
            cross_section=log_uniform(rng, 2, 50),
            displacement=6 * velocity * rng.uniform(0.9, 1),
            aspect_ratio=rng.uniform(1, 1.4) if rng.random() < 0.65 else rng.uniform(1.6, 3.2),
        )
        if body.label == label:
            return body


def _radar(rng: np.random.Generator, body: Body, noise: float) -> Floats:
    """Baseband volts, (samples, 2): the Doppler tone, and the ranging sweep's beat."""
    times = np.arange(_SECONDS * _RADAR_RATE) / _RADAR_RATE
    # Each radar looks from its own place, so it sees its own share of the speed and of the body.
    radial = body.velocity * np.cos(rng.uniform(0, 1.0))
    distance = body.range + rng.normal(0, 15)
    tumble = np.sin(2 * np.pi * rng.uniform(1.5, 4) * times + rng.uniform(0, 7))
    glint = 1 + (1 - 1 / body.aspect_ratio) * tumble
    # The receiver's gain rises with range, which leaves 1/r of the echo's 1/r^2.
    echo = np.sqrt(body.cross_section * rng.gamma(8, 1 / 8)) * 100 / distance * glint
    hertz = np.array([2 * radial / _WAVELENGTH, _BEAT_PER_METRE * distance])
    tones = np.sin(2 * np.pi * hertz * times[:, None] + rng.uniform(0, 7, 2))
    clutter = 0.3 * wander(rng, times, 0.08)
    return echo[:, None] * tones + clutter[:, None] + noise * rng.standard_normal(tones.shape)


def _telescope(rng: np.random.Generator, body: Body, seeing: float, glow: float) -> Array:
    """Two frames a second, (frames, 48, 48) uint8. It points at the body again each second."""
    rows, columns = np.mgrid[:_SIDE, :_SIDE].astype(np.float32) - _SIDE / 2
    radius = np.sqrt(body.cross_section / np.pi) * 300 / body.range
    stretch = np.sqrt(body.aspect_ratio)
    major, minor = np.hypot(radius * stretch, seeing), np.hypot(radius / stretch, seeing)
    brightness = rng.uniform(0.45, 0.9) * radius**2 / (major * minor)
    heading, tilt = rng.normal(0, 0.3), rng.uniform(0, np.pi)
    step = body.displacement / _BINNING * np.array([np.cos(heading), np.sin(heading)])
    frames = []
    for _ in range(_SECONDS):
        sky = np.full((_SIDE, _SIDE), glow)
        for x, y in rng.uniform(-_SIDE / 2, _SIDE / 2, (rng.poisson(4), 2)):
            spread = ((columns - x) ** 2 + (rows - y) ** 2) / seeing**2
            sky += rng.exponential(0.15) * np.exp(-spread / 2)
        aim = rng.normal(0, 2, 2)
        for x, y in (aim - step / 2, aim + step / 2):
            along = (columns - x) * np.cos(tilt) + (rows - y) * np.sin(tilt)
            across = (rows - y) * np.cos(tilt) - (columns - x) * np.sin(tilt)
            light = sky + brightness * np.exp(-((along / major) ** 2 + (across / minor) ** 2) / 2)
            frames.append(light + 0.06 * np.sqrt(light) * rng.standard_normal(light.shape))
    return to_frames(np.array(frames))


def _scenes(rng: np.random.Generator) -> Iterator[Scene]:
    noise, seeing, glow = log_uniform(rng, 0.3, 1.2), rng.uniform(0.5, 1.1), rng.uniform(0.03, 0.2)
    for label in shuffled_forever(rng, _RIG.classes):
        body = _draw_body(rng, label)
        signals = {
            "radar_1": _radar(rng, body, noise),
            "radar_2": _radar(rng, body, 1.5 * noise),
            "telescope": _telescope(rng, body, seeing, glow),
        }
        yield Scene(label, _SECONDS, signals)


ORBIT = Scenario(_RIG, _scenes)
