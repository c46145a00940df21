"""What a trained network makes of stored windows, in the form that the fusion node reads."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from fusion_node.hidden_space.readings import OK, STATES, Readings
from vedette_core.arrays import Bools, Ints
from vedette_training.fusion.data.store import WindowStore
from vedette_training.fusion.fitting.augment import break_all, vary
from vedette_training.fusion.fitting.batches import in_batches
from vedette_training.fusion.networks.modules import FusionNetwork
from vedette_training.fusion.networks.views import View

_STALE = STATES.index("stale")


@torch.no_grad()
def read(
    network: FusionNetwork,
    store: WindowStore,
    rows: Ints,
    change: Callable[[Tensor, View], Tensor] = lambda windows, view: windows,
) -> Readings:
    """Readings for `rows`, after `change` has acted on each sensor's windows."""
    network.eval()
    hidden, signature = [], []
    for batch in in_batches(store, rows, 128, next(network.parameters()).device):
        pairs = zip(batch.windows, network.generators, strict=True)
        estimates, signatures = network([change(values, maker.view) for values, maker in pairs])
        longest = max(one.shape[1] for one in signatures)
        padded = [torch.nn.functional.pad(one, (0, longest - one.shape[1])) for one in signatures]
        hidden.append(estimates.cpu().numpy())
        signature.append(torch.stack(padded, 1).cpu().numpy())
    fresh = np.diff(store.runs[rows], prepend=-1) != 0
    status = np.where(store.present[rows], OK, _STALE)
    return Readings(
        fresh, status, store.coverage[rows], np.concatenate(hidden), np.concatenate(signature)
    )


def read_faulty(network: FusionNetwork, store: WindowStore, rows: Ints) -> tuple[Readings, Ints]:
    """Readings with a fault in every window, and the (windows, sensors) diagnoses."""
    kinds: dict[View, list[Tensor]] = {}

    def spoil(windows: Tensor, view: View) -> Tensor:
        faulty, diagnoses = break_all(vary(windows, view), view)
        kinds.setdefault(view, []).append(diagnoses)
        return faulty

    readings = read(network, store, rows, spoil)
    return readings, torch.stack([torch.cat(parts) for parts in kinds.values()], 1).numpy()


def mix(
    healthy: Readings, faulty: Readings, broken: Bools, missing: Bools | bool = False
) -> Readings:
    """Healthy readings, but for the (window, sensor) cells that are broken or missing."""
    return replace(
        healthy,
        status=np.where(missing, _STALE, healthy.status),
        hidden=np.where(broken[..., None], faulty.hidden, healthy.hidden),
        signature=np.where(broken[..., None], faulty.signature, healthy.signature),
    )
