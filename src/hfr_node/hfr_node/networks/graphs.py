"""Reading and editing ONNX graphs that have one image input."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from vedette_core.arrays import Array

_ACTIVATIONS = ("PRelu", "Relu", "LeakyRelu", "Clip", "BatchNormalization")


@dataclass
class Node:
    operator: str
    inputs: list[str]
    output: str
    attributes: dict[str, Any]


@dataclass(frozen=True)
class Stage:
    """The tensor that ends a stage, of shape (channels, side, side)."""

    tensor: str
    channels: int
    side: int


@dataclass
class Graph:
    """Nodes in running order. `shape` is the input's; None leaves a dimension open."""

    nodes: list[Node]
    constants: dict[str, Array]
    input: str
    shape: tuple[int | None, ...]
    outputs: list[str]
    opset: int

    def add(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        """Append a node, and return its output's name. Arrays become constants."""
        output = f"vedette_{len(self.nodes)}_{len(self.constants)}"
        names = []
        for index, value in enumerate(inputs):
            names.append(value if isinstance(value, str) else f"{output}_{index}")
            if not isinstance(value, str):
                self.constants[names[-1]] = value
        self.nodes.append(Node(operator, names, output, attributes))
        return output

    def copy(self) -> "Graph":
        return replace(self, nodes=list(self.nodes), constants=dict(self.constants))

    def to_onnx(self) -> onnx.ModelProto:
        used = {name for node in self.nodes for name in node.inputs}
        graph = helper.make_graph(
            [
                helper.make_node(node.operator, node.inputs, [node.output], **node.attributes)
                for node in self.nodes
            ],
            "vedette",
            [helper.make_tensor_value_info(self.input, onnx.TensorProto.FLOAT, self.shape)],
            [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, None) for n in self.outputs],
            [
                numpy_helper.from_array(v, name)
                for name, v in self.constants.items()
                if name in used
            ],
        )
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8)

    def to_bytes(self) -> bytes:
        return self.to_onnx().SerializeToString()


def read_graph(content: bytes) -> Graph:
    """Parse a graph, with its weights in plain floats and batch norms folded into convolutions."""
    model = onnx.load_from_string(content)
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    # Old exporters list every weight as an input, after the image.
    image = next(value for value in model.graph.input if value.name not in constants)
    same: dict[str, str] = {}
    nodes = []
    for proto in model.graph.node:
        node = Node(
            proto.op_type,
            [same.get(name, name) for name in proto.input],
            proto.output[0],
            {item.name: helper.get_attribute_value(item) for item in proto.attribute},
        )
        if node.operator in ("Dropout", "Identity"):
            same[node.output] = node.inputs[0]
        elif (value := _constant_value(node, constants)) is not None:
            constants[node.output] = value
        else:
            nodes.append(node)
    graph = Graph(
        nodes,
        constants,
        image.name,
        tuple(dim.dim_value or None for dim in image.type.tensor_type.shape.dim),
        [same.get(value.name, value.name) for value in model.graph.output],
        next(opset.version for opset in model.opset_import if opset.domain in ("", "ai.onnx")),
    )
    _fold_batch_norms(graph)
    used = {name for node in graph.nodes for name in node.inputs}
    graph.constants = {name: value for name, value in constants.items() if name in used}
    return graph


def _constant_value(node: Node, constants: dict[str, Array]) -> Array | None:
    if not all(name in constants for name in node.inputs):
        return None
    values = [constants[name] for name in node.inputs]
    if node.operator == "Constant" and "value" in node.attributes:
        return numpy_helper.to_array(node.attributes["value"])
    if node.operator == "Reshape":
        return values[0].reshape(values[1])
    if node.operator == "Unsqueeze":
        return np.expand_dims(values[0], tuple(node.attributes.get("axes", values[-1])))
    if node.operator == "DequantizeLinear" and node.attributes.get("block_size"):
        axis, block = node.attributes.get("axis", 1), node.attributes["block_size"]
        blocks = np.arange(values[0].shape[axis]) // block
        weights = values[0].astype(np.float32)
        if len(values) > 2:
            weights -= values[2].take(blocks, axis)
        weights *= values[1].take(blocks, axis)
        return weights
    return None


def batch_norm_as_affine(node: Node, constants: dict[str, Array]) -> tuple[Array, Array]:
    """The scale and shift, each (C,), that a frozen batch norm applies."""
    gamma, beta, mean, variance = (constants[name] for name in node.inputs[1:])
    scale = gamma / np.sqrt(variance + np.float32(node.attributes.get("epsilon", 1e-5)))
    return scale, beta - mean * scale


def _fold_batch_norms(graph: Graph) -> None:
    producers = {node.output: node for node in graph.nodes}
    readers = Counter(name for node in graph.nodes for name in node.inputs)
    constants = graph.constants
    for norm in [node for node in graph.nodes if node.operator == "BatchNormalization"]:
        conv = producers.get(norm.inputs[0])
        if conv is None or conv.operator != "Conv" or readers[conv.output] > 1:
            continue
        if not all(name in constants for name in conv.inputs[1:]):
            continue
        scale, shift = batch_norm_as_affine(norm, constants)
        weight, *bias = (constants[name] for name in conv.inputs[1:])
        conv.output = norm.output
        conv.inputs[1:] = [f"{norm.output}_weight", f"{norm.output}_bias"]
        constants[conv.inputs[1]] = weight * scale[:, None, None, None]
        constants[conv.inputs[2]] = shift + sum(bias) * scale
        graph.nodes.remove(norm)


def tensor_shapes(graph: Graph) -> dict[str, list[int]]:
    inferred = onnx.shape_inference.infer_shapes(graph.to_onnx()).graph
    return {
        value.name: [dim.dim_value for dim in value.type.tensor_type.shape.dim]
        for value in [*inferred.value_info, *inferred.output]
    }


def find_stages(graph: Graph) -> list[Stage]:
    """Split a backbone where its resolution drops, at tensors that no skip connection passes.

    A strided depthwise convolution mixes no channels, so it counts with the stage before it.
    """
    shapes = tensor_shapes(graph)
    last_read = {name: index for index, node in enumerate(graph.nodes) for name in node.inputs}
    stages: list[Stage] = []
    latest, needed_until, closing = None, last_read[graph.input], False
    for index, node in enumerate(graph.nodes):
        shape = shapes.get(node.output, [])
        if closing and latest and node.operator not in _ACTIVATIONS:
            stages.append(latest)
            closing = False
        if needed_until <= index and len(shape) == 4 and shape[2] > 1:
            if latest and shape[2] < latest.side:
                if node.attributes.get("group") == shape[1]:
                    closing = True
                elif latest.channels > 3:
                    stages.append(latest)
            latest = Stage(node.output, shape[1], shape[2])
        needed_until = max(needed_until, last_read.get(node.output, 0))
    return [*stages, latest] if latest and latest not in stages else stages
