"""Cross-sensor tracking: finds a sensor whose signal looks fine but whose peers contradict it.

Arrays are (windows, sensors, ...).
"""

import numpy as np

from vedette_core.arrays import Bools, Floats

# Dissent fades by this factor with every window that does not renew it.
_MEMORY = 0.95
# No sensor is ever taken to be sure, so one window adds a bounded amount.
_SURENESS = 0.95


def squared_distances(hidden: Floats) -> Floats:
    """(windows, sensors, sensors)."""
    products = hidden @ hidden.transpose(0, 2, 1)
    squares = products.diagonal(axis1=1, axis2=2)
    return squares[:, :, None] + squares[:, None] - 2 * products


def outvoted(hidden: Floats, present: Bools, limit: float) -> Bools:
    """The paper's vote (section IV-C1): far from enough peers, while enough peers are close."""
    pairs = present[:, :, None] & present[:, None] & ~np.eye(present.shape[1], dtype=bool)
    distances = squared_distances(hidden)
    far, near = (pairs & (distances > limit)).sum(2), (pairs & (distances < limit)).sum(2)
    near_without = near.sum(1, keepdims=True) // 2 - near
    # With two sensors the paper's quorum is zero, which would blame both.
    quorum = np.maximum((present.sum(1, keepdims=True) - 1) // 2, 1)
    return (far >= quorum) & (near_without >= quorum)


def disagreement(probabilities: Floats, trust: Floats) -> Floats:
    """The log odds that each report has nothing to do with what the others see.

    Zero with fewer than three trusted sensors: of two that disagree, neither can be blamed.
    """
    classes = probabilities.shape[2]
    weight = _SURENESS * trust[..., None]
    likelihood = weight * probabilities * classes + 1 - weight
    log_likelihood = np.log(likelihood)
    peers = log_likelihood.sum(1, keepdims=True) - log_likelihood
    peers = np.exp(peers - peers.max(2, keepdims=True))
    agreement = (likelihood * peers).sum(2) / peers.sum(2)
    return -np.log(agreement) * (trust.sum(1, keepdims=True) > 2.5)


class Dissent:
    """Each sensor's lasting disagreement: a sum that agreement and time both wear down."""

    def __init__(self, sensors: int) -> None:
        self._level = np.zeros(sensors)

    def follow(self, disagreements: Floats, fresh: Bools) -> Floats:
        levels = np.empty(disagreements.shape)
        level = self._level
        for row, memory in enumerate((~fresh * _MEMORY).tolist()):
            level = levels[row] = np.maximum(level * memory + disagreements[row], 0)
        self._level = level
        return levels


def blame(dissent: Floats, limit: Floats | float) -> Floats:
    """The probability that each sensor is the one that is wrong.

    They compete, since a wrong sensor also makes its peers disagree with it.
    """
    excess = dissent - limit
    peak = np.maximum(excess.max(1, keepdims=True), 0)
    odds = np.exp(excess - peak)
    return odds / (odds.sum(1, keepdims=True) + np.exp(-peak))
