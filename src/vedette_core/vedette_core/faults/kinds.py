"""The kinds of fault. Each is written once, on arrays.

A kind may use only the past, and must give the same result however its input is cut into
calls. That is what makes a fault in a whole recording equal the one in live messages.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vedette_core.arrays import Array, Bools, Floats


@dataclass
class Parameters:
    """What stays the same while a fault lasts. `window` is the sensor's, in seconds."""

    amount: float
    window: float
    rng: np.random.Generator
    donor: Array | None = None

    @cached_property
    def uniform_table(self) -> Floats:
        """Uniform numbers to look up by time or by channel, whatever the size of a call."""
        return self.rng.spawn(1)[0].random(4096)


@dataclass
class Rows:
    """Healthy float rows from inside the fault's span, and what is known of the past.

    `seconds` since the fault began, and the sensor's `mean` and `power` (mean square) so far,
    broadcast against `values`. `held` is the last healthy row. `index` counts from the onset.
    """

    values: Floats
    seconds: Floats
    index: Array
    mean: Floats
    power: Floats
    held: Floats

    @property
    def deviation(self) -> Floats:
        return np.sqrt(np.maximum(self.power - self.mean**2, 0))


@dataclass(frozen=True)
class Kind:
    """A kind changes values, loses messages (given their seconds since the onset), or is late."""

    summary: str
    amount: float | None = None
    limits: tuple[float, float] = (0, 1e6)
    change: Callable[[Rows, Parameters], Floats] | None = None
    lose: Callable[[Floats, Parameters], Bools] | None = None
    late: bool = False
    images_only: bool = False


def _gaussian(rows: Rows, params: Parameters) -> Floats:
    return params.rng.standard_normal(rows.values.shape, np.float32)


def _noise(rows: Rows, params: Parameters) -> Floats:
    deviation = np.sqrt(rows.power / 10 ** (params.amount / 10))
    return rows.values + deviation * _gaussian(rows, params)


def _stuck(rows: Rows, params: Parameters) -> Floats:
    return np.broadcast_to(rows.held, rows.values.shape)


def _zeros(rows: Rows, params: Parameters) -> Floats:
    return np.zeros_like(rows.values)


def _gain(rows: Rows, params: Parameters) -> Floats:
    return rows.values * params.amount


def _drift(rows: Rows, params: Parameters) -> Floats:
    # A picture drifts towards white. Other sensors' channels each go their own way.
    is_image = rows.values.ndim > 2
    sign = 1 if is_image else np.sign(np.resize(params.uniform_table, rows.values.shape[1]) - 0.5)
    return rows.values + sign * np.sqrt(rows.power) * params.amount * rows.seconds / params.window


def _clipping(rows: Rows, params: Parameters) -> Floats:
    reach = params.amount * rows.deviation
    return np.clip(rows.values, rows.mean - reach, rows.mean + reach)


def _covered(rows: Rows, params: Parameters) -> Floats:
    return np.sqrt(rows.power) * params.amount * (1 + 0.2 * _gaussian(rows, params))


def _blurred(rows: Rows, params: Parameters) -> Floats:
    import cv2  # Only cameras pay for OpenCV's start-up.

    sigma = params.amount * max(rows.values.shape[1:3])
    height, width = rows.values.shape[1:3]
    # A wide blur leaves no fine detail, so a smaller copy gives the same picture much sooner.
    shrink = max(1, int(sigma / 3))
    size = max(1, width // shrink), max(1, height // shrink)
    small = (cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in rows.values)
    blurred = (cv2.GaussianBlur(frame, (0, 0), sigma / shrink) for frame in small)
    return np.array([cv2.resize(frame, (width, height)) for frame in blurred])


def _wrong(rows: Rows, params: Parameters) -> Floats:
    assert params.donor is not None
    return params.donor[rows.index % len(params.donor)]


def _spikes(rows: Rows, params: Parameters) -> Floats:
    draw = params.rng.random(rows.values.shape, np.float32)
    sign = np.where(draw < params.amount / 2, np.float32(-1), np.float32(1))
    return rows.values + (draw < params.amount) * sign * 8 * np.sqrt(rows.power)


def _hum(rows: Rows, params: Parameters) -> Floats:
    # At 0.23 of the sample rate, so that it shows on any sensor and never repeats frame for frame.
    wave = np.sin(2 * np.pi * 0.23 * rows.index).reshape(rows.seconds.shape)
    return rows.values + params.amount * np.sqrt(rows.power) * wave.astype(rows.values.dtype)


def _coarse(rows: Rows, params: Parameters) -> Floats:
    # Powers of two keep the step steady while the level that it follows wavers.
    step = 2 ** np.rint(np.log2(params.amount * rows.deviation + 1e-12))
    return np.rint(rows.values / step) * step


def _flipped(rows: Rows, params: Parameters) -> Floats:
    return rows.values[:, ::-1, ::-1] if rows.values.ndim > 2 else -rows.values


def _half_dead(rows: Rows, params: Parameters) -> Floats:
    dead, axis = rows.values.copy(), min(rows.values.ndim - 1, 2)
    dead.swapaxes(0, axis)[: -(-dead.shape[axis] // 2)] = 0
    return dead


def _dropouts(seconds: Floats, params: Parameters) -> Bools:
    bursts = (seconds / (params.window / 8)).astype(np.intp)
    return params.uniform_table.take(bursts, mode="wrap") < params.amount


def _missing(seconds: Floats, params: Parameters) -> Bools:
    return np.ones(len(seconds), np.bool_)


KINDS = {
    "noise": Kind("white noise at this SNR in dB", 0, (-60, 120), _noise),
    "stuck": Kind("the last healthy sample, again and again", change=_stuck),
    "zeros": Kind("every value is zero", change=_zeros),
    "gain": Kind("values multiplied by this", 5, (-1e6, 1e6), _gain),
    "drift": Kind("an offset that grows by this many RMS levels a window", 1, change=_drift),
    "clipping": Kind("values held within this many deviations of the mean", 0.5, change=_clipping),
    "dropouts": Kind("this share of messages lost, in bursts", 0.4, (0, 1), lose=_dropouts),
    "delay": Kind("messages arrive this many seconds late", 1, (0, 60), late=True),
    "missing": Kind("no messages", lose=_missing),
    "covered": Kind(
        "a blank picture at this share of the usual level", 0.1, change=_covered, images_only=True
    ),
    "blurred": Kind(
        "a blur of this share of the picture's width", 0.08, (1e-3, 0.5), _blurred, images_only=True
    ),
    "wrong": Kind("the same sensor's signal from another bag", change=_wrong),
    "spikes": Kind("this share of values thrown out by 8 RMS levels", 0.02, (0, 1), _spikes),
    "hum": Kind("a tone, or a flicker, of this many RMS levels", 1, change=_hum),
    "coarse": Kind("values rounded to about this many deviations", 2, (1e-3, 1e3), _coarse),
    "flipped": Kind("signs reversed, or the picture upside down", change=_flipped),
    "half_dead": Kind("half of the channels or of the picture reads zero", change=_half_dead),
}
