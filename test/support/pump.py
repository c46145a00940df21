"""A simulated pump with no labels: three sensors that follow its load, and one that does not."""

import numpy as np
import yaml

from support import toy
from vedette_core.bags import new_message
from vedette_core.units import SECOND

RATE = 10
_GAINS = {"flow": [2.0, 1.0], "pressure": [-3.0], "current": [0.5]}
SENSORS = (*_GAINS, "room")


def signals(seed, seconds=180, speed=1.0):
    """Each sensor's (samples, channels). The load wanders, and `speed` multiplies it."""
    random = np.random.default_rng(seed)
    time = np.arange(RATE * seconds)[:, None] / RATE
    waves = np.sin(time * [0.23, 0.37] + random.uniform(0, 6, 2))
    load = speed * (3 + waves.sum(1, keepdims=True) / 2)
    clean = {name: 10 + load * gains for name, gains in _GAINS.items()} | {"room": 20 + 0 * load}
    return {name: random.normal(values, 0.05) for name, values in clean.items()}


def messages(by_sensor):
    """(topic, log time, message) in order of time."""
    for step, samples in enumerate(zip(*by_sensor.values(), strict=True), 1):
        for name, values in zip(by_sensor, samples, strict=True):
            message = new_message(toy.ARRAY, data=values.astype(np.float32))
            yield f"/{name}", toy.START + step * SECOND // RATE, message


def write(folder, by_sensor, rate=RATE):
    """The paths of a rig with no classes, and of a bag."""
    sensors = {name: {"topic": name, "type": toy.ARRAY, "rate": rate} for name in by_sensor}
    rig = {"window": 2, "hop": 0.5, "sensors": sensors}
    (folder / "rig.yaml").write_text(yaml.safe_dump(rig, sort_keys=False))
    every = RATE // rate
    kept = (one for one in messages(by_sensor) if one[1] * RATE // SECOND % every == 0)
    return folder / "rig.yaml", toy.write_bag(folder / "run.mcap", kept)
