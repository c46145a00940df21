"""A backbone's ONNX graph as a frozen torch module, with room for blocks between its stages."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hfr_node.networks.graphs import Graph, Node
from vedette_core.errors import VedetteError

Step = Callable[..., Tensor]


def _by_channel(values: Tensor, x: Tensor) -> Tensor:
    return values.view(-1, *[1] * (x.ndim - 2))


class _FrozenPRelu(torch.autograd.Function):
    """torch's own PReLU also finds the slopes' gradient, which costs most of a training step."""

    @staticmethod
    def forward(context: Any, x: Tensor, slope: Tensor) -> Tensor:
        context.save_for_backward(x, slope)
        return functional.prelu(x, slope.flatten())

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        x, slope = context.saved_tensors
        slope = _by_channel(slope, x)
        where_positive = torch.ops.aten.threshold_backward(gradient, x, 0)
        return where_positive.mul_(1 - slope).addcmul_(gradient, slope), None


class _FrozenConv(torch.autograd.Function):
    """A size-keeping convolution. Its gradient is another convolution, which runs faster."""

    @staticmethod
    def forward(context: Any, x: Tensor, forward: Step, backward: Step) -> Tensor:
        context.reverse = backward
        return forward(x)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return context.reverse(gradient), None, None


_PLAIN: dict[str, Step] = {
    "Add": torch.add,
    "Sub": torch.sub,
    "Mul": torch.mul,
    "Div": torch.div,
    "MatMul": torch.matmul,
    "Relu": torch.relu,
    "Sigmoid": torch.sigmoid,
    "PRelu": _FrozenPRelu.apply,
    "Flatten": lambda x: x.flatten(1),
    "Reshape": lambda x, shape: x.reshape(len(x), *shape.tolist()[1:]),
    "GlobalAveragePool": lambda x: x.mean((2, 3), keepdim=True),
}


class FrozenBackbone:
    """Maps (n, 3, 112, 112) RGB in 0..255 to unit embeddings. Gradients pass through it."""

    def __init__(self, graph: Graph, dtype: torch.dtype, device: str = "cpu") -> None:
        self._graph, self._dtype, self._device = graph, dtype, device
        self._constants = {name: self._tensor(value) for name, value in graph.constants.items()}
        self._steps = [self._step(node) for node in graph.nodes]
        self._last_read = {name: node for node in graph.nodes for name in node.inputs}

    def __call__(self, images: Tensor, blocks: Mapping[str, Step] | None = None) -> Tensor:
        """`blocks` are applied to the tensors that name them. With none, the gate is 0."""
        images = images.to(self._device, self._dtype, memory_format=torch.channels_last)
        values = self._constants | {self._graph.input: images}
        for node, step in zip(self._graph.nodes, self._steps, strict=True):
            value = step(*(values[name] for name in node.inputs))
            values[node.output] = (
                blocks[node.output](value) if blocks and node.output in blocks else value
            )
            for name in node.inputs:
                if self._last_read[name] is node:
                    values.pop(name, None)
        return functional.normalize(values[self._graph.outputs[0]].flatten(1).float())

    def _tensor(self, value: np.typing.ArrayLike) -> Tensor:
        tensor = torch.tensor(np.asarray(value), device=self._device)
        if tensor.ndim == 4:
            tensor = tensor.contiguous(memory_format=torch.channels_last)
        return tensor.to(self._dtype) if tensor.is_floating_point() else tensor

    def _step(self, node: Node) -> Step:
        given = node.attributes
        if node.operator in _PLAIN:
            return _PLAIN[node.operator]
        pads = given.get("pads", [0] * 4)
        if node.operator == "Conv" and pads[:2] == pads[2:]:
            return self._convolution(node, pads[:2])
        if node.operator == "Gemm":
            return lambda x, weight, bias=None: functional.linear(
                x, weight if given.get("transB") else weight.T, bias
            )
        if node.operator == "BatchNormalization":
            # As one multiply-add, a training step is faster than with torch's batch norm.
            gamma, beta, mean, variance = (self._graph.constants[name] for name in node.inputs[1:])
            gain = gamma / np.sqrt(variance + np.float32(given.get("epsilon", 1e-5)))
            scale, shift = self._tensor(gain), self._tensor(beta - mean * gain)
            return lambda x, *_: torch.addcmul(_by_channel(shift, x), x, _by_channel(scale, x))
        raise VedetteError(
            f"the backbone has a {node.operator} layer that training cannot pass gradients "
            "through; choose a convolutional backbone such as SFace or an IResNet"
        )

    def _convolution(self, node: Node, pads: list[int]) -> Step:
        weight, bias = (*(self._constants[name] for name in node.inputs[1:]), None)[:2]
        assert weight is not None
        strides, dilations = (node.attributes.get(key, [1, 1]) for key in ("strides", "dilations"))
        groups = node.attributes.get("group", 1)
        convolve = partial(
            functional.conv2d, stride=strides, padding=pads, dilation=dilations, groups=groups
        )
        forward = partial(convolve, weight=weight, bias=bias)
        if strides + dilations != [1] * 4 or weight.shape[2:] != tuple(2 * p + 1 for p in pads):
            return lambda x, *_: forward(x)
        reverse = weight.unflatten(0, (groups, -1)).transpose(1, 2).flatten(0, 1).flip(2, 3)
        backward = partial(convolve, weight=reverse.contiguous(memory_format=torch.channels_last))
        return lambda x, *_: _FrozenConv.apply(x, forward, backward)
