import math

import pytest
import torch

from fusion_node.front_ends.layout import Layout
from vedette_training.fusion.data.store import Mount
from vedette_training.fusion.fitting.batches import Batch
from vedette_training.fusion.fitting.steps import PublishedStepper
from vedette_training.fusion.networks import losses
from vedette_training.fusion.networks.modules import CRITIC_CLIP, FusionNetwork
from vedette_training.fusion.networks.views import ImageView, SeriesView
from vedette_training.fusion.recipes import RECIPES


def test_the_wasserstein_term_sums_each_critics_preference_for_its_own_sensor():
    # scores[l][m] is D^m of sensor l. V(G^1) = 4 - 2, and V(G^2) = 1 - 3.
    scores = torch.tensor([[[1.0, 2], [3, 4]], [[1, 2], [99, 99]]])
    assert losses.wasserstein(scores, torch.tensor([[1.0, 1], [1, 0]])) == 0
    assert losses.wasserstein(torch.tensor([[[5.0, 2], [3, 4]]]), torch.ones(1, 2)) == 2 + 2


def test_commutation_counts_each_ordered_pair():
    raising, lowering = torch.tensor([[0.0, 1], [0, 0]]), torch.tensor([[0.0, 0], [1, 0]])
    assert losses.commutation(torch.stack([raising, lowering])) == 2 * 2
    assert losses.commutation(torch.stack([raising, torch.eye(2), 3 * raising])) == 0


def test_the_selection_norm_sums_the_largest_of_each_column():
    assert losses.selection_norm(torch.tensor([[1.0, -5, 0], [-2, 3, 0]])) == 7


def test_classification_skips_missing_sensors():
    logits = torch.tensor([[[0.0, math.log(3)], [50, 0]]])
    loss = losses.classification(logits, torch.ones(1, 2).long(), torch.tensor([[1.0, 0]]))
    assert loss.item() == pytest.approx(-math.log(0.75))


def test_misalignment_is_the_spread_of_paired_estimates():
    hidden = torch.tensor([[[1.0, 0], [-1, 0], [7, 7]]])
    assert losses.misalignment(hidden, torch.tensor([[1.0, 1, 0]])) == 2


def published_network():
    torch.manual_seed(0)
    series = Layout(kind="series", shape=(2, 16), samples=16, source=(2,))
    image = Layout(kind="image", shape=(2, 8, 8), samples=2, source=(8, 8))
    views = [SeriesView(series, torch.zeros(2), torch.ones(2), Mount([], 0))]
    views.append(ImageView(image, torch.zeros(1), torch.ones(1), Mount([], 0)))
    return FusionNetwork(views, 3, RECIPES["paper"])


def test_the_published_networks_have_the_papers_layers():
    network = published_network()
    for generator, rows in zip(network.generators, (0, 1), strict=True):
        layers = list(generator.modules())
        kernels = [layer.kernel_size for layer in layers if isinstance(layer, torch.nn.Conv2d)]
        assert kernels == [(size**rows, size) for size in (5, 5, 3, 3)]
        assert sum(isinstance(layer, torch.nn.MaxPool2d) for layer in layers) == 2
        assert sum(isinstance(layer, torch.nn.Linear) for layer in layers) == 2
        assert generator.operator.weight.shape == (500, 500)
    assert [layer.out_features for layer in list(network.critic)[::2]] == [250, 125, 2]


def test_algorithm_1_updates_the_clipped_critic_before_each_sensor():
    network = published_network()
    stepper, order = PublishedStepper(network, RECIPES["paper"]), []
    optimisers = {"critic": stepper._critic_optimiser, **dict(enumerate(stepper._optimisers))}
    for name, optimiser in optimisers.items():
        optimiser.register_step_post_hook(lambda *_, name=name: order.append(name))
    before = [value.clone() for value in network.parameters()]
    windows = [torch.randn(8, 2, 16), torch.randn(8, 2, 8, 8)]
    stepper.step(Batch(windows, torch.ones(8, 2), torch.arange(8) % 3))
    assert order == ["critic", 0, "critic", 1]
    assert max(value.abs().max() for value in network.critic.parameters()) <= CRITIC_CLIP
    pairs = zip(before, network.named_parameters(), strict=True)
    assert all((old != new).any() for old, (name, new) in pairs if name.endswith("weight"))
