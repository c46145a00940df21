"""A caller's numbers, scans, clouds and detections as the rows that messages would have given."""

from typing import Any

import numpy as np

from fusion_node.front_ends.layout import Layout
from vedette.arguments import as_numbers
from vedette.samples import as_rows
from vedette_core.arrays import Floats
from vedette_core.config.rig import Sensor
from vedette_core.errors import VedetteError
from vedette_core.messages.clouds import cell_ranges, thinned
from vedette_core.messages.detections import class_totals
from vedette_core.messages.ranges import fit_beams


def number_rows(name: str, sensor: Sensor, values: Any, layout: Layout, count: int) -> Floats:
    """(count, channels). A cloud, or a list of detections, is one sample."""
    reading = sensor.reading
    if reading and reading.class_ids is not None:
        values = class_totals(reading.class_ids, _as_detections(name, values))
    array = as_numbers(f"the data of {name!r}", values)
    if reading and reading.cloud:
        if array.shape[-1:] != (3,) or count != 1:
            raise VedetteError(
                f"{name!r} was given the shape {array.shape} for {count} stamp(s); give one stamp, "
                "and a cloud of (points, 3): x, y and z in metres"
            )
        array = cell_ranges(reading.cloud, thinned(array.reshape(-1, 3)))
    elif reading and (ranger := reading.ranger):
        if ranger.beams == layout.source[0] and array.ndim and array.shape[-1]:
            array = fit_beams(array.T, ranger.beams).T
            failed = np.isnan(array)
            array = np.where(failed & ~failed.all(-1, keepdims=True), np.inf, array)
        array = np.nan_to_num(array, nan=np.nan, posinf=ranger.greatest, neginf=0)
    rows = as_rows(name, array, layout, count)
    # Changes are taken before the numbers are rounded to single precision.
    return array.astype(float).reshape(rows.shape) if reading and reading.changes else rows


def _as_detections(name: str, values: Any) -> list[tuple[str, float, float, float]]:
    try:
        return [(str(kind), float(score), float(w), float(h)) for kind, score, w, h in values]
    except (TypeError, ValueError):
        raise VedetteError(
            f"{name!r} is a detector; give a list of (class id, score, width, height), which is "
            "empty when it sees nothing"
        ) from None
