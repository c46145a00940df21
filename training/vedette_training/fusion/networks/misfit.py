"""How far a window lies from each class, by which fusion tells an unfamiliar scene.

For the generator's input features, and again for its estimate:

    z(c) = (log d(c) - m(c)) / s(c)

d(c) is the Mahalanobis distance to the mean of class c, under the covariance that the classes
share. m(c) and s(c) are the mean and the deviation of its logarithm in that class's own windows.
The misfit is the root mean square of the two z, counting a negative one as 0.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from vedette_training.fusion.networks.features import WindowGenerator

# Added to each standardised feature's variance, so that no direction counts without bound.
_RIDGE = 0.1
_LEAST_DEVIATION, _LEAST_LOG_DEVIATION = 0.03, 0.05

Examples = tuple[Tensor, Tensor]


class ClassDistance(nn.Module):
    """z of (batch, features), as (batch, classes). It is fitted to features and their labels."""

    whitening: Tensor
    origin: Tensor
    means: Tensor
    usual: Tensor
    deviation: Tensor

    def __init__(self, train: Examples, held_out: Examples, classes: int) -> None:
        super().__init__()
        features, members = train[0].double(), one_hot(train[1], classes).double()
        origin, scale = features.mean(0), features.std(0, correction=0) + _LEAST_DEVIATION
        features = (features - origin) / scale
        shares = members / members.sum(0).clamp(min=1)
        means = shares.T @ features
        residuals = features - members @ means
        covariance = residuals.T @ (residuals * shares.mean(1, keepdim=True))
        factor = torch.linalg.cholesky(covariance + _RIDGE * torch.eye(len(covariance)))
        whitening = torch.linalg.inv(factor).T
        self.register_buffer("origin", origin.float())
        self.register_buffer("whitening", (whitening / scale[:, None]).float())
        self.register_buffer("means", (means @ whitening).T.float())

        # Unseen runs lie further out than training's, so both count, and equally.
        logs = torch.cat([self._log_distances(train[0]), self._log_distances(held_out[0])])
        unseen = one_hot(held_out[1], classes)
        weights = torch.cat([shares.float(), unseen / unseen.sum(0).clamp(min=1)])
        weights /= weights.sum(0).clamp(min=1)
        self.register_buffer("usual", (logs * weights).sum(0))
        deviation = ((logs - self.usual).square() * weights).sum(0).sqrt()
        self.register_buffer("deviation", deviation.clamp(min=_LEAST_LOG_DEVIATION))

    def forward(self, features: Tensor) -> Tensor:
        """z as (batch, classes), from (batch, features)."""
        return (self._log_distances(features) - self.usual) / self.deviation

    def _log_distances(self, features: Tensor) -> Tensor:
        points = (features - self.origin) @ self.whitening
        squares = points.square().sum(1, keepdim=True) + self.means.square().sum(0)
        return 0.5 * (squares - 2 * points @ self.means).clamp(min=1e-2).log()


class MisfitGenerator(nn.Module):
    """A trained generator whose signature opens with the window's misfit to each class."""

    def __init__(
        self, generator: WindowGenerator, of_features: ClassDistance, of_estimate: ClassDistance
    ) -> None:
        super().__init__()
        self.generator, self.view = generator, generator.view
        self.of_features, self.of_estimate = of_features, of_estimate

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """The estimates (batch, size), and the signatures with the misfits in front."""
        hidden, signature, features = self.generator.with_features(windows)
        squares = self.of_features(features).relu() ** 2 + self.of_estimate(hidden).relu() ** 2
        return hidden, torch.cat([(squares / 2).sqrt(), signature], 1)
