"""Fits each generator's misfit to the classes, and the novelty at which a scene is unfamiliar."""

import numpy as np
import torch
from torch import Tensor

from vedette_core.arrays import Floats, Ints
from vedette_training.fusion.data.store import WindowStore
from vedette_training.fusion.fitting.variety import vary
from vedette_training.fusion.networks.features import WindowGenerator, join, split
from vedette_training.fusion.networks.misfit import ClassDistance, MisfitGenerator

_KNOWN_QUANTILE = 0.99
# Validation groups are few, and set the misfits' scale themselves, so they understate the limit.
_LEAST_LIMIT = 2.2


@torch.no_grad()
def with_misfit(
    generator: WindowGenerator,
    store: WindowStore,
    sensor: int,
    train_rows: Ints,
    held_out_rows: Ints,
) -> MisfitGenerator:
    """The generator of the rig's `sensor`, with class distances from these labelled rows."""

    def examples(rows: Ints, *, varied: bool) -> tuple[Tensor, Tensor, Tensor]:
        rows, parts = rows[store.present[rows, sensor]], []
        for batch in np.array_split(rows, -(-len(rows) // 128)):
            windows = torch.from_numpy(store.values[sensor][batch])
            if varied:
                signals, features = split(windows[::2], generator.view.layout)
                windows[::2] = join(vary(signals, generator.view), features)
            parts.append(generator.with_features(windows))
        hidden, _, features = map(torch.cat, zip(*parts, strict=True))
        return features, hidden, torch.from_numpy(store.labels[rows])

    train = held_out = examples(train_rows, varied=True)
    if store.present[held_out_rows, sensor].any():
        held_out = examples(held_out_rows, varied=False)
    classes = len(store.rig.classes)
    of_features, of_estimate = (
        ClassDistance((train[part], train[2]), (held_out[part], held_out[2]), classes)
        for part in (0, 1)
    )
    return MisfitGenerator(generator, of_features, of_estimate).eval()


def novelty_limit(known: Floats) -> float:
    """From the novelty of validation windows of the rig's classes."""
    return max(float(np.quantile(known, _KNOWN_QUANTILE)), _LEAST_LIMIT)
