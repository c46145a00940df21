import cv2
import numpy as np
import pytest
import torch

from hfr_node.embedding.backbone import Backbone, Embedder
from hfr_node.embedding.model import FaceModel
from hfr_node.imaging.alignment import align
from hfr_node.networks.graphs import Graph, Stage, find_stages
from support.face_scenes import head
from support.faces import needs_models, write_dataset
from vedette_tools.demo.portrait import LANDMARKS, portrait
from vedette_training.faces.fitting.blocks import Caim
from vedette_training.faces.fitting.frozen import FrozenBackbone
from vedette_training.faces.fitting.losses import contrastive
from vedette_training.faces.recipes import Recipe

FACE = align(portrait(), LANDMARKS)
IMAGE = torch.from_numpy(cv2.dnn.blobFromImage(FACE, swapRB=True))


def iresnet(depths, widths=(64, 128, 256, 512)):
    """InsightFace's architecture, with random weights."""
    random, graph = np.random.default_rng(0), Graph([], {}, "input", (None, 3, 112, 112), [], 11)

    def weights(*shape):
        spread = np.float32((6 / np.prod(shape[1:])) ** 0.5)
        return (random.random(shape, np.float32) - 0.5) * 2 * spread

    def norm(x, channels, gain=1.0):
        values = (np.full(channels, v, np.float32) for v in (gain, 0.02, 0.01, 1.1))
        return graph.add("BatchNormalization", x, *values)

    def conv(x, inputs, outputs, kernel=3, stride=1, gain=1.0):
        layout = {"strides": [stride] * 2, "pads": [kernel // 2] * 4}
        x = graph.add("Conv", x, weights(outputs, inputs, kernel, kernel), **layout)
        return norm(x, outputs, gain)

    def prelu(x, channels):
        return graph.add("PRelu", x, np.full((channels, 1, 1), 0.25, np.float32))

    x, held = prelu(conv("input", 3, widths[0]), widths[0]), widths[0]
    for depth, width in zip(depths, widths, strict=True):
        for stride in [2] + [1] * (depth - 1):
            body = prelu(conv(norm(x, held), held, width), width)
            body = conv(body, width, width, stride=stride, gain=0.1)
            x, held = (
                graph.add("Add", body, conv(x, held, width, 1, 2) if stride == 2 else x),
                width,
            )
    flat = graph.add("Flatten", norm(x, held))
    x = graph.add("Gemm", flat, weights(512, held * 49), np.zeros(512, np.float32), transB=1)
    graph.outputs = [norm(x, 512)]
    return graph


def test_the_block_is_equations_6_to_10():
    torch.manual_seed(0)
    block, features = Caim(Stage("f", 6, 14), Recipe("paper")), 3 * torch.randn(2, 6, 14, 14) + 1
    style = block.second(block.first(features).relu()).relu().mean((2, 3))
    sigma, mu = (head(style)[..., None, None] for head in (block.sigma, block.mu))
    expected = sigma * torch.nn.functional.instance_norm(features) + mu + features
    assert torch.allclose(block(features), expected, atol=1e-3)
    assert torch.equal(Caim(Stage("f", 6, 14), Recipe())(features), features)


def test_the_contrastive_loss_is_equation_2():
    target, visible = torch.tensor([[1.0, 0], [0, 1]]), torch.tensor([[1.0, 0], [-1, 0]])
    genuine, impostor = [0, 2], [0, (2 - 2**0.5) ** 2]
    loss = contrastive(target, visible, torch.tensor([0, 1]))
    assert float(loss) == pytest.approx(np.mean(genuine + impostor) / 2, abs=1e-4)


def test_gradients_through_the_frozen_backbone_match_differences():
    backbone = FrozenBackbone(iresnet([2, 1, 1, 1], [4, 4, 8, 8]), torch.float64)
    direction = torch.randn(IMAGE.shape, dtype=torch.float64, generator=torch.manual_seed(0))
    image = (IMAGE.double() / 255).requires_grad_()
    backbone(image)[0, 0].backward()
    ahead, behind = (backbone(image.detach() + s * direction)[0, 0] for s in (1e-3, -1e-3))
    slope = float((image.grad * direction).sum())
    assert slope == pytest.approx(float(ahead - behind) / 2e-3, rel=0.05)


def assert_exported_alike(graph, recipe, blocks, arrays):
    stages, modules = {stage.tensor: stage for stage in find_stages(graph)}, {}
    for index, block in enumerate(blocks):
        modules[block.tensor] = Caim(stages[block.tensor], recipe)
        modules[block.tensor].restore(f"{index}.", arrays)
    with torch.no_grad():
        expected = FrozenBackbone(graph, torch.float32)(IMAGE, modules)[0].numpy()
    weights = {name: array for name, array in arrays.items() if name[0].isdigit()}
    assert Embedder(graph, blocks, weights).embed(FACE) @ expected > 0.998
    return expected


@needs_models
@pytest.mark.parametrize("recipe", [Recipe(), Recipe("paper")])
def test_the_node_computes_what_training_did(recipe):
    torch.manual_seed(0)
    graph, blocks, arrays = Backbone().graph(), [], {}
    for index, stage in enumerate(find_stages(graph)[:3]):
        block = Caim(stage, recipe)
        block.units = torch.rand(stage.channels)
        for parameter in [*block.sigma.parameters(), *block.mu.parameters()]:
            torch.nn.init.normal_(parameter, std=0.3)
        blocks.append(block.place)
        arrays |= block.export(f"{index}.")
    adapted = assert_exported_alike(graph, recipe, blocks, arrays)
    assert adapted @ Embedder(graph).embed(FACE) < 0.98


@needs_models
def test_iresnet_100_takes_blocks_trains_and_exports(tmp_path, vedette):
    (tmp_path / "r100.onnx").write_bytes(iresnet([3, 13, 30, 3]).to_bytes())
    data = write_dataset(tmp_path / "data", {"a": [head()], "b": [head()[:, ::-1]]})
    options = ["--backbone", tmp_path / "r100.onnx", "--recipe", "paper", "--steps", 1]
    assert vedette("faces", "train", data, "--out", tmp_path / "model", *options).code == 0
    model = FaceModel.load(tmp_path / "model")
    assert model.backbone.input_range == "signed" and model.calibration("thermal") is None
    graph, blocks = model.backbone.graph(), model.branches["thermal"].blocks
    stages = find_stages(graph)
    sizes = [(stage.channels, stage.side) for stage in stages]
    assert sizes == [(64, 112), (64, 56), (128, 28), (256, 14), (512, 7)]
    torch.manual_seed(0)
    untrained = Caim(stages[0], Recipe("paper")).export("0.")["0.mu.bias"]
    moved = np.abs(model.arrays["thermal"]["0.mu.bias"] - untrained)
    assert np.median(moved) == pytest.approx(1e-4, rel=0.1), "one step of Adam at the paper's rate"
    assert assert_exported_alike(graph, Recipe("paper"), blocks, model.arrays["thermal"]).shape == (
        512,
    )
