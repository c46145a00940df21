"""A window's samples as the fixed-size array that a generator network reads."""

from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vedette_core.arrays import Array, Floats, Ints
from vedette_core.config.rig import Sensor
from vedette_core.config.settings import Settings
from vedette_core.units import SECOND

LONGEST_SERIES = 512
SPECTRUM_FRAMES = 32
SPECTRUM_BANDS = 32
IMAGE_FRAMES = 10
IMAGE_PIXELS = 1024
_LONGEST_HOLD = 4.5  # Periods.


class Layout(Settings):
    """What one sensor's windows look like. `samples` is their count at the declared rate.

    series: (channels, samples).
    spectrum: (channels, 1 + bands, frames); each frame's mean, then its bands' amplitudes.
    image: (frames, height, width), grey. `source` is the camera's own (height, width).
    """

    kind: Literal["series", "spectrum", "image"]
    shape: tuple[int, ...]
    samples: int
    source: tuple[int, ...]


def choose_layout(sensor: Sensor, window_ns: int, example: Array) -> Layout:
    """The layout for a sensor, given the values of one of its messages."""
    samples = max(1, round(sensor.rate * window_ns / SECOND))
    if sensor.kind == "image":
        scale = min(1.0, (IMAGE_PIXELS / example.size) ** 0.5)
        size = tuple(max(1, round(side * scale)) for side in example.shape)
        shape = (min(samples, IMAGE_FRAMES), *size)
        return Layout(kind="image", shape=shape, samples=samples, source=example.shape)
    channels = example.shape[-1]
    if samples <= LONGEST_SERIES:
        return Layout(kind="series", shape=(channels, samples), samples=samples, source=(channels,))
    shape = (channels, 1 + len(_analysis(samples)[2]), SPECTRUM_FRAMES)
    return Layout(kind="spectrum", shape=shape, samples=samples, source=(channels,))


def shrink_image(image: Array, layout: Layout) -> Floats:
    """A grey (height, width) image at the layout's size, as float32."""
    height, width = layout.shape[1:]
    if image.shape == (height, width):
        return image.astype(np.float32)
    import cv2  # Only cameras pay for OpenCV's memory and start-up.

    # Averaging over areas cannot alias, and is several times faster by a whole factor.
    factor = min(image.shape[0] // height, image.shape[1] // width) // 4
    if factor > 1 and image.dtype in (np.uint8, np.uint16):
        image = cv2.resize(image, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    small = cv2.resize(image.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)
    return small.astype(np.float32, copy=False)


def shape_window(samples: Floats, layout: Layout) -> Floats:
    """`samples` is (n, channels) or (n, height, width) in stamp order, for any n above zero."""
    if layout.kind == "image":
        return _fit(samples[-layout.shape[0] :], layout.shape[0])
    samples = _fit(samples, layout.samples).T
    return samples if layout.kind == "series" else _spectrum(samples)


def hold_across_gaps(samples: Floats, periods: Floats) -> Floats:
    """`samples` (n, channels), each repeated until the next, given the n - 1 steps in periods.

    A slow or lossy sensor thus keeps its pitch. A long gap is spliced: held, it would look stuck.
    """
    lengths = np.where(periods > _LONGEST_HOLD, 1, np.maximum(periods, 1))
    ends = np.rint(np.cumsum(np.append(lengths, 1))).astype(np.intp)
    return np.repeat(samples, np.diff(ends, prepend=0), axis=0)


def white_noise_power(layout: Layout) -> float:
    """About the squared amplitude that white noise of unit variance has in each band."""
    return 1.5 * (SPECTRUM_FRAMES // 2) / layout.samples  # A Hann taper is 1.5 bins wide.


def _fit(samples: Floats, length: int) -> Floats:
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
