"""Random numbers, one for each window of a batch, shaped to broadcast over it."""

import math

import torch
from torch import Tensor


def uniform(windows: Tensor, low: float, high: float) -> Tensor:
    """Evenly spread from `low` to `high`."""
    return windows.new_empty(len(windows), *[1] * (windows.ndim - 1)).uniform_(low, high)


def log_uniform(windows: Tensor, low: float, high: float) -> Tensor:
    """Evenly spread in its logarithm."""
    return uniform(windows, math.log(low), math.log(high)).exp()


def either(first: Tensor, second: Tensor, chance: float = 0.5) -> Tensor:
    """Each window from `first` with this chance, and otherwise from `second`."""
    return torch.where(uniform(first, 0, 1) < chance, first, second)
