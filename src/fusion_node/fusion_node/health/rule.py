"""What every health rule takes and gives. Arrays are (windows, sensors)."""

from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np

from fusion_node.hidden_space.readings import OK, Readings
from fusion_node.model import FusionModel
from vedette_core.arrays import Bools, Floats, Ints

# A sensor is losing messages if its coverage is below this share of the usual.
LOSSY_SHARE = 0.9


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
    DISTORTED = 10
    DISPUTED = 11
    OBSCURED = 12
    MOVED = 13


REASONS = {
    Cause.NONE: "",
    Cause.UNFAMILIAR: "its signal is unlike anything in training",
    Cause.NOISY: "its signal is too noisy",
    Cause.FLAT: "its signal is flat: stuck, zeroed or covered",
    Cause.GAIN: "its signal is too weak or too strong",
    Cause.DRIFT: "its level has drifted",
    Cause.DISTORTED: "its signal is distorted: clipped, blurred or partly dead",
    Cause.CONTRADICTED: "it keeps contradicting the other sensors",
    Cause.DOUBTED: "it often contradicts the other sensors, so it is trusted less",
    Cause.DISPUTED: "it disagrees with another sensor, and nothing shows which is wrong",
    Cause.OBSCURED: "its picture has lost its detail: covered, dazzled or blurred",
    Cause.MOVED: "its view has changed: turned or blocked",
    Cause.LOSSY: "messages are being lost",
    Cause.NEW_SCENE: "every signal has moved: the scene is unfamiliar, or they share a fault",
}


class Health(NamedTuple):
    """`damage` is a probability, `cause` holds `Cause`s, and `doc` is eq. 14's.

    `trust` is the share of the sensor's say that its health leaves it, from 0 to 1.
    """

    damage: Floats
    damaged: Bools
    cause: Ints
    trust: Floats
    doc: Floats


class HealthRule(Protocol):
    """Judges a rig's sensors, and may remember earlier windows."""

    def assess(self, readings: Readings, probabilities: Floats) -> Health:
        """`probabilities` are the sensors' own reports, (windows, sensors, classes)."""


class FixedTrust:
    """The rule that finds no damage: every sensor that reports is trusted in full."""

    def __init__(self, model: FusionModel) -> None:
        self._prior_doc = model.prior_doc

    def assess(self, readings: Readings, probabilities: Floats) -> Health:
        """No damage, and the prior DoC for each sensor that has a reading."""
        present = readings.status == OK
        no_cause = np.full(present.shape, Cause.NONE)
        damage, doc = np.zeros(present.shape), present * self._prior_doc
        return Health(damage, damage > 0, no_cause, present * 1.0, doc)
