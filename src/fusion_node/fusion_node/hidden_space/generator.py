"""One sensor's generator: messages in, an estimate of the hidden space out at every hop."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fusion_node.hidden_space.statistics import WindowStatistics
from fusion_node.model import FusionModel
from fusion_node.records import Estimate
from fusion_node.windowing.windows import Window, Windower
from vedette_core.config.rig import Rig
from vedette_core.models.engine import Engine, Runner

_BATCH = 32


class Encoder:
    """A sensor's generator network, or its statistics if the model has no classes."""

    def __init__(self, model: FusionModel, name: str, device: str = "cpu") -> None:
        self._model_id, self._layout = model.id, model.layouts[name]
        self.engine: Runner = (
            Engine(model.graphs[name], device=device)
            if model.rig.classes
            else WindowStatistics(self._layout, model.rig.sensors[name])
        )

    def encode(self, windows: Sequence[Estimate]) -> list[Estimate]:
        """An estimate for each window. One with no values keeps its status and its reason."""
        estimates, ready = [], []
        for one in windows:
            report = one.stamp_ns, one.status, one.reason, one.coverage, one.clock_offset_ns
            estimates.append(Estimate(one.sensor, self._model_id, *report))
            if isinstance(one, Window) and one.values is not None:
                ready.append((estimates[-1], one.values))
        for start in range(0, len(ready), _BATCH):
            batch, values = zip(*ready[start : start + _BATCH], strict=True)
            hidden, signature = self.engine.run(self._layout.narrow(np.array(values)))
            finite = np.isfinite(hidden.sum(1) + signature.sum(1))
            for row, estimate in enumerate(batch):
                if finite[row]:
                    estimate.hidden, estimate.signature = hidden[row], signature[row]
                else:
                    estimate.status = "invalid"
                    estimate.reason = "its values are too large to compute with; check the driver"
        return estimates


class Generator:
    """A stage that cuts one sensor's messages into windows, and encodes each as it closes."""

    def __init__(self, model: FusionModel, rig: Rig, name: str, device: str = "cpu") -> None:
        self._windower = Windower(rig, name, model.front_end(name))
        self._encoder = Encoder(model, name, device)
        self.counts = self._windower.counts
        self.reject = self._windower.reject

    @property
    def deadline_ns(self) -> int | None:
        """When `advance` is next due, or None if it has yet to be told the time."""
        return self._windower.deadline_ns

    def push(self, message: Any, arrival_ns: int) -> list[Estimate]:
        """Take one message, and return the estimates of the windows that it closes."""
        windows = self._windower.push(message, arrival_ns)
        return self._encoder.encode(windows) if windows else []

    def push_sample(self, stamp_ns: int, arrival_ns: int, values: Any) -> list[Estimate]:
        """As `push`, for a message's stamp and decoded values."""
        windows = self._windower.push_sample(stamp_ns, arrival_ns, values)
        return self._encoder.encode(windows) if windows else []

    def advance(self, now_ns: int) -> list[Estimate]:
        """The estimates of the windows whose deadlines have passed."""
        return self._encoder.encode(self._windower.advance(now_ns))
