import os

import numpy as np
import pytest

from hfr_node.networks.graphs import Graph
from vedette_core.errors import VedetteError
from vedette_core.models.engine import Engine, convolution_engine

RANDOM = np.random.default_rng(0)


def small_graph():
    graph = Graph([], {}, "x", (1, 8, None, None), [], 17)
    graph.outputs = [graph.add("Conv", "x", RANDOM.standard_normal((8, 8, 3, 3), np.float32))]
    return graph.to_bytes()


def test_a_failed_check_keeps_full_precision_at_every_size():
    graph, probe = small_graph(), np.ones((1, 8, 5, 5), np.float32)
    engine, reference = convolution_engine(graph, probe, lambda *_: False), Engine(graph)
    batches = [RANDOM.standard_normal((1, 8, side, 9), np.float32) for side in [6, 7] * 20]
    outputs = [engine.run(batch)[0] for batch in batches]
    for batch, output in zip(batches, outputs, strict=True):
        assert output == pytest.approx(reference.run(batch)[0], abs=1e-4)


def test_an_absent_device_is_an_error():
    with pytest.raises(VedetteError, match="'tpu' is not available here; choose from cpu"):
        Engine(small_graph(), device="tpu")


def test_onnx_runtime_is_told_not_to_report():
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
