"""The health rule of a model with no classes: residuals of each window's statistics, over limits.

For sensor i with standardised statistics x_i, there is a residual for each source:

    r = x_i - the nearest centre of i's healthy clusters
    r = x_i - W_ii x_i          each statistic from the sensor's others; W_ii has no diagonal
    r = x_i - W_ij x_j          from peer j, for the statistics that j predicted in training
    m <- a m + (1 - a) r        what lasts of each, which shows a shift that noise would hide
    m <- a m + (1 - a) (|r| - e)    for a peer instead, where e is the usual size: a wrong signal
                                errs both ways
    score = max(|r| / L, |m| / M), over the statistics

The limits L and M come from blocks of time that were held out of the fit. A sensor is damaged if
its own score s passes 1, or it stays flat for longer than in training; damage = s^6 / (1 + s^6).
Two sensors that are otherwise sound conflict if either's score from the other passes 1. One is
blamed only if it has more conflicts than each of its opponents, or as many while it alone is flat.
Sensors that leave their ranges together, as they predict of each other, have met a new scene.
Arrays are (windows, sensors, ...).
"""

import numpy as np

from fusion_node.health.detector import sigmoid
from fusion_node.health.fading import FadingSum
from fusion_node.health.residuals import (
    FlatRuns,
    Norms,
    compress,
    lasting_memory,
    nearest_centres,
)
from fusion_node.health.rule import LOSSY_SHARE, Cause, Health
from fusion_node.hidden_space.readings import OK, Readings
from fusion_node.hidden_space.statistics import Statistic
from fusion_node.model import FusionModel
from vedette_core.arrays import Bools, Floats, Ints

_SHARPNESS = 6
# A window with a higher score adds nothing to what lasts, so that recovery is not delayed.
_PLAIN_FAULT = 1.5
# In lasting limits. One window's part is clipped to this, for the same reason.
_MOST_STEP = 2.5
# The causes of a statistic that is too low, and too high. NONE is no fault.
_CAUSES = {
    Statistic.NONE: (Cause.NONE, Cause.NONE),
    Statistic.LEVEL: (Cause.DRIFT, Cause.DRIFT),
    Statistic.SPREAD: (Cause.GAIN, Cause.GAIN),
    Statistic.ROUGHNESS: (Cause.DISTORTED, Cause.NOISY),
    Statistic.AMPLITUDE: (Cause.UNFAMILIAR, Cause.UNFAMILIAR),
    Statistic.CONTRAST: (Cause.OBSCURED, Cause.NONE),
    Statistic.GRAIN: (Cause.NONE, Cause.NOISY),
    Statistic.MOTION: (Cause.NONE, Cause.NONE),
    Statistic.PATTERN: (Cause.MOVED, Cause.MOVED),
}


class UnlabelledRule:
    """Remembers what lasts of each residual from call to call, until a window is `fresh`."""

    def __init__(self, model: FusionModel) -> None:
        self._norms = norms = Norms.of(model.arrays)
        self._hop, self._memory = model.rig.hop, lasting_memory(model.rig)
        self._lasting, self._flat = FadingSum(self._memory), FlatRuns(norms.kinds)
        self._causes = np.array([_CAUSES[kind] for kind in Statistic])[norms.kinds]
        self._is_pattern = norms.kinds == Statistic.PATTERN
        count = len(norms.kinds)
        self._is_self = np.eye(count, dtype=bool)
        self._is_own = np.column_stack([self._is_self, np.ones(count, bool)])
        self._related = norms.related
        usual = np.array([sensor.usual_coverage for sensor in model.calibration.sensors.values()])
        self._lossy_below = LOSSY_SHARE * usual

    def assess(self, readings: Readings, probabilities: Floats) -> Health:
        """Each sensor's health, from its statistics. There are no reports to weigh."""
        norms, present = self._norms, readings.status == OK
        runs = self._flat.follow(readings.signature, present, readings.fresh)
        flat = (runs * self._hop > norms.flat_limits).any(2)
        residuals = self.residuals(readings.signature)
        ratios = residuals / norms.limits
        plain = flat | (self._own(self._scores(ratios)[0]) > _PLAIN_FAULT)
        lasting = self._follow(residuals, present & ~plain, readings.fresh)
        ratios = np.where(np.abs(lasting) > np.abs(ratios), lasting, ratios)
        scores, causes = self._scores(ratios)

        own = np.maximum(self._own(scores), 2 * _PLAIN_FAULT * flat) * present
        worst = (scores * self._is_own).argmax(2)[..., None]
        cause = np.where(flat, Cause.FLAT, np.take_along_axis(causes, worst, 2)[..., 0])
        discord = np.maximum(scores[..., :-1], scores[..., :-1].transpose(0, 2, 1)) * self._related

        moved = (own > 0.5) & np.isin(cause, (Cause.DRIFT, Cause.GAIN, Cause.UNFAMILIAR))
        scene = (own > 1) & moved & self._explained(np.abs(ratios), moved)
        discord *= _pairs(present & (own <= 1))
        still = (runs > 0) | (norms.kinds != Statistic.SPREAD)
        rank = (discord > 1).sum(2) + still.all(2) / 2
        blamed = (rank >= 1) & (rank > ((discord > 1) * rank[:, None]).max(2))
        disputed = ((discord > 1) & ~blamed[:, None]).any(2)

        score = np.where(blamed, discord.max(2), np.where(scene | disputed, 1, own))
        damage = sigmoid(_SHARPNESS * np.log(score + 1e-9))
        cause = np.select(
            [scene, own > 1, blamed, disputed, readings.coverage < self._lossy_below],
            [Cause.NEW_SCENE, cause, Cause.CONTRADICTED, Cause.DISPUTED, Cause.LOSSY],
        )
        trust = present * (1 - damage)
        return Health(damage, score > 1, cause, trust, trust)

    def distances(self, readings: Readings) -> Floats:
        """Each window's score against its sensor's healthy clusters, with nothing remembered."""
        return self._scores(self.residuals(readings.signature) / self._norms.limits)[0][..., -1]

    def residuals(self, signature: Floats) -> Floats:
        """(windows, sensors, sources + 1, statistics)."""
        norms = self._norms
        points = (compress(signature, norms.floor) - norms.mean) / norms.scale
        # Held within its range, a statistic that strays cannot drag the sensor's others along.
        held = points.clip(norms.lowest, norms.highest)
        expected = np.empty((len(points), *norms.limits.shape))
        for index, weights in enumerate(norms.weights):
            sources = np.where(self._is_self[index, :, None], held, points).transpose(1, 0, 2)
            expected[:, index, :-1] = (sources @ weights).transpose(1, 0, 2) + norms.offsets[index]
            expected[:, index, -1] = nearest_centres(held[:, index], norms.centres[index])
        return points[:, :, None] - expected

    def _follow(self, residuals: Floats, usable: Bools, fresh: Bools) -> Floats:
        """What lasts of the residuals, in lasting limits."""
        is_own = self._is_own[..., None]
        steps = np.where(is_own, residuals, np.abs(residuals) - self._norms.usual_errors)
        steps = (steps / self._norms.lasting_limits).clip(-_MOST_STEP, _MOST_STEP)
        steps *= np.concatenate([_pairs(usable), usable[..., None]], 2)[..., None]
        sums = self._lasting.follow((1 - self._memory) * steps.reshape(len(steps), -1), fresh)
        return np.maximum(sums.reshape(steps.shape), np.where(is_own, -np.inf, 0))

    def _scores(self, ratios: Floats) -> tuple[Floats, Ints]:
        """For each sensor and source, the worst of the ratios to their limits, and its cause."""
        causes = np.where(ratios > 0, self._causes[:, None, :, 1], self._causes[:, None, :, 0])
        sizes = np.abs(ratios) * (causes != Cause.NONE)
        # Whatever passes before a camera changes some cells. A turn changes most.
        for index in np.flatnonzero(self._is_pattern.any(1)):
            own, cells = sizes[:, index], self._is_pattern[index]
            own[..., cells] = np.median(own[..., cells], 2, keepdims=True)
        return sizes.max(3), np.take_along_axis(causes, sizes.argmax(3)[..., None], 3)[..., 0]

    def _explained(self, sizes: Floats, moved: Bools) -> Bools:
        """Whether all that is unusual in a sensor is what peers predict, which have moved too."""
        own = (sizes * self._is_own[..., None]).max(2)
        close = sizes[:, :, :-1] <= np.maximum(own / 2, 1)[:, :, None]
        vouched = (close & self._norms.predicted & moved[:, None, :, None]).any(2)
        return ((own <= 1) | vouched).all(2)

    def _own(self, scores: Floats) -> Floats:
        return (scores * self._is_own).max(2)


def _pairs(chosen: Bools) -> Bools:
    return chosen[:, :, None] & chosen[:, None]
