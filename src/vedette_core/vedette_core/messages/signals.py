"""From the numbers that a run of messages held to signals: changes, tilts and unwrapped angles.

All of it is in double precision: in single, a longitude moves in steps of most of a metre.
"""

from functools import cache

import numpy as np

from vedette_core.arrays import Floats
from vedette_core.config.readings import Change, Reading
from vedette_core.messages.clouds import check_view

_METRES_IN_A_DEGREE = 111_195.0


def needs_earlier_sample(reading: Reading) -> bool:
    """Whether a signal comes from two samples, so that the first of a run has none of its own."""
    return bool(reading.changes) or any(rotation.as_tilt for rotation in reading.rotations)


def is_literal(reading: Reading) -> bool:
    """Whether `to_signals` would change nothing."""
    parts = reading.changes, reading.angles, reading.rotations, reading.blanks, reading.cloud
    return not any(parts) and reading.turn is None


def wrapped(values: Floats, period: float) -> Floats:
    """The values within half a period of 0. A period of 0 leaves them as they are."""
    return values - period * np.rint(values / period) if period else values


def to_signals(reading: Reading, rows: Floats, seconds: Floats, period: float) -> Floats:
    """(n, channels), from rows of the same shape, their times (n,) and the declared period.

    The first row is given the second's change. Raises MessageError for a blocked point cloud.
    """
    if reading.cloud:
        check_view(reading.cloud, rows)
        return np.maximum(rows, 0)
    signals = rows.copy()
    steps = _time_steps(seconds, period)
    for change in reading.changes:
        signals[:, change.channel] = _with_first(_differences(change, rows) / steps)
    for angle in reading.angles:
        away = wrapped(rows[:, angle.channel] - angle.centre, angle.period)
        signals[:, angle.channel] = angle.centre + away
    for rotation in (one for one in reading.rotations if not one.w_field):
        parts = rows[:, rotation.channels]
        signals[:, rotation.channels] = (
            _tilt(parts, steps) if rotation.as_tilt else _one_sign(parts)
        )
    is_sound = np.isfinite(rows).any(1) | reading.may_be_empty
    for blank in reading.blanks:
        column = signals[:, blank.channel]
        known = np.isfinite(column) & (not blank.unused)
        # A hole takes the value before it, or at the start the one after.
        source = np.maximum.accumulate(np.where(known, np.arange(len(known)), known.argmax()))
        filled = column[source] if known.any() else blank.fill
        signals[:, blank.channel] = np.where(is_sound, filled, np.nan)
    if reading.turn:
        vectors = np.array(reading.turn.vectors)
        signals[:, vectors] = signals[:, vectors] @ _turn_matrix(reading.turn.degrees).T
    return signals


@cache
def _turn_matrix(degrees: tuple[float, float, float]) -> Floats:
    """Rodrigues' formula, which spares the nodes SciPy."""
    vector = np.radians(degrees)
    cross, half_turns = np.cross(np.eye(3), vector), np.linalg.norm(vector) / np.pi
    return (
        np.eye(3) + np.sinc(half_turns) * cross + np.sinc(half_turns / 2) ** 2 / 2 * cross @ cross
    )


def _time_steps(seconds: Floats, period: float) -> Floats:
    """(n - 1,) seconds between samples. Stamps count the lost samples, but add no jitter."""
    steps = np.diff(seconds)
    if not len(steps) or (span := steps.sum()) <= 0:
        return np.full(len(steps), period)
    counts = np.ones(len(steps))
    if (usual := np.quantile(steps, 0.25)) < period / 4:  # Bursts say nothing of when.
        return counts * period
    if span > (len(steps) + 0.5) * period:
        usual = np.median(steps[steps < 1.5 * usual])
        counts = np.maximum(np.rint(steps / usual), 1)
    return counts * span / counts.sum()


def _with_first(changes: Floats) -> Floats:
    return np.concatenate([changes[:1], changes]) if len(changes) else np.zeros(1)


def _differences(change: Change, rows: Floats) -> Floats:
    differences = wrapped(np.diff(rows[:, change.channel]), change.period)
    if change.latitude is not None:
        differences = differences * np.cos(np.radians(rows[1:, change.latitude]))
    return differences * _METRES_IN_A_DEGREE if change.geographic else differences


def _tilt(quaternions: Floats, steps: Floats) -> Floats:
    """(n, 4): the world's z axis as the body sees it, and the turn about it in radians a second."""
    x, y, z, w = quaternions.T
    up = 2 * (x * z - w * y), 2 * (y * z + w * x), w * w - x * x - y * y + z * z
    # The z and w of each rotation times the inverse of the one before.
    turn_z = z[1:] * w[:-1] - w[1:] * z[:-1] + y[1:] * x[:-1] - x[1:] * y[:-1]
    turn_w = (quaternions[1:] * quaternions[:-1]).sum(1)
    turn = 2 * np.arctan2(turn_z * np.sign(turn_w), np.abs(turn_w))
    return np.stack([*up, _with_first(turn / steps)], 1)


def _one_sign(quaternions: Floats) -> Floats:
    flips = np.where((quaternions[1:] * quaternions[:-1]).sum(1) < 0, -1.0, 1.0)
    smooth = quaternions * np.cumprod(np.append(1.0, flips))[:, None]
    return -smooth if np.nansum(smooth[:, -1]) < 0 else smooth
