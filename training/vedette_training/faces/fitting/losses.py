"""Losses on unit embeddings: `target` and `visible` are (n, d), and row i of each is one person.

contrastive (eq. 2) = mean(D^2 if genuine else max(0, margin - D)^2) / 2, D the Euclidean distance
InfoNCE = mean(-log softmax_j(target_i . visible_j / temperature)[i] + 1 - target_i . visible_i)
"""

import torch
from torch import Tensor
from torch.nn import functional

from vedette_training.faces.fitting.batches import BLEND

_MARGIN = 2.0
_TEMPERATURE = 0.07
_REMEMBERED = 2048


def contrastive(target: Tensor, visible: Tensor, people: Tensor) -> Tensor:
    """Eq. 2, over each row's genuine pair and one impostor pair. Rows come shuffled."""
    genuine = functional.pairwise_distance(target, visible)
    impostor = functional.pairwise_distance(target, visible.roll(1, 0))[people != people.roll(1)]
    return torch.cat([genuine, (_MARGIN - impostor).relu()]).square().mean() / 2


class InfoNce:
    """Picks each target's partner from among earlier visible faces too.

    At gate 0 the network never changes, so those embeddings never go stale. Unconditional blocks
    do change it, and must not `remember`: drifting away from the past would pass for learning.
    """

    def __init__(self, *, remember: bool) -> None:
        self._remember = remember
        self._visible: list[Tensor] = []
        self._people: list[Tensor] = []

    def __call__(self, target: Tensor, visible: Tensor, people: Tensor) -> Tensor:
        others = torch.cat([visible, *self._visible])[:_REMEMBERED]
        owners = torch.cat([people, *self._people])[:_REMEMBERED]
        if self._remember:
            self._visible, self._people = [others.detach()], [owners]
        scores = target @ others.T
        same = (people[:, None] == owners) & (owners != BLEND)
        same.fill_diagonal_(False)
        partners = torch.arange(len(target), device=target.device)
        logits = scores.masked_fill(same, -torch.inf) / _TEMPERATURE
        return functional.cross_entropy(logits, partners) + (1 - scores.diagonal()).mean()
