"""Lets new sensors correct their teachers' labels, stretch by stretch (co-training).

A teacher that mistakes one person or place does so all through a stretch, which no smoothing
mends. A linear classifier of the new sensors' features judges each stretch after learning from the
other bags alone, so it cannot simply repeat the mistake.
"""

import numpy as np
import torch

from fusion_node.hidden_space.classifiers import softmax
from vedette_core.arrays import Floats, Ints
from vedette_training.fusion.calibration.feature_votes import regress
from vedette_training.fusion.data.store import UNLABELLED, WindowStore, evenly
from vedette_training.fusion.fitting.batches import make_views
from vedette_training.fusion.networks.features import split

_FOLDS, _ROUNDS = 8, 2
_MOST_WINDOWS = 6000
_LEAST_REPORT, _SURE = 0.02, 0.7


def second_opinion(store: WindowStore, taught: Floats, units: Ints) -> Ints:
    """The store's labels, revised. Its `groups` number the stretches.

    `taught` (stretches, classes) are the teachers' mean probabilities, and `units` (stretches,)
    number what is held out together.
    """
    rows = evenly(np.flatnonzero(store.labels != UNLABELLED), _MOST_WINDOWS)
    features, stretches = _features(store, rows), store.groups[rows].astype(int)
    first = np.full(len(taught), UNLABELLED)
    first[stretches] = store.labels[rows]
    classes, labels, seen = taught.shape[1], first, np.unique(stretches)
    folds = np.unique(units, return_inverse=True)[1] % _FOLDS
    # A class that is in under three folds cannot be learnt from the others.
    is_common = np.array([len(set(folds[first == label])) >= 3 for label in range(classes)])
    if is_common.sum() < 2:
        return store.labels
    for _ in range(_ROUNDS):
        reports = np.ones_like(taught)
        for fold in np.unique(folds[seen]):
            rest = folds[stretches] != fold
            shares = np.ones(features.shape[1])
            weights, biases = regress(features[rest], shares, labels[stretches[rest]], classes)
            for stretch in seen[folds[seen] == fold]:
                logits = features[stretches == stretch] @ weights.T + biases
                reports[stretch] = softmax(logits).mean(0)
        beliefs = (taught + _LEAST_REPORT) * (reports + _LEAST_REPORT)
        judged = is_common[first] & (first != UNLABELLED)
        labels = np.where(judged, beliefs.argmax(1), first)
    disputed = (beliefs.max(1) < _SURE * beliefs.sum(1)) & (reports.argmax(1) != taught.argmax(1))
    revised = np.where(judged & disputed, UNLABELLED, labels)[store.groups.astype(int)]
    return np.where(store.labels == UNLABELLED, UNLABELLED, revised)


@torch.no_grad()
def _features(store: WindowStore, rows: Ints) -> Floats:
    """What the generators would compute before any training. Pixels would tell the place."""
    by_sensor = []
    for view, values, layout in zip(
        make_views(store.signals()), store.values, store.layouts, strict=True
    ):
        parts = []
        for batch in np.array_split(rows, -(-len(rows) // 128)):
            signals, features = split(torch.from_numpy(values[batch]), layout)
            parts.append(torch.cat([*view(signals)[1:], features], 1))
        by_sensor.append(torch.cat(parts))
    return torch.cat(by_sensor, 1).nan_to_num(0, 0, 0).numpy()
