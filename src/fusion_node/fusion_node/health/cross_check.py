"""Revises each sensor's diagnosis in the light of the other sensors' signals.

A gyroscope that reads five times too much looks like rough ground, until the accelerometer says
that the ground is smooth. Arrays are (windows, sensors, ...).
"""

from collections.abc import Mapping

import numpy as np

from vedette_core.arrays import Array, Bools, Floats

# Standardised inputs are cut off here, so that one wild sensor cannot condemn the others.
REACH = 4


def revision(arrays: Mapping[str, Array], signature: Floats, present: Bools) -> Floats:
    """What to add to the logits of `DIAGNOSES`. The cost is linear in the number of sensors."""
    own = np.clip((signature - arrays["check_centre"]) * arrays["check_scale"], -REACH, REACH)
    own *= present[..., None]
    context = own.reshape(len(own), -1) @ arrays["check_context"]
    first = own.transpose(1, 0, 2) @ arrays["check_own"] + context @ arrays["check_peers"]
    first = np.maximum(first + arrays["check_biases_1"], 0)
    second = np.maximum(first @ arrays["check_weights_2"] + arrays["check_biases_2"], 0)
    return (second @ arrays["check_weights_3"] + arrays["check_biases_3"]).transpose(1, 0, 2)
