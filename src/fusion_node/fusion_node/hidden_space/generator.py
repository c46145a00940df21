"""One sensor's generator: messages in, an estimate of the hidden space out at every hop."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fusion_node.model import FusionModel
from fusion_node.records import Estimate
from fusion_node.windowing.windows import Window, Windower
from vedette_core.config.rig import Rig
from vedette_core.models.engine import Engine

_BATCH = 32


class Encoder:
    """A sensor's generator network."""

    def __init__(self, model: FusionModel, name: str, device: str = "cpu") -> None:
        self._model_id = model.id
        self._engine = Engine(model.graphs[name], device=device)

    def encode(self, windows: Sequence[Estimate]) -> None:
        """Turn windows into estimates in place, and release their samples."""
        ready = []
        for window in windows:
            window.model_id = self._model_id
            if isinstance(window, Window) and window.values is not None:
                ready.append(window)
        for start in range(0, len(ready), _BATCH):
            batch = ready[start : start + _BATCH]
            hidden, signature = self._engine.run(np.array([window.values for window in batch]))
            finite = np.isfinite(hidden.sum(1) + signature.sum(1))
            for row, window in enumerate(batch):
                window.values = None
                if finite[row]:
                    window.hidden, window.signature = hidden[row], signature[row]
                else:
                    window.status = "invalid"
                    window.reason = "its values are too large to compute with; check the driver"


class Generator:
    """Reads no clock: `push` and `advance` are told the time, in nanoseconds."""

    def __init__(self, model: FusionModel, rig: Rig, name: str, device: str = "cpu") -> None:
        self._windower = Windower(rig, name, model.layouts[name])
        self._encoder = Encoder(model, name, device)
        self.counts = self._windower.counts
        self.reject = self._windower.reject

    @property
    def deadline_ns(self) -> int | None:
        """When `advance` next has work; None before the first call."""
        return self._windower.deadline_ns

    def push(self, message: Any, arrival_ns: int) -> Sequence[Estimate]:
        windows = self._windower.push(message, arrival_ns)
        if windows:
            self._encoder.encode(windows)
        return windows

    def advance(self, now_ns: int) -> Sequence[Estimate]:
        windows = self._windower.advance(now_ns)
        self._encoder.encode(windows)
        return windows
