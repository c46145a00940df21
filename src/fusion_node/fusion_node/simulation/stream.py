"""A scenario's scenes, cut into the messages that its drivers would send."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vedette_core.arrays import Array
from vedette_core.config.rig import Rig, Sensor
from vedette_core.units import SECOND, to_ns

BLOCK_NS = SECOND // 10
LATENCY_NS = 2_000_000


@dataclass(frozen=True)
class Scene:
    """Whole seconds with one label. A signal is (samples, channels) or (frames, height, width)."""

    label: str
    seconds: int
    signals: dict[str, Array]


@dataclass(frozen=True)
class Scenario:
    """A rig, and its scenes, which never end."""

    rig: Rig
    scenes: Callable[[np.random.Generator], Iterator[Scene]]


class Truth(NamedTuple):
    """What was really there during (begin_ns, end_ns]."""

    label: str
    begin_ns: int
    end_ns: int


class Reading(NamedTuple):
    """One message's worth: a float32 block (samples, channels), or a uint8 frame (height, width).

    A block is stamped with its first sample, and arrives after its last.
    """

    sensor: str
    stamp_ns: int
    arrival_ns: int
    values: Array
    truth: Truth


def readings(scenario: Scenario, seed: int, start_ns: int, run: int = 0) -> Iterator[Reading]:
    """An endless stream in order of arrival, which holds one scene in memory at a time."""
    begin_ns = start_ns
    for scene in scenario.scenes(np.random.default_rng([seed, run])):
        truth = Truth(scene.label, begin_ns, begin_ns + scene.seconds * SECOND)
        cut = [
            reading
            for name, sensor in scenario.rig.sensors.items()
            for reading in _cut(name, sensor, scene.signals[name], truth)
        ]
        yield from sorted(cut, key=lambda reading: reading.arrival_ns)
        begin_ns = truth.end_ns


def _cut(name: str, sensor: Sensor, signal: Array, truth: Truth) -> Iterator[Reading]:
    period_ns = to_ns(1 / sensor.rate)
    if sensor.kind == "image":
        for index, frame in enumerate(signal):
            stamp_ns = truth.begin_ns + index * period_ns + period_ns // 2
            yield Reading(name, stamp_ns, stamp_ns + LATENCY_NS, frame, truth)
        return
    blocks = signal.astype(np.float32).reshape(-1, BLOCK_NS // period_ns, signal.shape[1])
    for index, block in enumerate(blocks):
        begin_ns = truth.begin_ns + index * BLOCK_NS
        yield Reading(name, begin_ns + period_ns, begin_ns + BLOCK_NS + LATENCY_NS, block, truth)


def shuffled_forever(rng: np.random.Generator, labels: tuple[str, ...]) -> Iterator[str]:
    """Every label once in each round, so that even a short run shows them all."""
    while True:
        yield from (labels[index] for index in rng.permutation(len(labels)))
