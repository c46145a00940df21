"""A perimeter site like the paper's first data set: people, vehicles or nothing passing."""

from collections.abc import Iterator

import numpy as np

from fusion_node.simulation.camera import camera
from fusion_node.simulation.site import Weather, draw_passer
from fusion_node.simulation.stream import Scenario, Scene, shuffled_forever
from fusion_node.simulation.vibration import geophone, microphone
from vedette_core.config.rig import SAMPLE_BLOCK, Rig, Sensor

_RIG = Rig(
    window=2.0,
    hop=0.5,
    classes=("no_target", "human", "vehicle"),
    sensors={
        "geophone": Sensor(topic="geophone/samples", type=SAMPLE_BLOCK, rate=200),
        "microphone": Sensor(topic="microphone/samples", type=SAMPLE_BLOCK, rate=2000),
        "camera": Sensor(topic="camera/image_raw", type="sensor_msgs/msg/Image", rate=5),
    },
    credit="Simulated by Vedette: a perimeter site.",
)
_SENSORS = {"geophone": geophone, "microphone": microphone, "camera": camera}
_SCENES_IN_A_SPELL = 12


def _scenes(rng: np.random.Generator) -> Iterator[Scene]:
    labels = shuffled_forever(rng, _RIG.classes)
    while True:
        weather = Weather.draw(rng)
        for _ in range(_SCENES_IN_A_SPELL):
            label, seconds = next(labels), int(rng.integers(5, 9))
            passer = None
            if label != "no_target":
                passer = draw_passer(rng, label, seconds)
            elif rng.random() < 0.25:
                passer = draw_passer(rng, "animal", seconds)
            signals = {
                name: sense(rng, weather, passer, seconds, _RIG.sensors[name].rate)
                for name, sense in _SENSORS.items()
            }
            yield Scene(label, seconds, signals)


PERIMETER = Scenario(_RIG, _scenes)
