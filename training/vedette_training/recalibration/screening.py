"""Keeps a broken sensor from being learnt as healthy, and says when bags show too little."""

import math
from itertools import compress

import numpy as np
from scipy import ndimage

from fusion_node.decision.decider import Decider, Verdicts
from fusion_node.health.rule import REASONS, Cause
from fusion_node.hidden_space.readings import DAMAGED, OK
from fusion_node.model import FusionModel
from vedette_core.arrays import Bools
from vedette_core.errors import VedetteError
from vedette_training.recalibration.norms import at_trained_levels
from vedette_training.recalibration.recording import Recording

_FEWEST_SECONDS, _FEWEST_WINDOWS = 60, 30
# Healthy runs had a named fault in up to 4% of their windows, and broken ones in 24% or more.
MOST_FAULTY = 0.2
_LASTING_SECONDS = 10
# What a healthy sensor shows in a new place.
_NO_FAULTS = (Cause.UNFAMILIAR, Cause.NEW_SCENE, Cause.MOVED)
_REMEDY = "mend it and record again, or leave it out of a rig given with --rig"


def check_enough(model: FusionModel, recording: Recording) -> None:
    """Raise unless every sensor reports for most of the time, and that time is long enough."""
    hop, present = model.rig.hop, recording.readings.status == OK
    fewest = max(_FEWEST_SECONDS, _FEWEST_WINDOWS * hop)
    for name, own in zip(model.rig.sensors, present.T, strict=True):
        if own.mean() < 0.5 and len(own) * hop >= fewest:
            raise VedetteError(
                f"{name} works in only {own.mean():.0%} of the bags' windows "
                f"({recording.troubles[name]}); {_REMEDY}"
            )
        if own.sum() * hop < fewest:
            raise VedetteError(
                f"the bags show too little: {own.sum() * hop:.0f} s of {name}, and {fewest:.0f} "
                "are the least; record a few minutes of the robot at its usual work"
            )


def healthy_windows(
    model: FusionModel, recording: Recording, verdicts: Verdicts
) -> tuple[Bools, list[str]]:
    """The (windows, sensors) to learn from, and warnings of the rest. Refuses a broken sensor."""
    rig, healthy, warnings = model.rig, recording.readings.status == OK, []
    faulty = _faulty(verdicts)
    if not rig.classes:  # Another site or unit may read a steady amount more, and be sound.
        levelled = _faulty(Decider(model).weigh(at_trained_levels(model, recording.readings)))
        shifted = (faulty.mean(0) > MOST_FAULTY) & (levelled.mean(0) <= MOST_FAULTY)
        faulty = np.where(shifted, levelled, faulty)
        warnings += [
            f"{name} reads at another level than in training, which now counts as healthy"
            for name in compress(rig.sensors, shifted)
        ]
    for at, name in enumerate(rig.sensors):
        if not faulty[:, at].any():
            continue
        reason = REASONS[Cause(int(np.bincount(verdicts.causes[faulty[:, at], at]).argmax()))]
        if (share := faulty[:, at].sum() / healthy[:, at].sum()) > MOST_FAULTY:
            raise VedetteError(
                f"{name} looks broken in {share:.0%} of the bags' windows ({reason}), so nothing "
                f"was learnt; {_REMEDY}. If it is sound, it is too unlike the one in training: "
                "give it a new name in that rig, and it is learnt afresh"
            )
        # A false alarm is brief, and is what the limits should learn to pass over.
        overlap = math.ceil(rig.window_of(name) / rig.hop)
        span = math.ceil(_LASTING_SECONDS / rig.hop) + overlap
        lasting = ndimage.median_filter(faulty[:, at], 2 * span + 1, mode="constant")
        if lasting.any():
            healthy[:, at] &= ~ndimage.maximum_filter1d(lasting, 2 * overlap + 1)
            warnings.append(
                f"{name} looks broken for {lasting.sum() * rig.hop:.0f} s ({reason}); "
                "that time was not learnt"
            )
    return healthy, warnings


def _faulty(verdicts: Verdicts) -> Bools:
    return (verdicts.states == DAMAGED) & ~np.isin(verdicts.causes, _NO_FAULTS)


def unseen_classes(model: FusionModel, verdicts: Verdicts) -> list[str]:
    """The classes that the bags show for less than a few seconds."""
    classes = model.rig.classes
    counts = np.bincount(verdicts.labels[verdicts.labels >= 0], minlength=len(classes))
    seconds = dict(zip(classes, counts * model.rig.hop, strict=True))
    return [name for name in classes if seconds[name] < _LASTING_SECONDS / 2]
