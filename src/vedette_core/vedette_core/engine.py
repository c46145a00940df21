"""The one place that runs ONNX graphs."""

import onnxruntime

from vedette_core.arrays import Array
from vedette_core.errors import VedetteError

_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}


class Engine:
    """A loaded graph with one input."""

    def __init__(self, graph: bytes, *, device: str = "cpu", threads: int = 1) -> None:
        available = [
            name
            for name, provider in _PROVIDERS.items()
            if provider in onnxruntime.get_available_providers()
        ]
        if device not in available:
            raise VedetteError(
                f"device {device!r} is not available here; choose from {', '.join(available)} "
                "(cuda needs the onnxruntime-gpu package)"
            )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(graph, options, [_PROVIDERS[device]])
        self._input = self._session.get_inputs()[0].name

    def run(self, batch: Array) -> list[Array]:
        return self._session.run(None, {self._input: batch})
