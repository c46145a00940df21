"""The default encoder: MobileNetV3-small (Howard et al. 2019, table 2), as an ONNX graph."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from vedette_core.arrays import Floats
from vedette_core.models.pretrained import Pretrained

_REPOSITORY, _FILE = "timm/mobilenetv3_small_100.lamb_in1k", "model.safetensors"
MOBILENET = Pretrained(
    _REPOSITORY,
    _FILE,
    "46d2c063b18125884c48937afa4c49e18128869e52e8db96df48bf0a4d7ff697",
    f"Put {_FILE} from https://huggingface.co/{_REPOSITORY} in a folder, and set VEDETTE_MODELS "
    "to it.",
)
CREDIT = (
    f"MobileNetV3-small (Howard et al. 2019), trained on ImageNet-1k by Ross Wightman: "
    f"{_REPOSITORY}, converted to ONNX without its classifier. Apache License 2.0, "
    "https://www.apache.org/licenses/LICENSE-2.0"
)

_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_BATCH_NORM_EPSILON = 1e-5
# Each stage's blocks, the stride of its first, and its activation.
_STAGES = (
    (1, 2, "Relu"),
    (2, 2, "Relu"),
    (3, 2, "HardSwish"),
    (2, 1, "HardSwish"),
    (3, 2, "HardSwish"),
)


def mobilenet_graph() -> bytes:
    """(batch, 3, height, width) RGB in 0..1, of any size, to (batch, features)."""
    net = _Builder(_read_safetensors(MOBILENET.path().read_bytes()))
    maps = net.add("Sub", "images", net.constant(np.reshape(_MEAN, (3, 1, 1))))
    maps = net.add("Div", maps, net.constant(np.reshape(_DEVIATION, (3, 1, 1))))
    maps = net.add("HardSwish", net.convolve(maps, "conv_stem", "bn1", stride=2))
    for stage, (blocks, stride, activation) in enumerate(_STAGES):
        for block in range(blocks):
            maps = net.block(maps, f"blocks.{stage}.{block}", 1 if block else stride, activation)
    maps = net.add("HardSwish", net.convolve(maps, "blocks.5.0.conv", "blocks.5.0.bn1"))
    return net.finish(net.add("Flatten", net.add("GlobalAveragePool", maps)))


def _read_safetensors(content: bytes) -> dict[str, Floats]:
    """The file's float32 tensors: it is a length, a JSON index, and their bytes."""
    start = 8 + int.from_bytes(content[:8], "little")
    data = memoryview(content)[start:]
    return {
        name: np.frombuffer(data[slice(*entry["data_offsets"])], "<f4").reshape(entry["shape"])
        for name, entry in json.loads(content[8:start]).items()
        if entry.get("dtype") == "F32"
    }


class _Builder:
    """Collects a graph's nodes. Each method returns the name of the value that it makes."""

    def __init__(self, weights: Mapping[str, Floats]) -> None:
        self._weights = weights
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"value_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def constant(self, values: Floats) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(values.astype(np.float32), name))
        return name

    def convolve(self, maps: str, layer: str, norm: str = "", stride: int = 1) -> str:
        """A convolution, with the batch normalisation `norm` folded into it."""
        weights, kernel = self._weights, self._weights[f"{layer}.weight"]
        if norm:
            deviation = np.sqrt(weights[f"{norm}.running_var"] + _BATCH_NORM_EPSILON)
            gain = weights[f"{norm}.weight"] / deviation
            kernel = kernel * gain[:, None, None, None]
            bias = weights[f"{norm}.bias"] - gain * weights[f"{norm}.running_mean"]
        else:
            bias = weights[f"{layer}.bias"]
        inputs = maps, self.constant(kernel), self.constant(bias)
        groups = len(kernel) if layer.endswith("_dw") else 1
        pads = [kernel.shape[2] // 2] * 4
        return self.add("Conv", *inputs, group=groups, pads=pads, strides=[stride] * 2)

    def block(self, inputs: str, name: str, stride: int, activation: str) -> str:
        """An inverted residual. The network's first does not expand its input."""
        maps, norms = inputs, (f"{name}.bn{number}" for number in (1, 2, 3))
        first, last = f"{name}.conv_pw", f"{name}.conv_pwl"
        if f"{last}.weight" in self._weights:
            maps = self.add(activation, self.convolve(maps, first, next(norms)))
        else:
            last = first
        maps = self.add(activation, self.convolve(maps, f"{name}.conv_dw", next(norms), stride))
        if f"{name}.se.conv_reduce.weight" in self._weights:
            squeezed = self.convolve(self.add("GlobalAveragePool", maps), f"{name}.se.conv_reduce")
            gate = self.convolve(self.add("Relu", squeezed), f"{name}.se.conv_expand")
            maps = self.add("Mul", maps, self.add("HardSigmoid", gate, alpha=1 / 6))
        maps = self.convolve(maps, last, next(norms))
        return maps if name.endswith(".0") else self.add("Add", maps, inputs)

    def finish(self, output: str) -> bytes:
        def value(name: str, *shape: int | str) -> Any:
            return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", *shape])

        ends = [value("images", 3, "height", "width")], [value(output, "features")]
        graph = helper.make_graph(self._nodes, "mobilenet", *ends, self._constants)
        opsets = [helper.make_opsetid("", 17)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8, doc_string=CREDIT)
        return model.SerializeToString()
