"""The terms of the paper's objective (eq. 5 to 8), and the default's paired alignment.

`present` is (batch, sensors), 1 where a sensor has an estimate and 0 where it has none.
"""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy


def wasserstein(scores: Tensor, present: Tensor) -> Tensor:
    """The sum over l of V(G^l, D). `scores[n, l, m]` is D^m of sensor l's estimate."""
    expected = (scores * present[..., None]).sum(0) / present.sum(0).clamp(min=1)[:, None]
    return (expected.diagonal() - expected).sum()


def commutation(operators: Tensor) -> Tensor:
    """The sum over l and m of |[Z^l, Z^m]|^2, for (sensors, size, size)."""
    first, second = torch.triu_indices(len(operators), len(operators), 1)
    return 2 * commutator(operators[first], operators[second]).square().sum()


def commutator(first: Tensor, second: Tensor) -> Tensor:
    """[A, B] = AB - BA, for square matrices or stacks of them."""
    return first @ second - second @ first


def selection_norm(selection: Tensor) -> Tensor:
    """The L-infinity,1 norm: the sum of each column's largest magnitude."""
    return selection.abs().amax(-2).sum()


def classification(
    logits: Tensor, targets: Tensor, present: Tensor, smoothing: float = 0
) -> Tensor:
    """Each sensor's mean cross-entropy, summed. `targets` is (batch, sensors)."""
    each = cross_entropy(
        logits.transpose(1, 2), targets, reduction="none", label_smoothing=smoothing
    )
    return ((each * present).sum(0) / present.sum(0).clamp(min=1)).sum()


def misalignment(hidden: Tensor, present: Tensor) -> Tensor:
    """Squared distances between estimates of the same window and their mean, summed by sensor."""
    weights = present[..., None]
    mean = (hidden * weights).sum(1, keepdim=True) / weights.sum(1, keepdim=True).clamp(min=1)
    return ((hidden - mean).square() * weights).sum((1, 2)).mean()
