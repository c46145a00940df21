"""Trains the network of `fusion_node.health.cross_check`, on the generators' signatures."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from fusion_node.health.cross_check import revision
from fusion_node.health.detector import DIAGNOSES
from fusion_node.hidden_space.readings import OK, Readings
from vedette_core.arrays import Array, Ints
from vedette_training.fusion.calibration.damage_limits import share_diagnosed

_CONTEXT, _FIRST, _SECOND = 48, 96, 32
_STEPS, _BATCH_CELLS = 1200, 512
_FAULTY_SHARE, _MISSING_SHARE = 0.25, 0.15
# The generators' own logits are too sure on the windows that they were trained on.
_LOGIT_NOISE = 0.5
_USEFUL_GAIN = 0.03


def _layer(*shape: int) -> nn.Parameter:
    return nn.Parameter(torch.randn(shape) / (3 * shape[-2]) ** 0.5)


def _initial_weights(signatures: Tensor) -> dict[str, Tensor]:
    sensors, size = signatures.shape[1:]
    weights = {
        "centre": signatures.mean(0),
        "scale": 1 / signatures.std(0).clamp(min=0.05),
        "context": _layer(sensors * size, _CONTEXT),
        "own": _layer(sensors, size, _FIRST),
        "peers": _layer(sensors, _CONTEXT, _FIRST),
        "weights_2": _layer(sensors, _FIRST, _SECOND),
        "weights_3": nn.Parameter(torch.zeros(sensors, _SECOND, len(DIAGNOSES))),
    }
    for layer, width in enumerate((_FIRST, _SECOND, len(DIAGNOSES)), 1):
        weights[f"biases_{layer}"] = nn.Parameter(torch.zeros(sensors, 1, width))
    return {f"check_{name}": tensor for name, tensor in weights.items()}


def fit_cross_check(
    healthy: Sequence[Readings], faulty: Sequence[tuple[Readings, Ints]]
) -> dict[str, Array]:
    """All the readings are of the same windows. Faulty ones come with their diagnoses."""
    copies = [*((one, np.zeros_like(one.status)) for one in healthy), *faulty]
    signatures = torch.from_numpy(np.array([readings.signature for readings, _ in copies]))
    diagnoses = torch.from_numpy(np.array([kinds for _, kinds in copies]))
    present = torch.from_numpy(healthy[0].status == OK)
    windows, sensors = present.shape
    weights = _initial_weights(signatures[[0, -1]].flatten(0, 1))
    trained = [tensor for tensor in weights.values() if tensor.requires_grad]
    optimiser = torch.optim.AdamW(trained, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, _STEPS + 1, pct_start=0.15)
    shape = (max(_BATCH_CELLS // sensors, 32), sensors)
    for _ in range(_STEPS):
        rows = torch.randint(windows, shape[:1])
        copy = torch.where(
            torch.rand(shape) < _FAULTY_SHARE,
            torch.randint(len(healthy), len(copies), shape),
            torch.randint(len(healthy), shape),
        )
        at = copy, rows[:, None], torch.arange(sensors)
        kept = present[rows] & (torch.rand(shape) >= _MISSING_SHARE)
        signature = signatures[at]
        logits = signature[..., : len(DIAGNOSES)]
        logits += _LOGIT_NOISE * torch.randn_like(logits)
        revised = (logits + revision(weights, signature, kept)).transpose(1, 2)
        loss = (cross_entropy(revised, diagnoses[at], reduction="none") * kept).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return {name: tensor.detach().numpy() for name, tensor in weights.items()}


def where_useful(
    arrays: dict[str, Array], held_out: Readings, faulty: Readings
) -> dict[str, Array]:
    """The network, silenced for each sensor in which it finds no more faults on validation data.

    How sensors relate varies between people and mountings, so it also brings false alarms.
    """
    gains = share_diagnosed(arrays, held_out, faulty) - share_diagnosed({}, held_out, faulty)
    useful = (gains > _USEFUL_GAIN)[:, None, None]
    last_layer = {name: arrays[name] * useful for name in ("check_weights_3", "check_biases_3")}
    return arrays | last_layer if useful.any() else {}
