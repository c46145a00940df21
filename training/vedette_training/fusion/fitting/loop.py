"""The epoch loop: early stopping on validation data, and the curves of figures 9 to 11."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from vedette_core.arrays import Ints
from vedette_core.errors import VedetteError
from vedette_training.fusion.data.store import WindowStore, evenly
from vedette_training.fusion.fitting.batches import in_batches, load_batch, make_views
from vedette_training.fusion.fitting.sampling import Sampler
from vedette_training.fusion.fitting.steps import JointStepper, PublishedStepper
from vedette_training.fusion.networks import losses
from vedette_training.fusion.networks.modules import FusionNetwork, Generator
from vedette_training.fusion.recipes import Recipe

# An epoch is a sample of at most this many windows, so that time does not grow with the data.
EPOCH_WINDOWS = 4096
# Small sets are passed over several times in an epoch, to get as many updates as they need.
_FEWEST_BATCHES = 16
_WATCHED_WINDOWS = 1024
# Convolutions are kept where they remove this share of the errors.
_USEFUL_GAIN = 0.08
_AVERAGE_EVERY = 4


@dataclass
class Outputs:
    """A network's results on stored windows. Arrays are (windows, sensors, ...)."""

    hidden: Tensor
    signatures: list[Tensor]
    logits: Tensor
    present: Tensor
    labels: Tensor

    def accuracies(self) -> Tensor:
        """Each sensor's share of right classes, in the windows where it is present."""
        right = (self.logits.argmax(2) == self.labels[:, None]) * self.present
        return right.sum(0) / self.present.sum(0).clamp(min=1)


@dataclass
class Fitted:
    """The network of the best epoch, and a point of the curves for every epoch."""

    network: FusionNetwork
    curves: list[dict[str, Any]] = field(default_factory=list)
    best_epoch: int = 0


@torch.no_grad()
def run_network(network: FusionNetwork, store: WindowStore, rows: Ints) -> Outputs:
    """The network's outputs on these rows of the store. It is left in evaluation mode."""
    network.eval()
    device = next(network.parameters()).device
    parts = [
        (*network(batch.windows), batch.present, batch.labels)
        for batch in in_batches(store, rows, 128, device)
    ]
    estimates, signatures, present, labels = zip(*parts, strict=True)
    hidden = torch.cat(estimates)
    by_sensor = [torch.cat(one) for one in zip(*signatures, strict=True)]
    return Outputs(hidden, by_sensor, network.logits(hidden), torch.cat(present), torch.cat(labels))


def fit(
    store: WindowStore,
    recipe: Recipe,
    *,
    seed: int,
    device: torch.device,
    report: Callable[[dict[str, Any]], None],
) -> Fitted:
    """Train a new network on the store's signals, and `report` each epoch's point of the curves."""
    store = store.signals()
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    train = store.rows("train")
    sampler = Sampler(store, recipe, random)
    network = FusionNetwork(make_views(store), len(store.rig.classes), recipe).to(device)
    batches = max(_FEWEST_BATCHES, min(len(train), EPOCH_WINDOWS) // recipe.batch)
    stepper = (
        PublishedStepper(network, recipe)
        if recipe.as_published
        else JointStepper(network, recipe, batches * recipe.epochs)
    )
    trial_epochs = math.ceil(recipe.epochs * recipe.trial_share)
    first_candidate = math.ceil(recipe.epochs * recipe.settled_share)
    on_trial = [
        generator
        for generator in network.generators
        if isinstance(generator, Generator) and not generator.view.layout.is_picture
    ]
    average: AveragedModel | None = None
    fitted, best_score = Fitted(network), -np.inf
    for epoch in range(1, recipe.epochs + 1):
        network.train()
        rows = sampler.draw(batches * recipe.batch)
        for index, part in enumerate(np.split(rows, batches)):
            for generator in on_trial:
                generator.convolves = random.random() < 0.5
            if (errors := stepper.step(load_batch(store, part, device))) is not None:
                sampler.note(part, errors.cpu().numpy())
            if average is not None and index % _AVERAGE_EVERY == 0:
                average.update_parameters(network)
        if epoch == trial_epochs:
            _keep_useful_convolutions(network, store, on_trial)
            on_trial, average = [], _running_average(network, batches)
        candidate = network if average is None else cast(FusionNetwork, average.module)
        point = {"epoch": epoch, **_measure(candidate, store, recipe)}
        if not np.isfinite(point["validation_loss"]):
            raise VedetteError("training diverged; look for huge values with `vedette inspect`")
        fitted.curves.append(point)
        report(point)
        if epoch < first_candidate:
            continue
        score = point["validation_accuracy"] - 0.1 * point["validation_loss"]
        if score > best_score:
            fitted.network, fitted.best_epoch, best_score = copy.deepcopy(candidate), epoch, score
        elif epoch - fitted.best_epoch >= recipe.patience:
            break
    return fitted


def _running_average(network: FusionNetwork, batches: int) -> AveragedModel:
    """The weights of the last three epochs or so, which vary far less than any one step's."""
    decay = 1 - _AVERAGE_EVERY / (3 * batches)
    return AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True)


def _keep_useful_convolutions(
    network: FusionNetwork, store: WindowStore, on_trial: list[Generator]
) -> None:
    """Convolutions see a signal's shape, but with few runs they mostly learn the runs by heart."""
    rows = evenly(store.rows("validation"), EPOCH_WINDOWS)
    errors = []
    for convolves in (False, True):
        for generator in on_trial:
            generator.convolves = convolves
        errors.append(1 - run_network(network, store, rows).accuracies())
    useful = (errors[1] < (1 - _USEFUL_GAIN) * errors[0]).tolist()
    for generator in on_trial:
        generator.convolves = useful[network.generators.index(generator)]


@torch.no_grad()
def _measure(network: FusionNetwork, store: WindowStore, recipe: Recipe) -> dict[str, Any]:
    train = run_network(network, store, evenly(store.rows("train"), _WATCHED_WINDOWS // 4))
    held_out = run_network(network, store, evenly(store.rows("validation"), _WATCHED_WINDOWS))
    weights = held_out.present[..., None]
    chances = (held_out.logits.softmax(2) * weights).sum(1) / weights.sum(1)
    chances *= bool(recipe.classifiers)
    if network.joint is not None:
        chances = chances + network.joint(held_out.hidden, held_out.present).softmax(1)
    operators = torch.stack([generator.operator.weight for generator in network.generators])
    spread = 2 * len(network.generators) * train.hidden.var(1, correction=0).mean(0)
    return {
        "wasserstein": losses.wasserstein(network.critic(train.hidden), train.present).item(),
        "commutation": losses.commutation(operators).item(),
        "distance_by_feature": [float(f"{value:.3g}") for value in spread * len(operators)],
        "train_accuracy": dict(zip(store.rig.sensors, train.accuracies().tolist(), strict=True)),
        "validation_accuracy": (chances.argmax(1) == held_out.labels).float().mean().item(),
        "validation_loss": cross_entropy((chances + 1e-6).log(), held_out.labels).item(),
    }
