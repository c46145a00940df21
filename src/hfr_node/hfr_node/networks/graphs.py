"""Reading and editing ONNX graphs that have one image input."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from vedette_core.arrays import Array

_ACTIVATIONS = ("PRelu", "Relu", "LeakyRelu", "Clip", "BatchNormalization")


@dataclass
class Node:
    """An ONNX operator with one output. `inputs` and `output` name tensors."""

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

    def prepend(self, operator: str, *constants: Array, **attributes: Any) -> None:
        """Pass the input through a new first node, before the rest of the graph reads it."""
        self.add(operator, f"before_{self.input}", *constants, **attributes)
        first = self.nodes.pop()
        first.output, self.input = self.input, first.inputs[0]
        self.nodes.insert(0, first)

    def to_bytes(self) -> bytes:
        """The content of an ONNX file."""
        graph = helper.make_graph(
            [
                helper.make_node(node.operator, node.inputs, [node.output], **node.attributes)
                for node in self.nodes
            ],
            "vedette",
            [helper.make_tensor_value_info(self.input, onnx.TensorProto.FLOAT, self.shape)],
            [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, None) for n in self.outputs],
            [numpy_helper.from_array(value, name) for name, value in self.constants.items()],
        )
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()


def read_graph(content: bytes) -> Graph:
    """Parse an ONNX file, with its weights as plain floats. The runtimes fuse the layers.

    Training needs plain weights, and ONNX Runtime fails on the pretrained files' quantised ones.
    onnx's own evaluator would give the same weights for 27 MB more, a tenth of the node's memory.
    """
    model = onnx.load_from_string(content)
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    # Old exporters list every weight as an input, after the image.
    image = next(value for value in model.graph.input if value.name not in constants)
    opset = next(opset.version for opset in model.opset_import if opset.domain in ("", "ai.onnx"))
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
    used = {name for node in nodes for name in node.inputs}
    return Graph(
        nodes,
        {name: value for name, value in constants.items() if name in used},
        image.name,
        tuple(dim.dim_value or None for dim in image.type.tensor_type.shape.dim),
        [same.get(value.name, value.name) for value in model.graph.output],
        opset,
    )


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


def find_stages(graph: Graph) -> list[Stage]:
    """Split a backbone where its resolution drops, at tensors that no skip connection passes.

    A strided depthwise convolution mixes no channels, so it counts with the stage before it.
    """
    inferred = onnx.shape_inference.infer_shapes(graph.to_bytes()).graph
    shapes = {
        value.name: [dim.dim_value for dim in value.type.tensor_type.shape.dim]
        for value in [*inferred.value_info, *inferred.output]
    }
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
