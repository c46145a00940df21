"""A fine mel spectrogram of sound or vibration, and statistics of its texture.

Sounds are largely told apart by time averages of their bands' envelopes (McDermott and Simoncelli
2011). Sizes follow from the number of samples alone, so any rate is served. Spectrograms are
(channels, bands, frames), as power relative to each channel's peak.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vedette_core.arrays import Array, Floats

# With more channels than this, the statistics of neighbouring channels are averaged.
_MOST_GROUPS = 6
_MOST_BANDS, _COARSE_BANDS, _CEPSTRA, _OCTAVES = 64, 8, 20, 8
# The mel scale turns from linear to logarithmic at 700 Hz: this bin, of 32 ms frames.
_CORNER_BIN = 22.4
_RANGE_DB = 80
_LOUDNESS_EXPONENT = 0.15  # Of power, as the cochlea compresses it.
_SHORT_FRAMES = 8  # In a frame of the spectrogram.


@lru_cache
def count_statistics(channels: int, samples: int) -> int:
    """How many statistics `analyse` gives."""
    return min(channels, _MOST_GROUPS) * len(analyse(np.zeros((1, samples), np.float32))[0])


def analyse(channels: Floats) -> tuple[Floats, Floats]:
    """Statistics (n,) and a picture (bands, frames) in 0..1, from (channels, samples).

    Only two statistics of each channel depend on its gain, and the picture does not.
    """
    motion = channels - channels[:, :1]  # So that a constant is exact silence.
    motion -= motion.mean(1, keepdims=True)
    peak = np.abs(motion).max(1, keepdims=True) + np.float32(1e-20)
    motion /= peak
    frame = 2 ** math.ceil(math.log2(2 * math.sqrt(channels.shape[1])))
    power = _mel_power(motion, frame, min(_MOST_BANDS, frame // 4))
    loudest = power.max((1, 2))[:, None] + 1e-12
    power /= loudest[..., None]
    picture = _decibels(power)
    # Frames count by their loudness, so that a short sound is not lost in the silence around it.
    weights = power.sum(1, keepdims=True) ** (2 * _LOUDNESS_EXPONENT) + 1e-12
    parts = [
        2 * np.log(peak) + np.log(loudest),
        2 * np.log(peak) + np.log(loudest * power.mean((1, 2))[:, None] + 1e-12),
        *_bands(power, picture),
        *_timbre(picture, weights / weights.sum(2, keepdims=True)),
        *_modulation(power**_LOUDNESS_EXPONENT),
        *_crackle(_mel_power(motion, frame // _SHORT_FRAMES, min(_COARSE_BANDS, frame // 32))),
    ]
    statistics = np.concatenate([part.reshape(len(channels), -1) for part in parts], 1)
    groups = np.array_split(statistics, min(len(channels), _MOST_GROUPS))
    return np.concatenate([group.mean(0) for group in groups], dtype=np.float32), picture.mean(0)


def _mel_power(channels: Floats, frame: int, bands: int) -> Floats:
    taper, filters = _filter_bank(frame, bands)
    spectra = np.fft.rfft(sliding_window_view(channels, frame, axis=1)[:, :: frame // 2] * taper)
    power = (spectra.real**2 + spectra.imag**2).astype(np.float32, copy=False)
    return filters @ power.transpose(0, 2, 1)


@lru_cache
def _filter_bank(frame: int, bands: int) -> tuple[Floats, Floats]:
    """A Hann taper, and triangular filters (bands, bins), none narrower than a bin."""
    taper, bins = np.hanning(frame + 2)[1:-1], np.arange(frame // 2 + 1)
    corner = min(_CORNER_BIN, frame / 8)
    edges = corner * np.expm1(np.linspace(0, np.log1p(bins[-1] / corner), bands + 2))[:, None]
    widths, offsets = np.diff(edges, axis=0).clip(min=1), bins - edges[1:-1]
    filters = np.minimum(1 + offsets / widths[:-1], 1 - offsets / widths[1:]).clip(min=0)
    filters /= filters.sum(1, keepdims=True) * np.square(taper).sum()
    return taper.astype(np.float32), filters.astype(np.float32)


@lru_cache
def _cosines(bands: int) -> Floats:
    """The discrete cosine transform over the bands, as a matrix."""
    phase = np.outer(np.arange(bands), np.arange(bands) + 0.5) * np.pi / bands
    return (np.cos(phase) * np.sqrt(2 / bands)).astype(np.float32)


def _decibels(relative: Floats) -> Floats:
    """0 at the bottom of the range, and 1 at the peak."""
    return 1 + np.log10(relative + 10 ** (-_RANGE_DB / 10)) * (10 / _RANGE_DB)


def _merge(by_band: Array, bands: int) -> Array:
    return by_band.reshape(len(by_band), bands, -1, *by_band.shape[2:]).mean(2)


def _octaves(power: Floats, axis: int) -> Floats:
    """Sums over geometrically widening stretches of an axis, less its first element."""
    edges = np.unique(np.geomspace(1, power.shape[axis], _OCTAVES + 1).round().astype(np.intp))
    return np.add.reduceat(power, edges[:-1], axis)


def _bands(power: Floats, picture: Floats) -> list[Floats]:
    """Each band's mean power, and the mean, spread, peak and restlessness of its level."""
    change = np.abs(np.diff(picture)).mean(2)
    parts = _decibels(power.mean(2)), picture.mean(2), picture.std(2), picture.max(2), change
    return [_merge(part, power.shape[1] // 2) for part in parts]


def _timbre(picture: Floats, weights: Floats) -> list[Floats]:
    """The cepstra's means, spreads and changes; how ridged the spectrum is, and how steadily."""

    def mean(values: Floats) -> Floats:
        return (values * weights[..., -values.shape[2] :]).sum(2)

    cepstra = _cosines(picture.shape[1])[:_CEPSTRA] @ picture
    centre = mean(cepstra)
    ridges = np.diff(picture, axis=1, append=picture[:, -1:])
    depth = _merge(mean(ridges**2), _COARSE_BANDS) + 1e-5
    return [
        centre,
        np.log(mean((cepstra - centre[..., None]) ** 2) + 1e-5),
        np.log(mean(np.diff(cepstra) ** 2) + 1e-5),
        np.log(depth),
        _merge(mean(ridges[..., 1:] * ridges[..., :-1]), _COARSE_BANDS) / depth,
    ]


def _modulation(loudness: Floats) -> list[Floats]:
    """How fast the envelopes beat: in each coarse band, and at each scale across the bands."""
    beats = np.fft.rfft(loudness)
    by_band = _octaves(np.abs(_merge(beats, _COARSE_BANDS)) ** 2, 2)
    by_scale = _octaves(_octaves(np.abs(_cosines(loudness.shape[1]) @ beats) ** 2, 2), 1)
    shares = by_band / (by_band.sum(2, keepdims=True) + 1e-9)
    return [np.log(shares + 1e-3), np.log(by_scale + 1e-5)]


def _crackle(short: Floats) -> list[Floats]:
    """How impulsive each band is within the spectrogram's frames, from much shorter ones."""
    short = short / (short.mean(2, keepdims=True) + 1e-14) + 1e-6
    count = short.shape[2] // _SHORT_FRAMES
    blocks = short[..., : count * _SHORT_FRAMES].reshape(*short.shape[:2], count, _SHORT_FRAMES)
    crest = np.log(blocks.max(3) / blocks.mean(3))
    return [crest.mean(2), crest.std(2), np.log((short**2).mean(2) + 0.1)]
