"""The one place that runs ONNX graphs. Import the runtimes only through this module.

Both runtimes report usage to their makers by default, starting at import.
"""

import os
import sys
from collections import deque
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Protocol

from vedette_core.arrays import Array
from vedette_core.errors import VedetteError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
_REPEATS_TO_COMPILE = 12
_RECENT_SHAPES = 200
_MOST_SHAPES = 12


class Runner(Protocol):
    """Runs a graph: a batch for its one input goes in, and its outputs come out in order."""

    def run(self, batch: Array) -> list[Array]: ...


class Engine:
    """A graph with one input, on ONNX Runtime."""

    def __init__(self, graph: bytes, *, device: str = "cpu", threads: int = 1) -> None:
        import onnxruntime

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
        first = self._session.get_inputs()[0]
        self._input = first.name
        self.input_shape: list[int | str | None] = first.shape

    def run(self, batch: Array) -> list[Array]:
        return self._session.run(None, {self._input: batch})


@cache
def _openvino() -> Any:
    # Importing OpenVINO's converter sends a usage event. OpenVINO carries on without it.
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
    return import_module("openvino")


@cache
def _core() -> Any:
    return _openvino().Core()


class OpenVinoEngine:
    """A graph with one input, on OpenVINO. `precision` is f32 or bf16.

    Where the graph leaves its input's shape open, a shape that keeps coming is compiled for.
    """

    def __init__(self, graph: bytes, *, threads: int = 1, precision: str = "f32") -> None:
        self._settings = {
            "INFERENCE_NUM_THREADS": threads,
            "INFERENCE_PRECISION_HINT": precision,
            "ENABLE_CPU_PINNING": False,
        }
        model = _core().read_model(graph)
        self._open_model = model if model.is_dynamic() else None
        self._request = self._compile(model)
        self._by_shape: dict[tuple[int, ...], Any] = {}
        self._recent: deque[tuple[int, ...]] = deque(maxlen=_RECENT_SHAPES)

    def run(self, batch: Array) -> list[Array]:
        request = self._by_shape.get(batch.shape) or self._request_for(batch.shape)
        request.set_input_tensor(_openvino().Tensor(batch, shared_memory=batch.flags.writeable))
        request.infer(share_outputs=True)
        return [tensor.data.copy() for tensor in request.output_tensors]

    def _request_for(self, shape: tuple[int, ...]) -> Any:
        if self._open_model is not None and len(self._by_shape) < _MOST_SHAPES:
            self._recent.append(shape)
            if self._recent.count(shape) >= _REPEATS_TO_COMPILE:
                fixed = self._open_model.clone()
                fixed.reshape(list(shape))
                self._by_shape[shape] = self._compile(fixed)
        return self._by_shape.get(shape, self._request)

    def _compile(self, model: Any) -> Any:
        return _core().compile_model(model, "CPU", self._settings).create_infer_request()


def convolution_engine(
    graph: bytes,
    probe: Array,
    agree: Callable[[list[Array], list[Array]], bool],
    *,
    device: str = "cpu",
    threads: int = 1,
) -> Runner:
    """The fastest engine here for a 2-D convolutional network.

    It computes in bfloat16 where the processor has it, provided that its outputs for `probe`
    `agree` with those in full precision on this machine.
    """
    if device != "cpu" or find_spec("openvino") is None:
        return Engine(graph, device=device, threads=threads)
    if "BF16" in _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
        exact = OpenVinoEngine(graph, threads=threads).run(probe)
        reduced = OpenVinoEngine(graph, threads=threads, precision="bf16")
        if agree(reduced.run(probe), exact):
            return reduced
    return OpenVinoEngine(graph, threads=threads)
