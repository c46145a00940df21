"""One batch's updates: Algorithm 1 as published, and the default's joint form of it."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from fusion_node.health.detector import DIAGNOSES
from fusion_node.health.rule import Cause
from vedette_training.fusion.data.store import UNLABELLED
from vedette_training.fusion.fitting.batches import Batch
from vedette_training.fusion.fitting.faults import break_some
from vedette_training.fusion.fitting.variety import turn, vary
from vedette_training.fusion.networks import losses
from vedette_training.fusion.networks.modules import SMOOTHING, FusionNetwork
from vedette_training.fusion.recipes import Recipe

_CRITIC_RATE = 5e-4
_SCREENED_AFTER = 1 / 3


class Stepper:
    """Holds a network's optimisers, and updates it one batch at a time."""

    def __init__(self, network: FusionNetwork, recipe: Recipe) -> None:
        self.network, self.recipe = network, recipe
        self._critic_optimiser = torch.optim.RMSprop(network.critic.parameters(), _CRITIC_RATE)

    def step(self, batch: Batch) -> Tensor | None:
        """Update the network. Gives each window's chance of a wrong class, where that is known."""
        raise NotImplementedError

    def _update_critic(self, hidden: Tensor, present: Tensor) -> None:
        """Eq. 23: ascend, then clip the weights so that the critic stays Lipschitz."""
        if self.recipe.adversary:
            self._critic_optimiser.zero_grad()
            (-losses.wasserstein(self.network.critic(hidden.detach()), present)).backward()
            self._critic_optimiser.step()
            self.network.critic.clip()


class PublishedStepper(Stepper):
    """For each sensor in turn: update the critic, then that sensor's networks (eq. 24 to 27)."""

    def __init__(self, network: FusionNetwork, recipe: Recipe) -> None:
        super().__init__(network, recipe)
        self._optimisers = [
            torch.optim.Adam(
                [*generator.parameters(), *head.parameters()], recipe.learning_rate, fused=True
            )
            for generator, head in zip(network.generators, network.heads, strict=True)
        ]

    def step(self, batch: Batch) -> None:
        """Update each sensor's networks on a batch of labelled windows."""
        network, recipe = self.network, self.recipe
        pairs = list(zip(network.generators, batch.windows, strict=True))
        live = [generator(windows)[0] for generator, windows in pairs]
        fixed = [estimate.detach() for estimate in live]
        for index, (generator, windows) in enumerate(pairs):
            self._update_critic(torch.stack(fixed, 1), batch.present)
            head, own = network.heads[index], slice(index, index + 1)
            loss = recipe.classifiers * losses.classification(
                head(live[index])[:, None], batch.labels[:, None], batch.present[:, own]
            )
            loss = loss + recipe.selection * losses.selection_norm(head.selection.weight)
            if recipe.adversary:
                hidden = torch.stack([*fixed[:index], live[index], *fixed[index + 1 :]], 1)
                loss = loss + losses.wasserstein(network.critic(hidden), batch.present)
            for other, _ in pairs:
                if recipe.commutation and other is not generator:
                    pair = generator.operator.weight, other.operator.weight.detach()
                    loss = loss + 2 * recipe.commutation * losses.commutator(*pair).square().sum()
            self._optimisers[index].zero_grad()
            loss.backward()
            self._optimisers[index].step()
            if recipe.adversary and index + 1 < len(pairs):
                with torch.no_grad():
                    fixed[index] = generator(windows)[0]


class JointStepper(Stepper):
    """Updates the critic, then all the sensors at once, since the added losses couple them."""

    def __init__(self, network: FusionNetwork, recipe: Recipe, total_steps: int) -> None:
        super().__init__(network, recipe)
        trained = [value for name, value in network.named_parameters() if "critic" not in name]
        self._optimiser = torch.optim.AdamW(trained, weight_decay=0.05, fused=True)
        self._schedule = torch.optim.lr_scheduler.OneCycleLR(
            self._optimiser, recipe.learning_rate, total_steps + 1, pct_start=0.15
        )

    def step(self, batch: Batch) -> Tensor:
        """Update on a varied, partly broken batch. Gives each window's chance of a wrong class."""
        network, recipe, present = self.network, self.recipe, batch.present
        # Turned any way, a signal is still healthy, though it may no longer be of its class.
        turned = round(len(present) * recipe.unlabelled_share / 2)
        labelled = batch.labels != UNLABELLED
        labelled[:turned] = False
        changed = []
        for generator, windows in zip(network.generators, batch.windows, strict=True):
            view = generator.view
            windows = torch.cat([turn(windows[:turned], view), windows[turned:]])
            changed.append(break_some(vary(windows, view), view, recipe.faulty_share))
        diagnoses = torch.stack([kinds for _, kinds in changed], 1)
        healthy = present * (diagnoses == 0) * labelled[:, None]
        flat = diagnoses == DIAGNOSES.index(Cause.FLAT)
        hidden, signatures = network([windows for windows, _ in changed])
        self._update_critic(hidden, healthy)

        # A recipe with no classifier loss still trains the classifiers, as probes.
        logits = network.logits(hidden if recipe.classifiers else hidden.detach())
        labels = batch.labels.clamp(min=0)
        telling = present * ~flat * labelled[:, None]
        own = losses.classification(logits, labels[:, None].expand_as(flat), telling, SMOOTHING)
        # A stuck value tells of the scene in which it stuck, so its report is to favour no class.
        own = own - (logits.log_softmax(2).mean(2) * present * flat).sum() / len(present)
        loss = (recipe.classifiers or 1) * own + self._shared_space_loss(hidden, healthy)
        if recipe.diagnosis:
            logits = torch.stack([one[:, : len(DIAGNOSES)] for one in signatures], 1)
            known = present * ~self._may_be_broken(logits, batch.labels)
            loss = loss + recipe.diagnosis * losses.classification(logits, diagnoses, known)
        assert network.joint is not None
        kept = present * (torch.rand_like(present) >= recipe.missing_share)
        logits = network.joint(hidden, kept * ~flat if recipe.diagnosis else kept)
        joint = cross_entropy(logits[labelled], labels[labelled], label_smoothing=SMOOTHING)
        loss = loss + recipe.joint * joint
        self._optimiser.zero_grad()
        loss.backward()
        self._optimiser.step()
        self._schedule.step()
        return 1 - logits.detach().softmax(1).gather(1, labels[:, None])[:, 0]

    def _may_be_broken(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Unlabelled signals that look noisy or flat; all of them until the diagnosis can tell."""
        early = self._schedule.last_epoch < self._schedule.total_steps * _SCREENED_AFTER
        faults = labels.new_tensor([DIAGNOSES.index(Cause.NOISY), DIAGNOSES.index(Cause.FLAT)])
        return (labels == UNLABELLED)[:, None] & (torch.isin(logits.argmax(2), faults) | early)

    def _shared_space_loss(self, hidden: Tensor, healthy: Tensor) -> Tensor:
        network, recipe = self.network, self.recipe
        operators = torch.stack([generator.operator.weight for generator in network.generators])
        selections = torch.stack([head.selection.weight for head in network.heads])
        return (
            recipe.adversary * losses.wasserstein(network.critic(hidden), healthy)
            + recipe.selection * losses.selection_norm(selections)
            + recipe.commutation * losses.commutation(operators)
            + recipe.alignment * losses.misalignment(hidden, healthy)
        )
