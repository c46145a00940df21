"""Conditional Adaptive Instance Modulation (George and Marcel, eq. 6 to 10), as graph edits.

    xi = GAP(ReLU(conv(ReLU(conv(F)))))                        6
    sigma, mu = FC(xi), FC(xi)                                 7, 8
    AIM(F) = sigma (F - mean F) / sqrt(var F + EPSILON) + mu   9, for each channel
    CAIM(F, g) = g AIM(F) + F                                  10

The gate g is which graph runs. Gate 0 is the backbone's own graph, so it is exact and free.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from hfr_node.networks.graphs import Graph
from vedette_core.arrays import Array
from vedette_core.config.settings import Settings

EPSILON = 1e-3
_BY_CHANNEL = np.array([1, -1, 1, 1], np.int64)


class Block(Settings):
    """A block follows the backbone's `tensor`. `strides` are its two convolutions'."""

    tensor: str
    strides: tuple[int, int]


def with_adapter(backbone: Graph, blocks: list[Block], weights: Mapping[str, Array]) -> Graph:
    """The gate 1 graph. Block i's weights are `i.<layer>.weight` and `i.<layer>.bias`."""
    graph = replace(backbone, nodes=[], constants=dict(backbone.constants))
    places = {block.tensor: index for index, block in enumerate(blocks)}
    modulated: dict[str, str] = {}
    for node in backbone.nodes:
        graph.nodes.append(replace(node, inputs=[modulated.get(n, n) for n in node.inputs]))
        if (index := places.get(node.output)) is not None:
            modulated[node.output] = _add_block(graph, blocks[index], weights, f"{index}.")
    return graph


def _add_block(graph: Graph, block: Block, weights: Mapping[str, Array], prefix: str) -> str:
    def layer(name: str) -> tuple[Array, Array]:
        return weights[f"{prefix}{name}.weight"], weights[f"{prefix}{name}.bias"]

    style = block.tensor
    for name, stride in zip(("first", "second"), block.strides, strict=True):
        convolved = graph.add("Conv", style, *layer(name), strides=[stride] * 2, pads=[1] * 4)
        style = graph.add("Relu", convolved)
    style = graph.add("Flatten", graph.add("GlobalAveragePool", style))  # Eq. 6
    sigma, mu = (  # Eq. 7 and 8
        graph.add("Reshape", graph.add("Gemm", style, *layer(name), transB=1), _BY_CHANNEL)
        for name in ("sigma", "mu")
    )
    ones = np.ones_like(layer("mu")[1])
    normal = graph.add("InstanceNormalization", block.tensor, ones, 0 * ones, epsilon=EPSILON)
    # Eq. 9 and 10, summed in the order that OpenVINO runs fastest.
    return graph.add("Add", graph.add("Mul", normal, sigma), graph.add("Add", block.tensor, mu))
