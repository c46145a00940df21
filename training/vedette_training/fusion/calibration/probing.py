"""What a trained network makes of stored windows, in the form that the fusion node reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from fusion_node.hidden_space.readings import OK, STATES, Readings
from vedette_core.arrays import Bools, Ints
from vedette_training.fusion.data.store import WindowStore
from vedette_training.fusion.fitting.batches import in_batches
from vedette_training.fusion.networks.features import join, split
from vedette_training.fusion.networks.views import View

_STALE = STATES.index("stale")


@dataclass(frozen=True)
class Probe:
    """A generator for each of a store's sensors. Their signatures open with `misfits` values."""

    store: WindowStore
    generators: Sequence[Any]
    misfits: int = 0

    @torch.no_grad()
    def read(
        self,
        rows: Ints,
        change: Callable[[Tensor, View], Tensor] = lambda windows, view: windows,
        *,
        faulty: bool = False,
    ) -> Readings:
        """Readings for `rows`, after `change` has acted on each sensor's signals.

        Features cannot follow a change. Beside a `faulty` signal they would be wrong too, so they
        are those of some other window.
        """

        def changed(sensor: int, windows: Tensor, view: View) -> Tensor:
            signals, features = split(windows, view.layout)
            if faulty and features.numel():
                others = rows[torch.randint(len(rows), [len(windows)]).numpy()]
                features = split(torch.from_numpy(store.values[sensor][others]), view.layout)[1]
            return join(change(signals, view), features)

        store, hidden, parts = self.store, [], []
        for batch in in_batches(store, rows, 128, torch.device("cpu")):
            pairs = enumerate(zip(self.generators, batch.windows, strict=True))
            estimates, signatures = zip(
                *(make(changed(at, values, make.view)) for at, (make, values) in pairs), strict=True
            )
            longest = max(one.shape[1] for one in signatures)
            padded = [pad(one, (0, longest - one.shape[1])) for one in signatures]
            hidden.append(torch.stack(estimates, 1).numpy())
            parts.append(torch.stack(padded, 1).numpy())
        misfit, signature = np.split(np.concatenate(parts), [self.misfits], 2)
        fresh = (np.diff(store.runs[rows], prepend=-1) != 0) | (np.diff(rows, prepend=-1) != 1)
        status = np.where(store.present[rows], OK, _STALE)
        return Readings(
            fresh, status, store.coverage[rows], np.concatenate(hidden), signature, misfit
        )


def mix(
    healthy: Readings, faulty: Readings, broken: Bools, missing: Bools | bool = False
) -> Readings:
    """Healthy readings, but for the (window, sensor) cells that are broken or missing."""
    return replace(
        healthy,
        status=np.where(missing, _STALE, healthy.status),
        hidden=np.where(broken[..., None], faulty.hidden, healthy.hidden),
        signature=np.where(broken[..., None], faulty.signature, healthy.signature),
        misfit=np.where(broken[..., None], faulty.misfit, healthy.misfit),
    )
