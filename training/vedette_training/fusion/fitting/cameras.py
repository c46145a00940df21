"""What happens to a camera's windows, (batch, frames + 1, height, width), in health and in fault.

The thumbnails average many pixels, so noise and a slight blur show only in the close-up.
"""

import math

import torch
from torch import Tensor

from fusion_node.front_ends.layout import Layout
from vedette_training.fusion.fitting.draws import either, log_uniform, uniform

_DUSK_SHARE = 0.25


def grain(windows: Tensor, layout: Layout) -> Tensor:
    """Noise with a deviation of 1 in each of the camera's own pixels."""
    noise = torch.randn_like(windows)
    noise[:, :-1] *= math.sqrt(math.prod(layout.shape[1:]) / math.prod(layout.source))
    return noise


def exposed(windows: Tensor, layout: Layout) -> Tensor:
    """As an 8-bit camera would give them: saturated, and the close-up in whole numbers."""
    if layout.white is None:
        return windows
    return torch.cat([windows[:, :-1], windows[:, -1:].round()], 1).clamp(0, layout.white)


def at_dusk(windows: Tensor, layout: Layout) -> Tensor:
    """Some of an 8-bit camera's windows darker and grainier, as night falls."""
    if layout.white is None:
        return windows
    noise = grain(windows, layout) * uniform(windows, 0, 2)
    return either(windows * log_uniform(windows, 0.08, 0.8) + noise, windows, _DUSK_SHARE)


def covered(windows: Tensor, layout: Layout, level: Tensor) -> Tensor:
    """A blank picture, dark or lit through its cover, with the sensor's own noise."""
    noise = grain(windows, layout) * log_uniform(windows, 0.003, 0.3)
    return level * log_uniform(windows, 0.02, 1.5) * (1 + noise)


def defocused(windows: Tensor, layout: Layout) -> Tensor:
    """Blurred by a Gaussian of 0.4 to 10% of the picture's longer side."""
    sigma = (max(layout.source) * log_uniform(windows, 0.004, 0.1)).clamp(min=2)
    shrunk = sigma * layout.shape[2] / layout.source[1]
    blurred = torch.cat([_blur(windows[:, :-1], shrunk), _blur(windows[:, -1:], sigma)], 1)
    spread = windows.std((1, 2, 3), keepdim=True)
    return blurred + grain(windows, layout) * spread * uniform(windows, -0.02, 0.02).clamp(min=0)


def _blur(frames: Tensor, sigma: Tensor) -> Tensor:
    def along(side: int) -> Tensor:
        places = torch.arange(side, device=frames.device)
        return (-0.5 * ((places[:, None] - places) / sigma) ** 2).softmax(3)

    return along(frames.shape[2]) @ frames @ along(frames.shape[3]).mT
