"""Two views of a batch of windows: maps for the convolutions, and statistics of the signal.

They are part of the exported graph, so training and the nodes cannot come to differ.
"""

import math

import torch
from torch import Tensor, nn

from fusion_node.front_ends.layout import Layout
from vedette_training.fusion.data.store import Mount

# Statistics of sensors with more channels than this are averaged over neighbouring channels.
_GROUPS = 12
_TINY = 1e-3


def log_rms(values: Tensor, dim: int | tuple[int, ...]) -> Tensor:
    return 0.5 * (values.square().mean(dim) + _TINY**2).log()


def differences(values: Tensor, dim: int) -> Tensor:
    length = values.shape[dim]
    if length == 1:
        return values * 0
    return values.narrow(dim, 1, length - 1) - values.narrow(dim, 0, length - 1)


def share_true(condition: Tensor, dim: int | tuple[int, ...]) -> Tensor:
    return condition.float().mean(dim)


def _compress(values: Tensor) -> Tensor:
    """Nearly linear for usual values, and bounded, so that a fault cannot swamp a network."""
    return 6 * torch.tanh(values / 6)


def _ends(values: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    """The first and the last quarter, whose difference shows a fault that has just begun."""
    length = int(values.shape[dim])  # Traced for export, a negative quotient rounds wrongly.
    quarter = -(-length // 4)
    return values.narrow(dim, 0, quarter), values.narrow(dim, length - quarter, quarter)


class View(nn.Module):
    """`centre` and `scale` are each channel's mean and deviation in healthy training windows."""

    centre: Tensor
    scale: Tensor
    groups: Tensor
    vectors: Tensor

    def __init__(self, layout: Layout, centre: Tensor, scale: Tensor, mount: Mount) -> None:
        super().__init__()
        self.mount = mount
        self.register_buffer("vectors", torch.tensor(mount.vectors).long().reshape(-1, 3))
        self.layout = layout
        self.register_buffer("centre", centre[:, None])
        self.register_buffer("scale", scale[:, None])
        channels = len(centre)
        members = nn.functional.one_hot(torch.arange(channels) * min(channels, _GROUPS) // channels)
        self.register_buffer("groups", (members / members.sum(0)).T)

    def plain(self, windows: Tensor) -> Tensor:
        """The windows standardised and no more, as (batch, maps, height, width)."""
        raise NotImplementedError

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Maps as in `plain`, statistics that tell of health, and further features."""
        raise NotImplementedError

    def _grouped(self, by_channel: Tensor) -> Tensor:
        return (self.groups @ by_channel).flatten(1)


class SeriesView(View):
    """The view of windows that are (batch, channels, samples)."""

    fourier: Tensor
    ramp: Tensor

    def __init__(self, layout: Layout, centre: Tensor, scale: Tensor, mount: Mount) -> None:
        super().__init__(layout, centre, scale, mount)
        frame = min(layout.shape[1], 64)
        phase = torch.outer(torch.arange(frame), torch.arange(1, frame // 2 + 2)) * 2 * math.pi
        taper = torch.hann_window(frame + 2, periodic=False)[1:-1, None]
        waves = torch.cat([(phase / frame).cos(), (phase / frame).sin()], 1)
        self.register_buffer("fourier", waves * taper / taper.norm())
        ramp = torch.arange(layout.shape[1]) - (layout.shape[1] - 1) / 2
        self.register_buffer("ramp", ramp / ramp.square().mean().sqrt().clamp(min=_TINY))

    def plain(self, windows: Tensor) -> Tensor:
        """The standardised samples, as (batch, channels, 1, samples)."""
        return ((windows - self.centre) / self.scale)[:, :, None]

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Maps, statistics and further features: of each channel, then of each vector."""
        by_channel = self._by_channel(windows)
        if not len(self.vectors):
            return by_channel
        pairs = zip(by_channel, self._by_vector(windows), strict=True)
        maps, statistics, extras = (torch.cat(pair, 1) for pair in pairs)
        return maps, statistics, extras

    def _by_vector(self, windows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """What no rotation changes: a vector's length, and its motion along and across its mean."""
        channels = self.vectors[: _GROUPS // 3]
        vectors = windows[:, channels] / self.scale[channels].square().mean(1, True).sqrt()
        mean = vectors.mean(3, keepdim=True)
        along = ((vectors - mean) * mean / (mean.square().sum(2, True) + 1e-4).sqrt()).sum(2)
        across = ((vectors - mean).square().sum(2) - along.square()).clamp(min=_TINY**2).sqrt()
        length = (vectors.square().sum(2) + _TINY**2).sqrt()
        series = torch.cat([along, across, length], 1)
        motion = series - series.mean(2, keepdim=True)
        spread = log_rms(motion, 2)
        unit = motion / (spread.exp()[..., None] + 0.02)
        skew, peakedness = (unit.pow(3).mean(2) / 2).tanh(), log_rms(unit.square(), 2)
        return (
            unit[:, :, None],
            torch.cat([spread, log_rms(length, 2)], 1),
            torch.cat([skew, peakedness, self._log_spectrum(motion).flatten(1)], 1),
        )

    def _by_channel(self, windows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        values = self.plain(windows)[:, :, 0]
        mean = values.mean(2, keepdim=True)
        motion, steps = values - mean, differences(values, 2)
        high, low = values.amax(2, keepdim=True), values.amin(2, keepdim=True)
        spread = log_rms(motion, 2)
        raw = windows / self.scale
        (early, late), (early_steps, late_steps) = _ends(raw, 2), _ends(steps, 2)
        early_size = log_rms(early, 2)
        statistics = torch.stack(
            [
                _compress(mean[..., 0]),
                _compress((late - early).mean(2) / (early_size.exp() + 0.01)),
                log_rms(late, 2) - early_size,
                spread,
                log_rms(steps, 2),
                log_rms(late_steps, 2) - log_rms(early_steps, 2),
                share_true(steps == 0, 2),
                share_true((values == high) | (values == low), 2),
                *self._trend(motion, raw.mean(2)),
            ],
            2,
        )
        size = log_rms(windows / self.scale.mean(), (1, 2))[:, None]
        maps = torch.cat([_compress(values), motion / (spread.exp()[..., None] + 0.02)], 1)
        # A level's magnitude often matters over decades, and its sign only tells the direction.
        magnitude = (raw.mean(2).abs() + 2 * _TINY).log()
        unit = maps[:, self.layout.shape[0] :]
        peakedness = log_rms(unit.square(), 2)
        neighbour = (unit * torch.cat([unit[:, 1:], unit[:, :1]], 1)).mean(2)
        shape = torch.stack([magnitude, peakedness, neighbour], 2)
        return (
            maps[:, :, None],
            torch.cat([self._grouped(statistics), size], 1),
            self._grouped(torch.cat([shape, self._log_spectrum(motion)], 2)),
        )

    def _trend(self, motion: Tensor, level: Tensor) -> list[Tensor]:
        """The slope and the level against what a line leaves unexplained, which shows drift."""
        slope = (motion * self.ramp).mean(2)
        rest = log_rms(motion - slope[..., None] * self.ramp, 2).exp() / 8
        steepness = (1 + slope.abs() / rest).log()
        away_from_zero = steepness * torch.tanh(slope * level / rest.square() * 8)
        return [steepness, away_from_zero, (1 + level.abs() / rest).log()]

    def _log_spectrum(self, motion: Tensor) -> Tensor:
        """Welch's estimate, from two tilings of the window by frames."""
        frame, channels, length = len(self.fourier), int(motion.shape[1]), self.layout.shape[1]
        count = length // frame
        offset = max(length - count * frame, 0)
        tilings = [motion[..., start : start + count * frame] for start in sorted({0, offset})]
        frames = torch.cat(tilings, 2).reshape(-1, channels, count * len(tilings), frame)
        real, imaginary = (frames @ self.fourier).square().mean(2).chunk(2, 2)
        return 0.5 * (real + imaginary + _TINY**2).log()


class SpectrumView(View):
    """The view of windows that are (batch, channels, 1 + bands, frames)."""

    def plain(self, windows: Tensor) -> Tensor:
        """Levels and log amplitudes, as (batch, channels * (1 + bands), 1, frames)."""
        means = (windows[:, :, 0] - self.centre) / self.scale
        levels = (windows[:, :, 1:] / self.scale[..., None] + _TINY**2 * 10).log()
        return torch.cat([_compress(means)[:, :, None], levels / 2 + 2], 2).flatten(1, 2)[
            :, :, None
        ]

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Maps as in `plain`, statistics of level and spectrum, and the mean spectrum."""
        maps = self.plain(windows)
        rows = maps.reshape(-1, *self.layout.shape)
        means, levels = rows[:, :, 0], rows[:, :, 1:]
        spectrum = levels.mean(3)
        changes = levels - spectrum[..., None]
        (early_means, late_means), (early, late) = _ends(means, 2), _ends(levels, 3)
        statistics = torch.stack(
            [
                means.mean(2),
                (late_means - early_means).mean(2),
                *[part.mean(2) for part in spectrum.chunk(4, 2)],
                (late - early).mean((2, 3)),
                log_rms(changes, (2, 3)),
                log_rms(changes.mean(2), 2),
            ],
            2,
        )
        return maps, self._grouped(statistics), self._grouped(spectrum)


class ImageView(View):
    """The view of windows that are (batch, frames, height, width)."""

    def plain(self, windows: Tensor) -> Tensor:
        """The standardised frames, in the same shape."""
        return (windows - self.centre) / self.scale

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Maps of the scene and its motion, their statistics, and the change between frames."""
        frames = self.plain(windows)
        scene = frames.mean(1, keepdim=True)
        motion, steps = frames - scene, differences(frames, 1)
        level = scene.mean((2, 3), keepdim=True)
        contrast, movement = log_rms(scene - level, (2, 3)), log_rms(motion, (1, 2, 3))[:, None]
        half = frames.shape[1] // 2
        travel = motion[:, half:].mean(1, keepdim=True)
        changes = torch.cat([motion.amax(1, keepdim=True), motion.amin(1, keepdim=True), travel], 1)
        maps = torch.cat(
            [
                (scene - level) / (contrast.exp()[..., None, None] + 0.02),
                _compress(changes / (2 * movement.exp()[..., None, None] + 0.02)),
            ],
            1,
        )
        first, last = frames[:, :1], frames[:, -1:]
        first_level, last_level = first.mean((2, 3), keepdim=True), last.mean((2, 3), keepdim=True)
        high, low = scene.amax((2, 3), keepdim=True), scene.amin((2, 3), keepdim=True)
        statistics = torch.cat(
            [
                _compress(
                    torch.cat([level, high / 4, low, 4 * (last_level - first_level)], 1)
                ).flatten(1),
                _compress(last.amin((2, 3)) - first.amin((2, 3))),
                log_rms(last - last_level, (2, 3)) - log_rms(first - first_level, (2, 3)),
                contrast,
                movement,
                log_rms(steps[:, -1:], (2, 3)),
                log_rms(differences(scene, 2), (2, 3)) + log_rms(differences(scene, 3), (2, 3)),
                log_rms(differences(steps, 3), (1, 2, 3))[:, None],
                share_true((scene == high) | (scene == low), (2, 3)),
            ],
            1,
        )
        return maps, statistics, log_rms(steps, (2, 3)).mean(1, keepdim=True)
