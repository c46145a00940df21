"""The trainable CAIM block (George and Marcel, eq. 6 to 10).

hfr_node.embedding.caim is its ONNX twin.
"""

import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from hfr_node.embedding.caim import EPSILON, Block
from hfr_node.networks.graphs import Stage
from vedette_core.arrays import Array
from vedette_training.faces.recipes import Recipe

_LIGHT_WIDTH = 8
_LIGHT_GRID = 4


class Caim(nn.Module):
    """The default recipe's block is narrow and strided, and starts as the identity.

    Its sigma and mu are learnt in `units` of each channel's usual deviation, so that one
    learning rate suits every channel of every backbone. Export folds the units into the weights.
    """

    units: Tensor

    def __init__(self, stage: Stage, recipe: Recipe) -> None:
        super().__init__()
        light = recipe.name != "paper"
        width = _LIGHT_WIDTH if light else stage.channels
        strides = (math.ceil(stage.side / _LIGHT_GRID), 2) if light else (1, 1)
        self.place = Block(tensor=stage.tensor, strides=strides)
        self.first = nn.Conv2d(stage.channels, width, 3, strides[0], padding=1)
        self.second = nn.Conv2d(width, width, 3, strides[1], padding=1)
        self.sigma = nn.Linear(width, stage.channels)
        self.mu = nn.Linear(width, stage.channels)
        self.register_buffer("units", torch.ones(stage.channels), persistent=False)
        for head in (self.sigma, self.mu):
            if light or not recipe.adaptive:
                nn.init.zeros_(head.weight)
                nn.init.zeros_(head.bias)
            head.weight.requires_grad_(recipe.adaptive)

    def forward(self, features: Tensor) -> Tensor:
        """CAIM at gate 1, from features (n, channels, side, side) to the same shape."""
        with torch.autocast(features.device.type, enabled=features.dtype == torch.bfloat16):
            style = self.second(self.first(features).relu()).relu()
        style = style.float().mean((2, 3))  # Eq. 6
        sigma, mu = self.sigma(style) * self.units, self.mu(style) * self.units  # Eq. 7 and 8
        exact = features.float()
        mean = exact.mean((2, 3))
        variance = (exact.square().mean((2, 3)) - mean.square()).clamp_min(0)
        # Eq. 9 and 10 together are one scale and one shift for each channel.
        gain = sigma * (variance + EPSILON).rsqrt()
        scale, shift = (1 + gain)[..., None, None], (mu - gain * mean)[..., None, None]
        return torch.addcmul(shift, exact, scale).to(features.dtype)

    def measure_units(self, features: Tensor) -> Tensor:
        """Set `units` from a batch's features, and return those unchanged."""
        self.units = features.float().std((2, 3)).mean(0) + 1e-3
        return features

    def export(self, prefix: str) -> dict[str, Array]:
        """The weights as a face model stores them, with `prefix` before each name."""
        return {
            prefix + name: (value * self._unit_of(name)).cpu().contiguous().numpy()
            for name, value in self.state_dict().items()
        }

    def restore(self, prefix: str, arrays: Mapping[str, Array]) -> None:
        """Load what `export` gave."""
        for name, value in self.state_dict().items():
            value.copy_(torch.tensor(arrays[prefix + name]).to(value) / self._unit_of(name))

    def _unit_of(self, name: str) -> Tensor | float:
        if not name.startswith(("sigma", "mu")):
            return 1.0
        return self.units[:, None] if name.endswith("weight") else self.units
