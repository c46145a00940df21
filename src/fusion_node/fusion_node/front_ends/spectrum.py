"""Sound and vibration, which the generator reads as a spectrogram."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fusion_node.front_ends.front_end import FrontEnd
from fusion_node.front_ends.layout import Layout
from fusion_node.front_ends.series import fit_length
from fusion_node.front_ends.texture import analyse, count_statistics
from vedette_core.arrays import Floats, Ints

SPECTRUM_FRAMES = 32
SPECTRUM_BANDS = 32


def spectrum_layout(channels: int, samples: int) -> Layout:
    """The layout of a window that holds this many samples."""
    shape = (channels, 1 + len(_analysis(samples)[2]), SPECTRUM_FRAMES)
    features = count_statistics(channels, samples)
    return Layout(
        kind="spectrum",
        shape=shape,
        samples=samples,
        source=(channels,),
        features=features,
        encodings=1,
    )


class Spectrum(FrontEnd):
    """Each channel's level and its bands' amplitudes, frame by frame.

    The features are statistics of a finer spectrogram, then what the encoder sees in its picture.
    """

    def window(self, samples: Floats) -> Floats:
        """(channels, 1 + bands, frames), flat before any features, from (n, channels)."""
        channels = fit_length(samples, self.layout.samples).T
        signal = _spectrum(channels)
        if not self.layout.features:
            return signal
        statistics, picture = analyse(np.ascontiguousarray(channels, np.float32))
        parts = [signal.ravel(), statistics]
        if self.encoder:
            parts.append(self.encoder(np.repeat(picture[None, ..., None], 3, 3))[0])
        return np.concatenate(parts)


def white_noise_power(layout: Layout) -> float:
    """About the squared amplitude that white noise of unit variance has in each band."""
    return 1.5 * (SPECTRUM_FRAMES // 2) / layout.samples  # A Hann taper is 1.5 bins wide.


@lru_cache
def _analysis(samples: int) -> tuple[Floats, Ints, Ints, Ints]:
    """The taper, the frames' starts, and the bands' first bins and widths."""
    half_overlapped = 2 * samples // (SPECTRUM_FRAMES + 1)
    step = 2 ** max(0, half_overlapped.bit_length() - 3)  # Lengths that the FFT is quick at.
    length = half_overlapped // step * step
    taper = np.hanning(length + 2)[1:-1]
    starts = np.linspace(0, samples - length, SPECTRUM_FRAMES).astype(np.intp)
    bins = length // 2 + 1
    bands = min(SPECTRUM_BANDS, bins - 1)
    # Bands widen geometrically, and none is narrower than one bin.
    edges = np.arange(bands + 1) + np.geomspace(1, bins - bands, bands + 1).round().astype(np.intp)
    return (taper / taper.sum()).astype(np.float32), starts, edges[:-1], np.diff(edges)


def _spectrum(channels: Floats) -> Floats:
    taper, starts, first_bins, widths = _analysis(channels.shape[1])
    frames = sliding_window_view(channels, len(taper), axis=1)[:, starts]
    # Measuring from a sample of the signal makes a constant come out as exact silence.
    origin = channels[:, :1, None]
    frames = frames - origin
    mean = (frames @ taper)[..., None]
    power = np.abs(np.fft.rfft((frames - mean) * taper)) ** 2
    amplitude = np.sqrt(np.add.reduceat(power, first_bins, axis=2) / widths)
    return np.concatenate([mean + origin, amplitude], axis=2, dtype=np.float32).transpose(0, 2, 1)
