"""The networks of Roheda et al., section V-A: generators, the critic, and the classifiers."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, normalize

from fusion_node.health.detector import DIAGNOSES
from vedette_training.fusion.networks.views import View
from vedette_training.fusion.recipes import Recipe

CRITIC_CLIP = 0.01
SMOOTHING = 0.05  # Of the labels.
_JOINT_WIDTH = 128
_FEATURE_WIDTH = 96
_FEATURE_NOISE, _FEATURE_DROPOUT = 0.35, 0.2


def _convolutions(maps: Tensor, *, batch_norm: bool) -> nn.Sequential:
    """Kernels of 5, 5, 3 and 3, pooled after each pair. A series is an image one row high."""
    channels, height, width = maps.shape[1:]
    widths = (24, 24, 48, 48) if height == 1 else (16, 16, 32, 32)
    # The first layer strides over large inputs, which bounds the cost of all the others.
    stride = -(-width // 96) if height == 1 else 1 + (height * width > 256)
    layers: list[nn.Module] = []
    for index, (out, size) in enumerate(zip(widths, (5, 5, 3, 3), strict=True)):
        size = max(size, (2 * stride - 1) if index == 0 else 0)
        kernel = (size if height > 1 else 1, size)
        padding = (kernel[0] // 2, kernel[1] // 2)
        layers.append(nn.Conv2d(channels, out, kernel, 1 if index else stride, padding))
        layers += [nn.BatchNorm2d(out)] * batch_norm + [nn.ReLU(inplace=True)]
        if index % 2:
            layers.append(nn.MaxPool2d((min(height, 2), 2), ceil_mode=True))
        channels = out
    return nn.Sequential(*layers)


class PublishedGenerator(nn.Module):
    """G(x) = Z[M(x)], as the paper describes it. It has no signature."""

    def __init__(self, view: View, hidden: int) -> None:
        super().__init__()
        maps = view.plain(torch.zeros(2, *view.layout.shape))
        self.view, self.gain = view, 1.0
        convolutions = _convolutions(maps, batch_norm=False)
        flat = convolutions(maps)[0].numel()
        self.mapping = nn.Sequential(convolutions, nn.Flatten(), nn.Linear(flat, hidden))
        self.operator = nn.Linear(hidden, hidden, bias=False)

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """The estimates (batch, size) of a batch of windows, and empty signatures."""
        hidden = self.operator(self.mapping(self.view.plain(windows)))
        return hidden, hidden[:, :0]


class Generator(nn.Module):
    """The default generator: a unit-length estimate, and a signature.

    The signature is the logits of `DIAGNOSES`, followed by the signal's statistics. With
    `convolves` off, the estimate rests on the view's features alone.
    """

    def __init__(self, view: View, hidden: int) -> None:
        super().__init__()
        maps, statistics, extras = view(torch.zeros(2, *view.layout.shape))
        self.view = view
        # Unit-length estimates have small elements; the gain restores the usual scale.
        self.gain = hidden**0.5
        self.convolves = True
        self.convolutions = _convolutions(maps, batch_norm=True)
        with torch.no_grad():
            pooled = self._pool(self.convolutions.eval()(maps)).shape[1]
        described = statistics.shape[1] + extras.shape[1]
        self.standardise = nn.BatchNorm1d(described)
        self.mapping = nn.Sequential(
            nn.Linear(described, _FEATURE_WIDTH),
            nn.BatchNorm1d(_FEATURE_WIDTH),
            nn.ReLU(),
            nn.Dropout(0.2),
            nn.Linear(_FEATURE_WIDTH, hidden),
        )
        self.pooled_mapping = nn.Sequential(nn.Dropout(0.2), nn.Linear(pooled, hidden, bias=False))
        self.operator = nn.Linear(hidden, hidden, bias=False)
        nn.init.orthogonal_(self.operator.weight)
        self.symptoms = nn.Linear(described, _FEATURE_WIDTH)
        self.pooled_symptoms = nn.Linear(pooled, _FEATURE_WIDTH, bias=False)
        self.diagnosis = nn.Sequential(
            nn.ReLU(), nn.Linear(_FEATURE_WIDTH, 32), nn.ReLU(), nn.Linear(32, len(DIAGNOSES))
        )

    def _pool(self, maps: Tensor) -> Tensor:
        """When something happens in a window does not matter; where it is in an image may."""
        pooled = [maps.mean((2, 3)), maps.amax((2, 3))]
        if self.view.layout.is_picture:
            for axis in (2, 3):
                size = int(maps.shape[5 - axis])
                # Exported, a linspace of one step divides by zero.
                position = torch.linspace(-1, 1, max(size, 2), device=maps.device)[:size]
                pooled.append(maps.mean(axis) @ position)
        return torch.cat(pooled, 1)

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """The estimates (batch, size) and the signatures of a batch of windows."""
        return self.with_features(windows)[:2]

    def with_features(self, windows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The estimate, the signature, and the view's features from which they come."""
        maps, statistics, extras = self.view(windows)
        described = torch.cat([statistics, extras], 1)
        features = self.standardise(described)
        symptoms = self.symptoms(features)
        if self.training:
            # Blurred features cannot single out a run, so the classes have to be learnt instead.
            features = features + _FEATURE_NOISE * torch.randn_like(features)
            features = dropout(features, _FEATURE_DROPOUT)
        mapped = self.mapping(features)
        if self.convolves:
            if self.training:
                maps = maps.contiguous(memory_format=torch.channels_last)
            pooled = self._pool(self.convolutions(maps))
            mapped = mapped + self.pooled_mapping(pooled)
            if self.view.layout.kind != "camera":  # Convolutions would take a new view for a fault.
                symptoms = symptoms + self.pooled_symptoms(pooled)
        hidden = normalize(self.operator(mapped), dim=1)
        return hidden, torch.cat([self.diagnosis(symptoms), statistics], 1), described


class Critic(nn.Sequential):
    """Scores an estimate once for each sensor, as if it came from that sensor."""

    def __init__(self, hidden: int, sensors: int) -> None:
        half, quarter = hidden // 2, hidden // 4
        super().__init__(
            nn.Linear(hidden, half),
            nn.ReLU(),
            nn.Linear(half, quarter),
            nn.ReLU(),
            nn.Linear(quarter, sensors),
        )
        self.clip()

    @torch.no_grad()
    def clip(self) -> None:
        """Bound every weight by CRITIC_CLIP, in place."""
        for parameter in self.parameters():
            parameter.clamp_(-CRITIC_CLIP, CRITIC_CLIP)


class Head(nn.Module):
    """The selection matrix S and the linear classifier of eq. 3."""

    def __init__(self, hidden: int, classes: int, gain: float) -> None:
        super().__init__()
        self.selection = nn.Linear(hidden, min(hidden, max(32, hidden // 4)), bias=False)
        self.classifier = nn.Linear(self.selection.out_features, classes)
        self.gain = gain

    def forward(self, hidden: Tensor) -> Tensor:
        """Logits (batch, classes), from one sensor's estimates (batch, size)."""
        return self.classifier(self.selection(hidden) * self.gain)


class JointHead(nn.Module):
    """Classifies all the estimates together; a sensor's weight of zero leaves it out."""

    def __init__(self, sensors: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.first = nn.Linear(sensors * (hidden + 1), _JOINT_WIDTH)
        self.dropout = nn.Dropout(0.2)
        self.second = nn.Linear(_JOINT_WIDTH, classes)
        self.gain = hidden**0.5

    def forward(self, hidden: Tensor, weights: Tensor) -> Tensor:
        """`hidden` is (batch, sensors, size) and `weights` is (batch, sensors)."""
        weights = weights[..., None]
        inputs = torch.cat([hidden * weights * self.gain, weights], 2).flatten(1)
        return self.second(self.dropout(self.first(inputs).relu()))


class FusionNetwork(nn.Module):
    """Everything that a recipe trains: a generator and a head for each view, and the critic."""

    def __init__(self, views: Sequence[View], classes: int, recipe: Recipe) -> None:
        super().__init__()
        size = recipe.hidden
        generator = PublishedGenerator if recipe.as_published else Generator
        self.generators = [generator(view, size) for view in views]
        self.heads = [Head(size, classes, one.gain) for one in self.generators]
        self._registered = nn.ModuleList([*self.generators, *self.heads])
        self.joint = JointHead(len(views), size, classes) if recipe.joint else None
        self.critic = Critic(size, len(views))

    def forward(self, windows: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """Estimates as (batch, sensors, size), and each sensor's signatures."""
        outputs = [make(values) for make, values in zip(self.generators, windows, strict=True)]
        return torch.stack([hidden for hidden, _ in outputs], 1), [rest for _, rest in outputs]

    def logits(self, hidden: Tensor) -> Tensor:
        """(batch, sensors, classes)."""
        return torch.stack([head(hidden[:, index]) for index, head in enumerate(self.heads)], 1)
