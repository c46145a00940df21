"""Revises each sensor's diagnosis in the light of the other sensors' signals.

A gyroscope that reads five times too much looks like rough ground, until the accelerometer says
that the ground is smooth.
"""

from collections.abc import Mapping
from typing import Any

# Standardised inputs are cut off here, so that one wild sensor cannot condemn the others.
_REACH = 4


def revision(weights: Mapping[str, Any], signature: Any, present: Any) -> Any:
    """What to add to the logits of `DIAGNOSES`, (windows, sensors, diagnoses).

    It takes NumPy arrays or torch tensors alike, so that training fits this very function.
    """
    own = ((signature - weights["check_centre"]) * weights["check_scale"]).clip(-_REACH, _REACH)
    own = own * present[..., None]
    context = own.reshape(len(own), -1) @ weights["check_context"]
    first = own.swapaxes(0, 1) @ weights["check_own"] + context @ weights["check_peers"]
    first = (first + weights["check_biases_1"]).clip(0)
    second = (first @ weights["check_weights_2"] + weights["check_biases_2"]).clip(0)
    return (second @ weights["check_weights_3"] + weights["check_biases_3"]).swapaxes(0, 1)
