"""Batches of stored windows as tensors, and the statistics that standardise them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fusion_node.front_ends.spectrum import white_noise_power
from vedette_core.arrays import Ints
from vedette_training.fusion.data.store import WindowStore, evenly
from vedette_training.fusion.networks.camera_view import CameraView
from vedette_training.fusion.networks.views import ImageView, SeriesView, SpectrumView, View

_STATISTICS_WINDOWS, _STATISTICS_VALUES = 1000, 2**26
VIEWS = {"series": SeriesView, "spectrum": SpectrumView, "image": ImageView, "camera": CameraView}


@dataclass
class Batch:
    """Each sensor's windows, `present` as (batch, sensors) of 0 or 1, and `labels` as (batch,)."""

    windows: list[Tensor]
    present: Tensor
    labels: Tensor


def load_batch(store: WindowStore, rows: Ints, device: torch.device) -> Batch:
    """These rows of the store, as tensors on the device."""
    present = store.present[rows]
    windows = []
    for values, usable in zip(store.values, present.T, strict=True):
        # A missing window is masked in every loss, but blanks would still skew BatchNorm.
        stand_in = np.resize(rows[usable], len(rows)) if usable.any() else rows
        windows.append(torch.from_numpy(values[np.where(usable, rows, stand_in)]).to(device))
    labels = torch.from_numpy(store.labels[rows]).to(device)
    return Batch(windows, torch.from_numpy(present).float().to(device), labels)


def in_batches(store: WindowStore, rows: Ints, size: int, device: torch.device) -> Iterator[Batch]:
    """These rows in order, in batches of at most `size`."""
    for part in np.array_split(rows, -(-len(rows) // size)):
        yield load_batch(store, part, device)


def make_views(store: WindowStore) -> list[View]:
    """Each sensor's view, standardised by a sample of its labelled training windows."""
    views = []
    train = store.rows("train")
    sensors = zip(store.layouts, store.values, store.present.T, store.mounts, strict=True)
    for layout, values, present, mount in sensors:
        count = min(_STATISTICS_WINDOWS, _STATISTICS_VALUES // values[0].size)
        sample = values[evenly(train[present[train]], count)].astype(np.float64)
        if layout.is_picture:
            sample = sample.reshape(len(sample), 1, -1)
        levels = sample[:, :, 0] if layout.kind == "spectrum" else sample
        centre, variance = levels.mean((0, 2)), levels.var((0, 2))
        if layout.kind == "spectrum":
            variance += (sample[:, :, 1:] ** 2).mean((0, 2, 3)) / white_noise_power(layout)
        scale = np.sqrt(variance)
        scale = np.where(scale > 1e-6 * np.abs(centre), scale, np.maximum(np.abs(centre), 1))
        views.append(
            VIEWS[layout.kind](
                layout, torch.tensor(centre).float(), torch.tensor(scale).float(), mount
            )
        )
    return views
