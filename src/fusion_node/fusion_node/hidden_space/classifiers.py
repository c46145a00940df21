"""From hidden estimates to class probabilities. Arrays are (windows, sensors, ...)."""

from collections.abc import Mapping

import numpy as np

from vedette_core.arrays import Array, Bools, Floats


def softmax(logits: Floats) -> Floats:
    """Probabilities from logits, along the last axis, in float64."""
    relative = np.exp(logits - logits.max(-1, keepdims=True), dtype=np.float64)
    return relative / relative.sum(-1, keepdims=True)


def sensor_probabilities(arrays: Mapping[str, Array], hidden: Floats) -> Floats:
    """Eq. 3. Each selection matrix and temperature is folded into its classifier's weights."""
    logits = (hidden.transpose(1, 0, 2) @ arrays["class_weights"]).transpose(1, 0, 2)
    return softmax(logits + arrays["class_biases"])


def joint_logits(arrays: Mapping[str, Array], hidden: Floats, trust: Floats) -> Floats:
    """(windows, classes), from all the estimates together, each as far as it is trusted."""
    weights = trust[..., None].astype(np.float32)
    inputs = np.concatenate([hidden * weights, weights], 2).reshape(len(hidden), -1)
    features = np.maximum(inputs @ arrays["joint_weights_1"] + arrays["joint_biases_1"], 0)
    return features @ arrays["joint_weights_2"] + arrays["joint_biases_2"]


def reconstruct(hidden: Floats, doc: Floats, working: Bools) -> Floats:
    """Eq. 18: the others' estimates, weighted by confidence, stand in for a damaged sensor's."""
    weights = (doc * working)[..., None]
    total = weights.sum(1, keepdims=True)
    mean = (hidden * weights).sum(1, keepdims=True) / np.maximum(total, 1e-12)
    return np.where(working[..., None] | (total == 0), hidden, mean.astype(np.float32))
