"""The training loop. Only the CAIM blocks learn."""

from collections import deque
from collections.abc import Callable, Mapping
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from hfr_node.embedding.caim import Block
from hfr_node.networks.graphs import Graph, find_stages
from vedette_core.arrays import Array
from vedette_core.errors import VedetteError
from vedette_training.devices import find_device
from vedette_training.faces.data.dataset import FaceSet
from vedette_training.faces.fitting.batches import Pairs
from vedette_training.faces.fitting.blocks import Caim
from vedette_training.faces.fitting.correction import fit_correction
from vedette_training.faces.fitting.frozen import FrozenBackbone
from vedette_training.faces.fitting.losses import InfoNce, contrastive
from vedette_training.faces.recipes import Recipe

_PAPER_RATE = 1e-4
_HEAD_BIAS_RATE = 0.01
_WEIGHT_RATE = 0.001


def fit_adapter(
    graph: Graph,
    visible: FaceSet,
    target: FaceSet,
    recipe: Recipe,
    *,
    seed: int = 0,
    device: str = "cpu",
    start: Mapping[str, Array] | None = None,
    progress: Callable[[int, int], object] = lambda step, steps: None,
) -> tuple[list[Block], dict[str, Array]]:
    """The blocks and their weights, as the face model takes them. `start` are earlier weights."""
    stages = find_stages(graph)
    if recipe.block_count > len(stages):
        raise VedetteError(f"the backbone has only {len(stages)} stages; ask for fewer --blocks")
    device = find_device(device).type
    torch.manual_seed(seed)
    backbone = FrozenBackbone(graph, _precision(device), device)
    blocks = {
        stage.tensor: Caim(stage, recipe).to(device) for stage in stages[: recipe.block_count]
    }
    is_paper = recipe.name == "paper"
    batches = Pairs(visible, target, np.random.default_rng(seed)).batches(
        recipe.batch, augment=not is_paper
    )
    if not is_paper:
        backbone(_images(next(batches).target), {k: b.measure_units for k, b in blocks.items()})
    if start:
        _restore(list(blocks.values()), start)

    steps = recipe.steps_for(len(target))
    learn = _learner(list(blocks.values()), is_paper, steps)
    loss = contrastive if is_paper else InfoNce(remember=recipe.conditional)
    recent: deque[Tensor] = deque(maxlen=max(1, steps // 2))
    for step, batch in enumerate(islice(batches, steps), 1):
        wanted = backbone(_images(batch.visible), None if recipe.conditional else blocks)
        found = backbone(_images(batch.target), blocks)
        learn(loss(found, wanted, torch.from_numpy(batch.people).to(device)))
        recent.append(torch.stack([found, wanted]).detach().cpu())
        progress(step, steps)

    arrays = {} if is_paper else fit_correction(*torch.cat(list(recent), 1).double().numpy())
    for index, block in enumerate(blocks.values()):
        arrays |= block.export(f"{index}.")
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise VedetteError("training diverged; check the backbone's --input-range")
    return [block.place for block in blocks.values()], arrays


def _precision(device: str) -> torch.dtype:
    # Half the time, on processors that have the instructions; elsewhere it is emulated, and slow.
    native = device == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
    return torch.bfloat16 if native else torch.float32


def _images(faces: Array) -> Tensor:
    return torch.from_numpy(faces[..., ::-1].copy()).permute(0, 3, 1, 2)


def _restore(blocks: list[Caim], start: Mapping[str, Array]) -> None:
    for index, block in enumerate(blocks):
        earlier = start.get(f"{index}.first.weight")
        if earlier is None or earlier.shape != block.first.weight.shape:
            raise VedetteError(
                "the adapter in --face-model has another shape; give the --recipe and --blocks "
                "that it was trained with"
            )
        block.restore(f"{index}.", start)


def _learner(blocks: list[Caim], is_paper: bool, steps: int) -> Callable[[Tensor], None]:
    if not blocks:
        return lambda loss: None
    biases = [head.bias for block in blocks for head in (block.sigma, block.mu)]
    others = [p for block in blocks for p in block.parameters() if all(p is not b for b in biases)]
    optimiser = torch.optim.Adam([{"params": biases}, {"params": others}], _PAPER_RATE)
    schedule = None
    if not is_paper:
        rates = [_HEAD_BIAS_RATE, _WEIGHT_RATE]
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, rates, max(steps, 20), pct_start=0.1, cycle_momentum=False
        )

    def learn(loss: Tensor) -> None:
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if schedule:
            schedule.step()

    return learn
