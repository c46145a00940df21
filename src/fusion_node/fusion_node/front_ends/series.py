"""Slow signals, which the generator reads sample by sample."""

import numpy as np

from fusion_node.front_ends.front_end import FrontEnd
from fusion_node.front_ends.layout import Layout
from vedette_core.arrays import Floats

LONGEST_SERIES = 512
_LONGEST_HOLD = 4.5  # Periods.


def series_layout(channels: int, samples: int) -> Layout:
    """The layout of a window that holds this many samples."""
    return Layout(kind="series", shape=(channels, samples), samples=samples, source=(channels,))


class Series(FrontEnd):
    """The samples themselves, at the declared rate."""

    def window(self, samples: Floats) -> Floats:
        """(channels, samples), from (n, channels)."""
        return fit_length(samples, self.layout.samples).T


def hold_across_gaps(samples: Floats, periods: Floats) -> Floats:
    """`samples` (n, channels), each repeated until the next, given the n - 1 steps in periods.

    A slow or lossy sensor thus keeps its pitch. A long gap is spliced: held, it would look stuck.
    """
    lengths = np.where(periods > _LONGEST_HOLD, 1, np.maximum(periods, 1))
    ends = np.rint(np.cumsum(np.append(lengths, 1))).astype(np.intp)
    return np.repeat(samples, np.diff(ends, prepend=0), axis=0)


def fit_length(samples: Floats, length: int) -> Floats:
    """Exactly `length` samples.

    Samples are spliced and mirrored, not interpolated: interpolation dulls vibration by an
    amount that depends on the phase of the stamps, and makes a gap look like a stuck sensor.
    """
    count = len(samples)
    if count > 1.25 * length + 1:
        return _downsample(samples, length)
    if count >= length:
        return samples[count - length :]
    position = np.arange(length - 1, -1, -1) % (2 * count)
    return samples[np.maximum(count - 1 - position, position - count)]


def _downsample(samples: Floats, length: int) -> Floats:
    """Drop everything above the new Nyquist frequency; mirroring keeps the ends from ringing."""
    spectrum = np.fft.rfft(np.concatenate([samples, samples[::-1]]), axis=0)[:length]
    slower = np.fft.irfft(spectrum, 2 * length, axis=0)[:length] * (length / len(samples))
    return slower.astype(np.float32)
