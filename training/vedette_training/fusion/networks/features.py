"""How a window's features join the class estimate that its signal gave.

The network is trained on signals alone, which can be varied and broken. Features cannot, and are
many beside the runs that there are, so a linear classifier reads them. The two reports are pooled,
and the hidden estimate is moved to where the sensor's own classifier gives the pooled one.
"""

import math

import torch
from torch import Tensor, nn

from fusion_node.front_ends.layout import Layout
from fusion_node.front_ends.pictures.tracks import TRACK_FEATURES
from vedette_training.fusion.networks.modules import SMOOTHING, Generator, PublishedGenerator


def split(windows: Tensor, layout: Layout) -> tuple[Tensor, Tensor]:
    """A batch's signals as (batch, *layout.shape), and its features as (batch, n)."""
    flat, size = windows.flatten(1), math.prod(layout.shape)
    return flat[:, :size].reshape(-1, *layout.shape), flat[:, size:]


def join(signals: Tensor, features: Tensor) -> Tensor:
    """The windows that `split` to these."""
    return torch.cat([signals.flatten(1), features], 1) if features.shape[1] else signals


def smoothed_log(chances: Tensor) -> Tensor:
    """Log probabilities (batch, classes), bounded as label smoothing bounds the network's."""
    return (chances * (1 - SMOOTHING) + SMOOTHING / int(chances.shape[1])).log()


class FeatureVote(nn.Module):
    """Moves estimates towards what their windows' features say.

    `head` gives logits from an estimate, and `classifier` from the first of the features. The
    head's count `signal_weight` times; with None, nothing of the signal's estimate is left.
    `centres` (classes, size) are the classes' mean estimates.
    """

    centres: Tensor
    inverse: Tensor

    def __init__(
        self, head: nn.Module, classifier: nn.Linear, signal_weight: float | None, centres: Tensor
    ) -> None:
        super().__init__()
        self.head, self.classifier, self.signal_weight = head, classifier, signal_weight
        with torch.no_grad():
            slopes = head(torch.eye(centres.shape[1])) - head(torch.zeros_like(centres[:1]))
        self.register_buffer("centres", centres)
        # Logits matter only up to a constant.
        self.register_buffer("inverse", (slopes - slopes.mean(1, True)).pinverse(1e-4))

    def forward(self, hidden: Tensor, features: Tensor) -> Tensor:
        """(batch, size), from the signals' estimates and the features (batch, n)."""
        vote = self.classifier(features[:, : self.classifier.in_features])
        if self.signal_weight is None:
            pooled = vote.softmax(1)
            moved = pooled @ self.centres
        else:
            own = self.head(hidden)
            pooled = (self.signal_weight * own + vote).softmax(1)
            moved = hidden + (pooled - own.softmax(1)) @ self.centres
        return moved + (smoothed_log(pooled) - self.head(moved)) @ self.inverse


class WindowGenerator(nn.Module):
    """A trained generator that reads whole windows. With no `vote`, it ignores their features."""

    def __init__(
        self, generator: Generator | PublishedGenerator, vote: FeatureVote | None = None
    ) -> None:
        super().__init__()
        self.generator, self.vote, self.view = generator, vote, generator.view

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """The estimates (batch, size) and the signatures of a batch of windows."""
        if isinstance(self.generator, PublishedGenerator):
            return self.generator(split(windows, self.view.layout)[0])
        return self.with_features(windows)[:2]

    def with_features(self, windows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """As `Generator.with_features`."""
        assert isinstance(self.generator, Generator)
        signals, features = split(windows, self.view.layout)
        hidden, signature, described = self.generator.with_features(signals)
        if self.vote and self.vote.signal_weight is None:  # Then a new background is no novelty.
            described = features[:, :TRACK_FEATURES]
        return self.vote(hidden, features) if self.vote else hidden, signature, described
