"""A PointCloud2 as a coarse range image: how far the points lie in each cell of directions."""

import copy
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from vedette_core.arrays import Array, Floats, Ints
from vedette_core.config.readings import Cloud
from vedette_core.errors import MessageError
from vedette_core.messages.fields import as_numbers

_SECTORS, _BANDS = 24, 4
_MOST_POINTS = 8192
# By PointField's `datatype`.
_DTYPES = dict(enumerate(["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"], start=1))
# A cover, a hand or mud gives no return, or one from nearer than this many metres.
_COVER_DISTANCE = 0.5
_BLOCKED_SHARE = 0.25


def read_points(message: Any) -> Floats:
    """(n, 3): x, y and z of the cloud's points, or of an even sample of a large cloud's."""
    if not (count := message.height * message.width):
        return np.zeros((0, 3))
    try:
        strides = (message.row_step if message.height > 1 else 0, message.point_step)
        shape, data = (message.height, message.width), as_numbers(message.data)
        grid = np.ndarray(shape, _point_dtype(message), data, strides=strides)
    except (ValueError, TypeError):
        raise MessageError(
            f"a cloud of {count} points does not fit its {len(message.data)} bytes; mend the driver"
        ) from None
    chosen = np.divmod(_sample(count), message.width)
    return np.stack([grid[axis][chosen] for axis in "xyz"], 1, dtype=float)


def thinned(points: Array) -> Floats:
    """Those of a whole cloud's points (n, 3) that `read_points` would give."""
    return points[_sample(len(points))].astype(float)


def cell_ranges(cloud: Cloud, points: Floats) -> Floats:
    """(cells,): the geometric mean distance of each cell's points (n, 3), or 0 if it has none."""
    azimuth, elevation, distance = _polar(points)
    sectors, bands = len(cloud.azimuths) - 1, len(cloud.elevations) - 1
    cell = np.searchsorted(cloud.azimuths[1:-1], azimuth) * bands
    cell += np.searchsorted(cloud.elevations[1:-1], elevation)
    counts = np.bincount(cell, minlength=sectors * bands)
    logs = np.bincount(cell, np.log(distance), sectors * bands)
    return np.exp(logs / np.maximum(counts, 1)) * (counts > 0)


def with_cell_ranges(cloud: Cloud, message: Any, ranges: Array) -> Any:
    """A copy of the message that has one point in each cell, at these distances (cells,)."""
    middles = (
        np.convolve(edges, [0.5, 0.5], "valid") for edges in (cloud.azimuths, cloud.elevations)
    )
    azimuth, elevation = (part.ravel() for part in np.meshgrid(*middles, indexing="ij"))
    ranges = np.maximum(ranges, 0)
    points = np.zeros(len(ranges), _point_dtype(message))
    points["x"] = ranges * np.cos(elevation) * np.cos(azimuth)
    points["y"] = ranges * np.cos(elevation) * np.sin(azimuth)
    points["z"] = ranges * np.sin(elevation)
    changed = copy.copy(message)
    changed.height, changed.width, changed.row_step = 1, len(points), points.nbytes
    changed.data = np.frombuffer(points.tobytes(), np.uint8)
    return changed


def learn_cloud(clouds: Sequence[Floats]) -> Cloud:
    """Cells that share these clouds' points equally, whatever the sensor's field of view."""
    azimuth, elevation, _ = _polar(np.concatenate([points[::7] for points in clouds]))
    if not len(azimuth):
        raise MessageError("its clouds hold no points")
    cloud = Cloud(azimuths=_edges(azimuth, _SECTORS), elevations=_edges(elevation, _BANDS))
    # Only a cell that nearly always has returns can be missed.
    least = np.quantile([cell_ranges(cloud, points) for points in clouds], 0.02, 0, method="lower")
    limits = np.minimum(least / 2, _COVER_DISTANCE).round(3)
    return cloud.model_copy(update={"blocked_below": tuple(limits.tolist())})


def check_view(cloud: Cloud, ranges: Floats) -> None:
    """Raise MessageError if much of the view is blocked in most of these rows (n, cells)."""
    limits = np.array(cloud.blocked_below)
    if (watched := limits > 0).any():
        share = np.median((ranges < limits)[:, watched].mean(1))
        if share >= _BLOCKED_SHARE:
            raise MessageError(f"{share:.0%} of its view is blocked; clean or uncover it")


def _point_dtype(message: Any) -> np.dtype[Any]:
    fields = {field.name: field for field in message.fields if field.datatype in _DTYPES}
    if not fields.keys() >= set("xyz"):
        raise MessageError(f"a cloud needs the fields x, y and z, and this has {sorted(fields)}")
    order = ">" if message.is_bigendian else "<"
    return np.dtype(
        {
            "names": list("xyz"),
            "formats": [order + _DTYPES[fields[axis].datatype] for axis in "xyz"],
            "offsets": [fields[axis].offset for axis in "xyz"],
            "itemsize": message.point_step,
        }
    )


@lru_cache(maxsize=8)
def _sample(count: int) -> Ints:
    """Steps of the golden ratio cannot fall in step with a lidar's rings, as a stride would."""
    if count <= _MOST_POINTS:
        return np.arange(count)
    return np.sort((np.arange(_MOST_POINTS) * (5**0.5 - 1) / 2 % 1 * count).astype(np.intp))


def _polar(points: Floats) -> tuple[Floats, Floats, Floats]:
    """Azimuths, elevations and distances. Drivers mark a beam with no return as NaN or as zero."""
    with np.errstate(all="ignore"):
        distance = np.sqrt(np.einsum("ij,ij->i", points, points))
    returned = np.isfinite(distance) & (distance > 0)
    (x, y, z), distance = points[returned].T, distance[returned]
    return np.arctan2(y, x), np.arcsin(np.clip(z / distance, -1, 1)), distance


def _edges(angles: Floats, cells: int) -> tuple[float, ...]:
    # An edge that lay on a lidar's ring would deal the ring's points to two cells by chance.
    steps = np.floor(np.quantile(angles, np.linspace(0, 1, cells + 1)) * 1000)
    edges = np.unique(np.append(steps[:-1] - 0.5, steps[-1] + 1.5)) / 1000
    return tuple(edges.clip(-np.pi, np.pi).tolist())
