"""A run of frames as arrays, so that one window and a million take the same code."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from fusion_node.model import FusionModel
from fusion_node.records import State
from fusion_node.windowing.collector import Frame
from vedette_core.arrays import Bools, Floats, Ints

STATES: tuple[State, ...] = get_args(State)
OK, DAMAGED = STATES.index("ok"), STATES.index("damaged")
_CODES = {state: code for code, state in enumerate(STATES)}


@dataclass
class Readings:
    """Arrays are (windows, sensors, ...), and zero where `status` is not OK.

    `status` indexes `STATES`. Signatures are padded with zeros to the longest. What is remembered
    from window to window is forgotten where `fresh`, (windows,), is true. `misfit` has a column for
    each class, or none if the model cannot tell an unfamiliar scene.
    """

    fresh: Bools
    status: Ints
    coverage: Floats
    hidden: Floats
    signature: Floats
    misfit: Floats

    def only(self, rows: Bools | Ints) -> "Readings":
        """The readings of these windows, given as a mask or as indices."""
        return Readings(**{name: column[rows] for name, column in vars(self).items()})

    @classmethod
    def joined(cls, parts: Sequence["Readings"]) -> "Readings":
        """The windows of these readings, end to end."""
        return cls(*map(np.concatenate, zip(*(vars(one).values() for one in parts), strict=True)))

    @classmethod
    def from_frames(cls, frames: Sequence[Frame], model: FusionModel) -> "Readings":
        """The estimates that `model`'s generators made, a row for each frame."""
        calibration = model.calibration
        misfits = 0 if calibration.novelty_limit is None else len(model.rig.classes)
        shape = (len(frames), len(calibration.sensors))
        longest = max(sensor.signature_size for sensor in calibration.sensors.values())
        hidden = np.zeros((*shape, calibration.hidden_size), np.float32)
        signature = np.zeros((*shape, longest), np.float32)
        for row, frame in enumerate(frames):
            for column, estimate in enumerate(frame.estimates):
                if estimate.status == "ok":
                    hidden[row, column] = estimate.hidden
                    signature[row, column, : len(estimate.signature)] = estimate.signature
        return cls(
            np.array([frame.fresh for frame in frames]),
            np.array([[_CODES[one.status] for one in frame.estimates] for frame in frames]),
            np.array([[one.coverage for one in frame.estimates] for frame in frames]),
            hidden,
            signature[..., misfits:],
            signature[..., :misfits],
        )
