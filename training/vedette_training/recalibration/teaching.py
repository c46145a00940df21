"""Labels for unlabelled bags, from a model that may look back and ahead in time.

Its decisions are smoothed by a hidden Markov model whose class changes at the rate that suits them
best. A new sensor that learns from these can be right where its teachers, window by window, err.
"""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from fusion_node.decision.decider import UNKNOWN, Decider
from fusion_node.model import FusionModel
from vedette_core.arrays import Bools, Floats, Ints
from vedette_core.datasets.labels import LabelRow
from vedette_training.recalibration.recording import Recording

_CHANGE_RATES = (0.3, 0.1, 0.03, 0.01, 0.003, 0.001)  # For each window.
_SURE = 0.9


def teach(model: FusionModel, recording: Recording) -> tuple[Ints, Floats]:
    """Each window's class, or UNKNOWN where it is unsure, and its own probabilities."""
    rig = model.rig
    verdicts = Decider(model.with_settings(scene_memory=0.0)).weigh(recording.readings)
    # Overlapping windows repeat their evidence.
    evidence = (verdicts.probabilities + 1e-3) ** min(rig.hop / rig.window, 1)
    evidence[verdicts.labels == UNKNOWN] = 1
    fresh = recording.readings.fresh
    rate = max(_CHANGE_RATES, key=lambda rate: _forward(evidence, fresh, rate)[1])
    ahead = _forward(evidence[::-1], np.roll(fresh, -1)[::-1], rate)[0][::-1]
    beliefs = _forward(evidence, fresh, rate)[0] * evidence * ahead
    sure = beliefs.max(1) > _SURE * beliefs.sum(1)
    labels = np.where(sure & (verdicts.labels != UNKNOWN), beliefs.argmax(1), UNKNOWN)
    return labels, verdicts.probabilities


def _forward(evidence: Floats, fresh: Bools, rate: float) -> tuple[Floats, float]:
    """Each window's belief from the earlier ones alone, and the log likelihood of them all."""
    flat = np.full(evidence.shape[1], 1 / evidence.shape[1])
    priors, totals, belief = np.empty_like(evidence), np.empty(len(evidence)), flat
    for row, own in enumerate(evidence):
        priors[row] = flat if fresh[row] else (1 - rate) * belief + rate * flat
        totals[row] = priors[row] @ own
        belief = priors[row] * own / totals[row]
    return priors, float(np.log(totals).sum())


def label_rows(
    model: FusionModel, recording: Recording, labels: Ints, bags: Sequence[Path]
) -> tuple[list[LabelRow], list[slice]]:
    """A training row for each run of one class, with its number as its group, and its windows."""
    changes = np.flatnonzero(recording.readings.fresh[1:] | (np.diff(labels) != 0)) + 1
    rows: list[LabelRow] = []
    spans = []
    for first, last in pairwise([0, *changes, len(labels)]):
        if labels[first] == UNKNOWN:
            continue
        bag, end = bags[recording.bags[first]], float(recording.ends[last - 1]) + 1e-3
        after = rows[-1].span[1] if rows and rows[-1].bag == bag else 0.0
        start = max(float(recording.ends[first]) - model.rig.window - 1e-3, after)
        if end - start >= model.rig.window:
            name = model.rig.classes[labels[first]]
            rows.append(LabelRow(bag, start, end, name, str(len(rows)), "train"))
            spans.append(slice(first, last))
    return rows, spans
