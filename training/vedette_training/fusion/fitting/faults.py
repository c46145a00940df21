"""Faults in training windows.

These act on shaped windows and share no code with the injector that evaluation uses.
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from fusion_node.front_ends.spectrum import white_noise_power
from fusion_node.health.detector import DIAGNOSES
from fusion_node.health.rule import Cause
from vedette_training.fusion.fitting import cameras
from vedette_training.fusion.fitting.draws import either, log_uniform, uniform
from vedette_training.fusion.networks.views import View


def _sign(like: Tensor) -> Tensor:
    return torch.randn_like(like).sign()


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
    time_axis = 1 if view.layout.is_picture else windows.ndim - 1
    length = windows.shape[time_axis]
    time = torch.linspace(0, 1, length, device=windows.device)
    time = time.reshape([length if axis == time_axis else 1 for axis in range(windows.ndim)])
    onset = uniform(windows, -0.8, 0.7).clamp(min=0)
    scale = view.scale[..., None] if spectral else view.scale
    # In a spectrum, only the first row is a level; the rest are amplitudes around it.
    levels = torch.ones_like(windows[:1, :1, :, :1] if spectral else windows[:1, :1, :1])
    levels[:, :, 1:] = 0 if spectral else 1

    at_onset = (onset * (length - 1)).long().expand_as(windows.narrow(time_axis, 0, 1))
    held = windows.gather(time_axis, at_onset) * levels * (uniform(windows, 0, 1) < 0.6)
    channels = windows[:, :1, :1, :1] if time_axis == 1 else windows.narrow(2, 0, 1)
    channels = channels.narrow(time_axis, 0, 1)
    direction = torch.where(uniform(windows, 0, 1) < 0.5, _sign(onset), _sign(channels))
    size = torch.where(uniform(windows, 0, 1) < 0.5, _own_level(windows, view), scale)
    # A drift that began before the window has already gone some way.
    ramp = (time - onset) * log_uniform(windows, 0.7, 4) + (onset == 0) * uniform(
        windows, 0, 2
    ) ** 3
    if view.layout.kind == "image":  # A covered lens still shows the sensor's own noise.
        dark = _own_level(windows, view) * uniform(windows, 0, 0.3)
        held = either(held, dark * (1 + 0.2 * torch.randn_like(windows)), 0.7)
    faults = {
        Cause.NOISY: add_noise(windows, view, 0.6 * 50 ** uniform(windows, 0, 1) ** 1.5),
        Cause.FLAT: held,
        Cause.GAIN: windows * log_uniform(windows, 2.5, 12) ** _sign(onset),
        Cause.DRIFT: windows + direction * ramp * size * levels,
    }
    if not spectral:
        faults[Cause.NOISY] = either(faults[Cause.NOISY], _interfered(windows, view, time), 0.7)
        faults[Cause.DISTORTED] = _distorted(windows, view)
    if view.layout.kind == "camera":
        faults |= _camera_faults(windows, view, faults)
    diagnoses, broken = torch.randint_like(onset, 1, len(faults) + 1).long(), windows
    for cause, faulty in faults.items():
        chosen = (diagnoses == DIAGNOSES.index(cause)) & (time >= onset)
        broken = torch.where(chosen, faulty, broken)
    # A steady signal that sticks, or a quiet one that is clipped, is still a healthy one.
    changed = ((broken - windows).abs() > 1e-4 * scale).flatten(1).any(1)
    return broken, diagnoses.flatten() * changed


def _camera_faults(windows: Tensor, view: View, usual: dict[Cause, Tensor]) -> dict[Cause, Tensor]:
    """The usual faults, where a camera's differ. A darker picture is no fault of an 8-bit one."""
    layout, level = view.layout, _own_level(windows, view)
    held = usual[Cause.FLAT]
    frozen = torch.cat([held[:, :-1], windows[:, -1:] * held.any((1, 2, 3), keepdim=True)], 1)
    noisy = windows + cameras.grain(windows, layout) * level * log_uniform(windows, 0.3, 4)
    faults = usual | {
        Cause.FLAT: either(frozen, cameras.covered(windows, layout, level), 0.6),
        Cause.NOISY: either(noisy, usual[Cause.NOISY]),
        Cause.DISTORTED: either(cameras.defocused(windows, layout), usual[Cause.DISTORTED]),
    }
    if layout.white:
        faults[Cause.GAIN] = windows * layout.white / level * log_uniform(windows, 1.3, 6)
    return {cause: cameras.exposed(faulty, layout) for cause, faulty in faults.items()}


def _interfered(windows: Tensor, view: View, time: Tensor) -> Tensor:
    """With spikes, or with a tone or flicker in the upper part of the band."""
    spikes = (
        5 * torch.randn_like(windows) * (torch.rand_like(windows) < uniform(windows, 0.01, 0.08))
    )
    cycles = time * time.numel() * uniform(windows, 0.12, 0.48) + uniform(windows, 0, 1)
    tone = (2 * math.pi * cycles).sin().expand_as(windows)
    return windows + either(spikes, tone) * _own_level(windows, view) * log_uniform(windows, 0.7, 3)


def _distorted(windows: Tensor, view: View) -> Tensor:
    """Clipped, or with some channels or part of the picture dead. A picture may be blurred."""
    image = view.layout.is_picture
    axes = (1, 2, 3) if image else (2,)
    mean, spread = windows.mean(axes, keepdim=True), windows.std(axes, keepdim=True, correction=0)
    # The range lies about this window's level, or about one that the sensor has elsewhere.
    own = uniform(windows, 0, 1) < 0.5
    elsewhere = view.centre + (mean.roll(1, 0) - view.centre) * uniform(windows, 0, 1)
    middle = torch.where(own, mean, elsewhere)
    reach = torch.where(own, spread, view.scale) * uniform(windows, 0.2, 1)
    clipped = windows.clamp(middle - reach, middle + reach)
    if not image:
        order = torch.rand_like(mean)
        return either(clipped, windows * ((order > 0.3) & (order > order.amin(1, True))), 0.6)
    down, across = (torch.linspace(0, 1, size, device=windows.device) for size in windows.shape[2:])
    place = torch.where(own, across, down[:, None]) - uniform(windows, 0, 1).round()
    partial = windows * (place.abs() > uniform(windows, 0.3, 0.7))
    blurred = avg_pool2d(windows, 5, 1, 2, count_include_pad=False)
    return either(clipped, either(partial, blurred), 1 / 3)


def add_noise(windows: Tensor, view: View, strength: Tensor | None = None) -> Tensor:
    """With white noise of `strength` (or 0.6 to 4) times this window's level, or the usual one."""
    strength = log_uniform(windows, 0.6, 4) if strength is None else strength
    scale = view.scale
    image = view.layout.is_picture
    own = uniform(windows, 0, 1) < 0.5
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
        level = level * log_uniform(windows, max(shrunk, 0.1), 1.001)
    return windows + torch.randn_like(windows) * level * strength


def _own_level(windows: Tensor, view: View) -> Tensor:
    """The root mean square of each channel in each window."""
    if view.layout.kind == "spectrum":
        return view.scale[..., None] + windows[:, :, :1].mean(3, keepdim=True).abs()
    axes = (1, 2, 3) if view.layout.is_picture else (2,)
    return windows.square().mean(axes, keepdim=True).sqrt() + view.scale / 30
