"""Changes to training windows: healthy variety, and faults.

These act on shaped windows and share no code with the injector that evaluation uses.
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample

from fusion_node.front_ends.layout import white_noise_power
from fusion_node.health.detector import DIAGNOSES
from vedette_training.fusion.networks.views import View

# The spread, in natural logarithms, of how strongly a signal moves about its level.
_LIVELINESS = 0.15


def _uniform(windows: Tensor, low: float, high: float) -> Tensor:
    """One number for each window, shaped to broadcast over it."""
    return windows.new_empty(len(windows), *[1] * (windows.ndim - 1)).uniform_(low, high)


def _log_uniform(windows: Tensor, low: float, high: float) -> Tensor:
    return _uniform(windows, math.log(low), math.log(high)).exp()


def _sign(like: Tensor) -> Tensor:
    return torch.randn_like(like).sign()


def vary(windows: Tensor, view: View) -> Tensor:
    """What another day, person or mounting might have given."""
    count = len(windows)
    if view.layout.kind == "image":
        warp = torch.eye(2, 3, device=windows.device) + windows.new_empty(count, 2, 3).normal_(
            0, 0.07
        )
        grid = affine_grid(warp, list(windows.shape), align_corners=False)
        moved = grid_sample(windows, grid, "nearest", "border", align_corners=False)
        return moved * _log_uniform(windows, 0.85, 1.18)
    if view.layout.kind == "spectrum":
        return windows * _log_uniform(windows, 0.8, 1.25)
    mean = windows.mean(2, keepdim=True)
    liveliness = torch.randn_like(mean) * 0.05 + torch.randn_like(mean[:, :1]) * _LIVELINESS
    return mean + (windows - mean) * liveliness.exp()


def break_some(windows: Tensor, view: View, share: float) -> tuple[Tensor, Tensor]:
    """The batch with a fault in `share` of its windows, and each one's index in `DIAGNOSES`."""
    diagnoses = torch.zeros(len(windows), dtype=torch.long, device=windows.device)
    chosen = torch.randperm(len(windows), device=windows.device)[: round(share * len(windows))]
    if len(chosen):
        windows = windows.clone()
        windows[chosen], diagnoses[chosen] = break_all(windows[chosen], view)
    return windows, diagnoses


def break_all(windows: Tensor, view: View) -> tuple[Tensor, Tensor]:
    """Every window with a fault of a random kind, some of them beginning part-way through."""
    spectral = view.layout.kind == "spectrum"
    time_axis = 1 if view.layout.kind == "image" else windows.ndim - 1
    length = windows.shape[time_axis]
    time = torch.linspace(0, 1, length, device=windows.device)
    time = time.reshape([length if axis == time_axis else 1 for axis in range(windows.ndim)])
    onset = _uniform(windows, -0.8, 0.7).clamp(min=0)
    scale = view.scale[..., None] if spectral else view.scale
    # In a spectrum, only the first row is a level; the rest are amplitudes around it.
    levels = torch.ones_like(windows[:1, :1, :, :1] if spectral else windows[:1, :1, :1])
    levels[:, :, 1:] = 0 if spectral else 1

    at_onset = (onset * (length - 1)).long().expand_as(windows.narrow(time_axis, 0, 1))
    held = windows.gather(time_axis, at_onset) * levels * (_uniform(windows, 0, 1) < 0.6)
    channels = windows[:, :1, :1, :1] if time_axis == 1 else windows.narrow(2, 0, 1)
    channels = channels.narrow(time_axis, 0, 1)
    direction = torch.where(_uniform(windows, 0, 1) < 0.5, _sign(onset), _sign(channels))
    size = torch.where(_uniform(windows, 0, 1) < 0.5, _own_level(windows, view), scale)
    # A drift that began before the window has already gone some way.
    ramp = (time - onset) * _log_uniform(windows, 0.7, 4) + (onset == 0) * _uniform(
        windows, 0, 2
    ) ** 3
    faults = {
        "noisy": add_noise(windows, view),
        "flat": held,
        "gain": windows * _log_uniform(windows, 2.5, 12) ** _sign(onset),
        "drift": windows + direction * ramp * size * levels,
    }
    diagnoses = torch.randint_like(onset, 1, len(DIAGNOSES)).long()
    for name, faulty in faults.items():
        windows = torch.where(
            (diagnoses == DIAGNOSES.index(name)) & (time >= onset), faulty, windows
        )
    return windows, diagnoses.flatten()


def add_noise(windows: Tensor, view: View) -> Tensor:
    """White noise about as strong as this window's signal, or as the sensor's usual one."""
    strength, scale = _log_uniform(windows, 0.6, 4), view.scale
    image = view.layout.kind == "image"
    own = _uniform(windows, 0, 1) < 0.5
    if view.layout.kind == "spectrum":
        power = windows[:, :, 1:].square().mean((2, 3), keepdim=True)
        usual = scale[..., None].square() * white_noise_power(view.layout)
        noise = (
            torch.where(own, power, usual) * (strength * (torch.randn_like(windows) / 4).exp()) ** 2
        )
        bands = (windows.square() + noise).sqrt()[:, :, 1:]
        return torch.cat([windows[:, :, :1], bands], 2)
    level = torch.where(own, _own_level(windows, view), scale)
    if image:  # Shrinking an image averages its noise away, down to this much.
        shrunk = math.sqrt(math.prod(view.layout.shape[1:]) / math.prod(view.layout.source))
        level = level * _log_uniform(windows, max(shrunk, 0.1), 1.001)
    return windows + torch.randn_like(windows) * level * strength


def _own_level(windows: Tensor, view: View) -> Tensor:
    """The root mean square of each channel in each window."""
    if view.layout.kind == "spectrum":
        return view.scale[..., None] + windows[:, :, :1].mean(3, keepdim=True).abs()
    axes = (1, 2, 3) if view.layout.kind == "image" else (2,)
    return windows.square().mean(axes, keepdim=True).sqrt() + view.scale / 30
