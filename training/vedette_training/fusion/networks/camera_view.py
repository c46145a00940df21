"""The view of a camera's windows. Its statistics tell of the picture, and hardly of what is in it.

All but the level are ratios, so they stay as they are while the light fades.
"""

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from vedette_training.fusion.networks.views import (
    ImageView,
    differences,
    log_rms,
    share_true,
)

_GRID = 3
_PICTURE = (1, 2, 3)


class CameraView(ImageView):
    """Windows are (batch, frames + 1, height, width): thumbnails, and then a close-up."""

    def plain(self, windows: Tensor) -> Tensor:
        """The standardised thumbnails."""
        return super().plain(windows[:, :-1])

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Maps as an image's, statistics of the picture's quality and layout, and of change."""
        maps, _, extras = super().forward(windows)
        frames, close_up = (windows / self.scale).split([self.layout.frames, 1], 1)
        levels = frames.mean((2, 3), keepdim=True)
        first, last = (frames - levels)[:, :1], (frames - levels)[:, -1:]
        contrast, level = log_rms(last, _PICTURE), log_rms(levels, _PICTURE)
        steps = differences(frames, 1)
        high, low = frames[:, -1:].amax((2, 3), True), frames[:, -1:].amin((2, 3), True)
        statistics = [
            level,
            contrast - level,
            contrast - log_rms(first, _PICTURE),
            log_rms(levels[:, -1:], _PICTURE) - log_rms(levels[:, :1], _PICTURE),
            log_rms(differences(levels, 1), _PICTURE) - level,
            log_rms(steps[:, -1:], _PICTURE) - contrast,
            # A codec may repeat some frames, but only a frozen camera repeats them all.
            (share_true(steps.abs().amax((2, 3)) > 0, 1) + 0.01).log(),
            share_true((frames[:, -1:] == high) | (frames[:, -1:] == low), _PICTURE),
            _roughness(last) - contrast,
            *_focus(close_up, contrast, level),
        ]
        layout = self._cells(last[:, 0]) / contrast.exp()[:, None]
        return maps, torch.cat([torch.stack(statistics, 1), layout], 1), extras

    def _cells(self, scene: Tensor) -> Tensor:
        """The means of a grid's cells, which a fixed camera keeps until it is turned away."""
        down, across = (
            one_hot(torch.arange(side, device=scene.device) * _GRID // side).float()
            for side in self.layout.shape[1:]
        )
        return ((down / down.sum(0)).T @ scene @ (across / across.sum(0))).flatten(1)


def _roughness(pictures: Tensor) -> Tensor:
    return (
        log_rms(differences(pictures, 2), _PICTURE) + log_rms(differences(pictures, 3), _PICTURE)
    ) / 2


def _focus(close_up: Tensor, contrast: Tensor, level: Tensor) -> list[Tensor]:
    """How strong the close-up is, how steep its steepest edge, and how grainy."""
    detail = close_up - close_up.mean((2, 3), keepdim=True)
    strength = log_rms(detail, _PICTURE)
    extent = log_rms(detail.amax((2, 3)) - detail.amin((2, 3)), 1)
    slopes = [differences(detail, axis).abs().amax((2, 3)) for axis in (2, 3)]
    grain = log_rms(differences(differences(detail, 2), 3), _PICTURE)
    return [
        strength - contrast,
        log_rms(torch.maximum(*slopes), 1) - extent,
        _roughness(detail) - strength,
        grain - strength,
        grain - level,
    ]
