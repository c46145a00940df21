"""Trained networks as ONNX graphs and plain arrays, so that no node needs torch."""

import io
import warnings

import torch
from torch import nn

from vedette_core.arrays import Array, Floats
from vedette_training.fusion.networks.modules import FusionNetwork

# Old enough for the ONNX Runtime that every supported Python can install.
_OPSET = 17


def export_generator(generator: nn.Module, examples: Floats) -> bytes:
    """The ONNX graph, traced on `examples`, a few real windows."""
    graph, windows = io.BytesIO(), torch.from_numpy(examples)
    names = ["windows", "hidden", "signature"]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The tracer warns of every shape that it fixes.
        torch.onnx.export(
            generator,
            (windows[:1],),
            graph,  # type: ignore[arg-type]
            input_names=names[:1],
            output_names=names[1:],
            dynamic_axes={name: {0: "batch"} for name in names},
            opset_version=_OPSET,
            dynamo=False,
        )
    return graph.getvalue()


@torch.no_grad()
def classifier_arrays(network: FusionNetwork, temperatures: Floats) -> dict[str, Array]:
    """The arrays that `fusion_node.hidden_space.classifiers` reads."""
    cooling = torch.tensor(1 / temperatures, dtype=torch.float32)[:, None]
    heads = network.heads
    weights = [head.gain * head.selection.weight.T @ head.classifier.weight.T for head in heads]
    tensors = {
        "class_weights": torch.stack(weights) * cooling[..., None],
        "class_biases": torch.stack([head.classifier.bias for head in heads]) * cooling,
    }
    if joint := network.joint:
        first = joint.first.weight.T.reshape(len(heads), -1, joint.first.out_features).clone()
        first[:, :-1] *= joint.gain
        tensors |= {
            "joint_weights_1": first.flatten(0, 1),
            "joint_biases_1": joint.first.bias,
            "joint_weights_2": joint.second.weight.T,
            "joint_biases_2": joint.second.bias,
        }
    return {name: tensor.detach().contiguous().numpy() for name, tensor in tensors.items()}
