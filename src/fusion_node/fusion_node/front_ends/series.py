"""Slow signals, which the generator reads sample by sample."""

import numpy as np

from fusion_node.front_ends.front_end import FrontEnd
from fusion_node.front_ends.layout import Layout
from vedette_core.arrays import Floats, Ints

LONGEST_SERIES = 512
LONGEST_HOLD = 4.5  # Periods, or blocks.
# Real sensors miss their stated rate by a few percent, and always did so in training too.
PITCH_TOLERANCE = 0.05
_FEWEST_STEPS = 3
_STAMP_JITTER = 0.25  # Blocks.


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
    lengths = np.where(periods > LONGEST_HOLD, 1, np.maximum(periods, 1))
    ends = np.rint(np.cumsum(np.append(lengths, 1))).astype(np.intp)
    return np.repeat(samples, np.diff(ends, prepend=0), axis=0)


def place_samples(samples: Floats, periods: Floats) -> Floats | None:
    """As `hold_across_gaps`, but true to the mean rate through jitter, and for a fast sensor too.

    None if the sensor keeps to its declared rate between its long gaps, or sends in bursts.
    """
    is_short = periods <= LONGEST_HOLD
    pace = periods[is_short].mean() if is_short.sum() >= _FEWEST_STEPS else 1
    if pace > 1 + PITCH_TOLERANCE:
        # An early sample is not dropped, so the late ones are held for that much less.
        late = np.where(is_short, np.maximum(periods - 1, 0), 0)
        return hold_across_gaps(samples, 1 + late * (pace - 1) / late[is_short].mean())
    if pace < 1 - PITCH_TOLERANCE and np.median(periods) > pace / 2 and is_short.all():
        return _resample(samples, max(1, round(len(samples) * pace)))
    return None


def place_blocks(blocks: list[Floats], lengths: Ints, periods: Floats) -> Floats:
    """A waveform's n blocks (samples, channels) at the declared rate and at their own times.

    `lengths` are the whole lengths of all but the last, and `periods` the steps between their
    stamps. Blocks whose stamps follow no steady clock are only spliced.
    """
    if len(lengths) < _FEWEST_STEPS or not lengths.all():
        return np.concatenate(blocks)
    ratios = periods / lengths
    pace = np.quantile(ratios, 0.25)
    whole = np.rint(ratios / pace) if 0.5 < pace < 1.9 else np.zeros(len(ratios))
    if not whole.all() or np.abs(ratios / pace - whole).max() > _STAMP_JITTER:
        return np.concatenate(blocks)
    # A lost block is filled with the mirror image of the one before it, which has its pitch.
    lost = np.where(whole > LONGEST_HOLD, 0, (whole - 1) * lengths).astype(np.intp)
    filled = [
        np.pad(block, ((0, count), (0, 0)), "symmetric") if count and len(block) else block
        for block, count in zip(blocks, (*lost, 0), strict=True)
    ]
    samples = np.concatenate(filled)
    pace = periods.sum() / (whole * lengths).sum()
    return samples if abs(pace - 1) < 0.01 else _resample(samples, round(len(samples) * pace))


def fit_length(samples: Floats, length: int) -> Floats:
    """Exactly `length` samples.

    Samples are spliced and mirrored, not interpolated: interpolation dulls vibration by an
    amount that depends on the phase of the stamps, and makes a gap look like a stuck sensor.
    """
    count = len(samples)
    if count > 1.25 * length + 1:
        return _resample(samples, length)
    if count >= length:
        return samples[count - length :]
    position = np.arange(length - 1, -1, -1) % (2 * count)
    return samples[np.maximum(count - 1 - position, position - count)]


def _resample(samples: Floats, length: int) -> Floats:
    """Drop everything above the new Nyquist frequency; mirroring keeps the ends from ringing."""
    spectrum = np.fft.rfft(np.concatenate([samples, samples[::-1]]), axis=0)[:length]
    fitted = np.fft.irfft(spectrum, 2 * length, axis=0)[:length] * (length / len(samples))
    return fitted.astype(np.float32)
