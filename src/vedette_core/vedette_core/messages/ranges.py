"""Scans and single distances, read by REP 117 and by the limits that their messages state."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from vedette_core.arrays import Array
from vedette_core.config.readings import Ranger
from vedette_core.errors import MessageError
from vedette_core.messages.fields import as_numbers, assign, field_names
from vedette_core.messages.validity import DisownedError

_DISTANCES = ("ranges", "range", "distances", "distance", "current_distance")
_LIMITS = [(f"{name}_min", f"{name}_max") for name in ("range", "distance")]
_LIMITS += [(f"min_{name}", f"max_{name}") for name in ("range", "distance")]
# A driver that is beyond its range this often in training means that nothing is in range.
_HABITUAL = 0.05
_SPAN_TOLERANCE = 0.1


def learn_ranger(messages: Sequence[Any]) -> Ranger | None:
    """How to read messages that hold distances beside their limits; None for any others."""
    names = field_names(messages[0])
    distances = next((name for name in _DISTANCES if name in names), None)
    limits = next((pair for pair in _LIMITS if set(pair) <= set(names)), None)
    if not distances or not limits:
        return None
    rows = [as_numbers(getattr(message, distances)) for message in messages]
    has_one_limit = all(np.ndim(getattr(messages[0], limit)) == 0 for limit in limits)
    if not has_one_limit or any(row.dtype.kind not in "fiu" for row in rows):
        return None
    far = np.array([getattr(message, limits[1]) for message in messages])
    beyond = [np.any((row > most) & (row < np.inf)) for row, most in zip(rows, far, strict=True)]
    is_scan = "angle_increment" in names
    scans = [message for message, row in zip(messages, rows, strict=True) if is_scan and len(row)]
    return Ranger(
        distances=distances,
        nearest=limits[0],
        farthest=limits[1],
        greatest=float(np.nan_to_num(np.median(far), posinf=0)),
        beyond="clear" if np.mean(beyond) > _HABITUAL else "failed",
        beams=int(np.median([len(getattr(scan, distances)) for scan in scans] or 0)),
        span=float(np.nan_to_num(np.median([_span(scan, distances) for scan in scans] or 0))),
    )


def fit_beams(values: Array, beams: int) -> Array:
    """`beams` values over the same angles. Each is the nearest beam, so that edges stay sharp."""
    return values[((np.arange(beams) + 0.5) * (len(values) / beams)).astype(np.intp)]


def mend_ranges(ranger: Ranger, message: Any) -> Any:
    """A shallow copy with the model's number of beams, and with every distance within range."""
    mended = copy.copy(message)
    values = as_numbers(getattr(message, ranger.distances))
    if not len(values):
        raise DisownedError("its messages hold no distances")
    if ranger.beams and len(values) != ranger.beams:
        span = _span(message, ranger.distances)
        if abs(span - ranger.span) > _SPAN_TOLERANCE * abs(ranger.span):
            raise MessageError(
                f"a scan spans {np.degrees(span):.0f} degrees, and the model expects "
                f"{np.degrees(ranger.span):.0f}; restore the driver's settings, or train again"
            )
        mended.angle_increment = span / ranger.beams
        for name in field_names(message):
            if np.shape(array := getattr(message, name)) == values.shape:
                setattr(mended, name, fit_beams(np.asarray(array), ranger.beams))
        values = getattr(mended, ranger.distances)
    near, far = getattr(message, ranger.nearest), getattr(message, ranger.farthest)
    if not near < far:  # The driver states no limits.
        near, far = -np.inf, np.inf
    # A distance at a limit may have been rounded to another precision than the limit.
    near, most = near - 1e-6 * abs(near), far + 1e-6 * abs(far)
    within = (values >= near) & (values <= most) & np.isfinite(values)
    if not within.all():
        meant = np.isinf(values) | ((values > most) & (ranger.beyond == "clear"))
        if not (within | meant).any():
            raise DisownedError(
                "every distance is NaN or outside the sensor's range; it may be covered"
            )
        nothing = far if far < np.inf else getattr(message, ranger.farthest)
        values = np.where(within, values, np.where(values == -np.inf, 0, nothing))
        assign(mended, (ranger.distances,), values)
    return mended


def widen_limits(ranger: Ranger, message: Any) -> None:
    """Move a message's limits out to its distances, so that they are read as they stand."""
    values = as_numbers(getattr(message, ranger.distances))
    near, far = getattr(message, ranger.nearest), getattr(message, ranger.farthest)
    if near < far:
        assign(message, (ranger.nearest,), np.fmin(near, values.min()))
        assign(message, (ranger.farthest,), np.fmax(far, values.max()))


def _span(scan: Any, distances: str) -> float:
    return float(scan.angle_increment) * len(getattr(scan, distances))
