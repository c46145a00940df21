"""Healthy variety in training windows: what another day, person, mount or link might have given."""

import math

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample, normalize

from vedette_training.fusion.fitting.cameras import at_dusk, exposed
from vedette_training.fusion.fitting.draws import either, log_uniform, uniform
from vedette_training.fusion.networks.views import View

# The spread, in natural logarithms, of how strongly a signal moves about its level.
_LIVELINESS = 0.15
_LOSSY_SHARE = 0.1


def vary(windows: Tensor, view: View) -> Tensor:
    """A batch of one sensor's windows, changed in ways that keep their class."""
    if view.layout.kind == "image":
        return _shifted(windows) * log_uniform(windows, 0.85, 1.18)
    if view.layout.kind == "camera":
        moved = torch.cat([_shifted(windows[:, :-1]), windows[:, -1:]], 1)
        return exposed(at_dusk(moved * log_uniform(windows, 0.85, 1.18), view.layout), view.layout)
    if view.layout.kind == "spectrum":
        return windows * log_uniform(windows, 0.8, 1.25)
    # The tolerated angle is then a typical one, and not the extreme.
    windows = _lose_samples(turn(windows, view, 2 * view.mount.tolerance))
    mean = windows.mean(2, keepdim=True)
    liveliness = torch.randn_like(mean) * 0.05 + torch.randn_like(mean[:, :1]) * _LIVELINESS
    return mean + (windows - mean) * liveliness.exp()


def _shifted(frames: Tensor) -> Tensor:
    shift = frames.new_empty(len(frames), 2, 3).normal_(0, 0.07)
    warp = torch.eye(2, 3, device=frames.device) + shift
    grid = affine_grid(warp, list(frames.shape), align_corners=False)
    return grid_sample(frames, grid, "nearest", "border", align_corners=False)


def turn(windows: Tensor, view: View, most_degrees: float = 180) -> Tensor:
    """Each window with its vectors rotated together about a random axis (Rodrigues' formula).

    A spectrum is left as it is: its amplitudes have lost the phases that a rotation needs.
    """
    if view.layout.kind != "series" or not len(view.vectors):
        return windows
    axis = normalize(torch.randn_like(windows[:, :3, :1]), dim=1)[:, None]
    angle = uniform(windows, 0, math.radians(most_degrees))[:, None]
    vectors = windows[:, view.vectors]
    along = axis * (axis * vectors).sum(2, keepdim=True)
    across = torch.linalg.cross(axis, vectors, dim=2)
    turned = windows.clone()
    turned[:, view.vectors] = along + (vectors - along) * angle.cos() + across * angle.sin()
    return turned


def _lose_samples(windows: Tensor) -> Tensor:
    """Some windows as a slow or a lossy sensor gives them, each sample held until the next."""
    steps = torch.arange(windows.shape[2], device=windows.device)
    kept = uniform(windows, 0.5, 0.85)
    slow = (steps * kept).floor() > ((steps - 1) * kept).floor()
    lossy = torch.rand_like(windows[:, :1]) < kept
    came = either(slow.float(), lossy.float()).bool() | (uniform(windows, 0, 1) > _LOSSY_SHARE)
    return windows.gather(2, (steps * came).cummax(2).values.expand_as(windows))
