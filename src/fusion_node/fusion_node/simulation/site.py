"""What happens at the perimeter site: its weather, and who or what passes the sensors."""

from dataclasses import dataclass

import numpy as np

from fusion_node.simulation.signals import log_uniform
from vedette_core.arrays import Floats


@dataclass(frozen=True)
class Weather:
    """`wind` and `rain` run from 0 to 1, and `light` is 1 at noon.

    `visibility` is in metres. `damping` is the soil's loss in nepers a metre.
    """

    wind: float
    rain: float
    light: float
    visibility: float
    damping: float

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Weather":
        rain = rng.uniform(0.2, 1) if rng.random() < 0.25 else 0.0
        return cls(
            wind=rng.beta(1.5, 3),
            rain=rain,
            light=log_uniform(rng, 0.004, 0.03) if rng.random() < 0.25 else rng.uniform(0.2, 1),
            visibility=log_uniform(rng, 15, 60) if rng.random() < 0.15 else 1000 - 850 * rain,
            damping=rng.uniform(0.02, 0.06) + 0.02 * rain,
        )


@dataclass(frozen=True)
class Passer:
    """Something on a straight path, `distance` metres from the sensors at `closest_at` seconds.

    `speed` (m/s) is signed. `beat` is steps or engine firings a second, `weight` scales the
    shaking of the ground and `loudness` the sound. `shade` runs from 0 (black) to 1.
    """

    kind: str
    distance: float
    closest_at: float
    speed: float
    beat: float
    weight: float
    loudness: float
    length: float
    height: float
    shade: float

    def along(self, times: Floats) -> Floats:
        """Metres along the path from its closest point, at `times` in seconds."""
        return self.speed * (times - self.closest_at)

    def ranges(self, times: Floats) -> Floats:
        """Metres from the sensors, at `times` in seconds."""
        return np.hypot(self.along(times), self.distance)


# Kind: ranges of distance, speed, beat, weight, loudness, length and height.
_KINDS = {
    "human": ((5, 14), (0.8, 1.7), (1.4, 2.3), (0.5, 1.4), (0.4, 1.6), (0.5, 0.7), (1.55, 1.95)),
    "vehicle": ((14, 40), (2.5, 6), (22, 60), (0.4, 2), (0.15, 2), (3.2, 5.5), (1.4, 2.3)),
    "animal": ((6, 18), (0.6, 2), (2.6, 4.5), (0.1, 0.4), (0.1, 0.5), (0.6, 1.2), (0.35, 0.8)),
}


def draw_passer(rng: np.random.Generator, kind: str, seconds: float) -> Passer:
    """A random human, vehicle or animal, which is closest near the middle of `seconds`."""
    distance, speed, beat, weight, loudness, length, height = (
        log_uniform(rng, *limits) for limits in _KINDS[kind]
    )
    shade = rng.uniform(0.02, 0.3) if rng.random() < 0.6 else rng.uniform(0.55, 1)
    closest_at = seconds * rng.uniform(0.42, 0.58)
    speed *= rng.choice([-1, 1])
    return Passer(kind, distance, closest_at, speed, beat, weight, loudness, length, height, shade)
