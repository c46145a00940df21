"""The health rule of Roheda et al., section IV-C, as written.

p_D = min(1, distance to the tree / the tree's height)                        eq. 15, 16
damaged = p_D > the sensor's threshold, or its peers outvote it               eq. 17, IV-C1
DoC = (1 - p_D) train accuracy                                                eq. 14
"""

import numpy as np

from fusion_node.health.clusters import Clusters
from fusion_node.health.rule import Cause, Health
from fusion_node.hidden_space.readings import OK, Readings
from fusion_node.model import FusionModel
from vedette_core.arrays import Bools, Floats


def squared_distances(hidden: Floats) -> Floats:
    """Between the estimates (windows, sensors, size), as (windows, sensors, sensors)."""
    products = hidden @ hidden.transpose(0, 2, 1)
    squares = products.diagonal(axis1=1, axis2=2)
    return squares[:, :, None] + squares[:, None] - 2 * products


def outvoted(hidden: Floats, present: Bools, limit: float) -> Bools:
    """(windows, sensors): further than `limit` from enough peers, while enough peers are close."""
    pairs = present[:, :, None] & present[:, None] & ~np.eye(present.shape[1], dtype=bool)
    distances = squared_distances(hidden)
    far, near = (pairs & (distances > limit)).sum(2), (pairs & (distances < limit)).sum(2)
    near_without = near.sum(1, keepdims=True) // 2 - near
    # With two sensors the paper's quorum is zero, which would blame both.
    quorum = np.maximum((present.sum(1, keepdims=True) - 1) // 2, 1)
    return (far >= quorum) & (near_without >= quorum)


class PublishedRule:
    """Judges each window by itself, from the hidden estimates alone."""

    def __init__(self, model: FusionModel) -> None:
        sensors = model.calibration.sensors.values()
        assert model.calibration.tracking_limit is not None
        self._tracking_limit = model.calibration.tracking_limit
        self._prior_doc = model.prior_doc
        self._tree = Clusters(model.arrays["healthy_clusters"])
        self._height = np.array([sensor.distance_limit for sensor in sensors])
        self._threshold = np.array([sensor.damage_threshold for sensor in sensors])

    def assess(self, readings: Readings, probabilities: Floats) -> Health:
        """Each sensor's health, from its readings. The reports play no part."""
        present = readings.status == OK
        damage = np.minimum(self._tree.distance(readings.hidden) / self._height, 1)
        far = present & (damage > self._threshold)
        voted = outvoted(readings.hidden, present, self._tracking_limit)
        cause = np.where(far, Cause.UNFAMILIAR, np.where(voted, Cause.CONTRADICTED, Cause.NONE))
        trust = (1 - damage) * present
        return Health(damage, far | voted, cause, trust, trust * self._prior_doc)
