"""What every health rule takes and gives. Arrays are (windows, sensors)."""

from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np

from fusion_node.hidden_space.readings import OK, Readings
from vedette_core.arrays import Bools, Floats, Ints


class Cause(IntEnum):
    """Why a sensor is damaged or trusted less."""

    NONE = 0
    UNFAMILIAR = 1
    NOISY = 2
    FLAT = 3
    GAIN = 4
    DRIFT = 5
    CONTRADICTED = 6
    DOUBTED = 7
    LOSSY = 8
    NEW_SCENE = 9


REASONS = {
    Cause.NONE: "",
    Cause.UNFAMILIAR: "its signal is unlike anything in training",
    Cause.NOISY: "its signal is too noisy",
    Cause.FLAT: "its signal is flat: stuck, zeroed or covered",
    Cause.GAIN: "its signal is too weak or too strong",
    Cause.DRIFT: "its level has drifted",
    Cause.CONTRADICTED: "it keeps contradicting the other sensors",
    Cause.DOUBTED: "it often contradicts the other sensors, so it is trusted less",
    Cause.LOSSY: "messages are being lost, so it is trusted less",
    Cause.NEW_SCENE: "the scene is unfamiliar to every sensor at once",
}


class Health(NamedTuple):
    """`damage` is a probability, `cause` holds `Cause`s, and `trust` scales a sensor's DoC."""

    damage: Floats
    damaged: Bools
    cause: Ints
    trust: Floats


class HealthRule(Protocol):
    """Judges a rig's sensors, and may remember earlier windows."""

    def assess(self, readings: Readings, probabilities: Floats) -> Health:
        """`probabilities` are the sensors' own reports, (windows, sensors, classes)."""


class FixedTrust:
    """The rule that finds no damage: every sensor that reports is trusted in full."""

    def assess(self, readings: Readings, probabilities: Floats) -> Health:
        present = readings.status == OK
        no_cause = np.full(present.shape, Cause.NONE)
        return Health(np.zeros(present.shape), np.zeros_like(present), no_cause, present * 1.0)
