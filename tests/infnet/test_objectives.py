"""Hinges, stabilisers, output spaces and gradient-descent inference."""

import math

import numpy as np
import pytest
import torch
from torch import nn

from amortize_cli.infnet import settings
from amortize_cli.infnet.batches import Batch, LocalNetwork
from amortize_cli.infnet.descent import descend
from amortize_cli.infnet.energy import Energy
from amortize_cli.infnet.epochs import Optimiser
from amortize_cli.infnet.objectives import HINGES, Stabilisers
from amortize_cli.infnet.settings import Descent, StabilisedPhase
from amortize_cli.infnet.spaces import LabelBox, TagSimplices


def batch_of(mask, gold=None):
    return Batch(np.arange(len(mask)), None, mask, gold)


def test_each_hinge_on_worked_examples():
    cost, gap = torch.tensor([2.0, 2.0, 2.0, 2.0]), torch.tensor([0.5, -0.5, -1.5, -3.0])
    assert {name: HINGES[name](cost, gap).tolist() for name in settings.HINGES} == {
        "margin-rescaled": [2.5, 1.5, 0.5, 0],
        "slack-rescaled": [3, 1, 0, 0],
        "perceptron": [0.5, 0, 0, 0],
        "contrastive": [1.5, 0.5, 0, 0],
    }


def test_costs_are_squared_l2_for_labels_and_l1_for_tags_without_padding():
    output, gold = torch.tensor([[0.25, 0.75]]), torch.tensor([[1.0, 0.0]])
    assert LabelBox().cost(output, gold, torch.ones(1, 1)).item() == 2 * 0.75**2
    padded = [each[:, None].expand(1, 3, 2) for each in (output, gold)]
    assert TagSimplices().cost(*padded, torch.tensor([[[1.0], [1.0], [0.0]]])).item() == 3


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ({"entropy": 2.0}, 2 * 2 * (0.25 * math.log(0.25) + 0.75 * math.log(0.75))),
        ({"cross_entropy": 3.0}, -3 * (math.log(0.75) + math.log(0.25))),
        ({"anchor": 0.5}, 0.5 * 6 * 2**2),
    ],
)
def test_each_stabiliser_on_a_worked_example(weights, expected):
    network = nn.Linear(2, 2)
    phase = StabilisedPhase(**{"cross_entropy": 0.0, **weights})
    stabilisers = Stabilisers(network, LabelBox(), phase)
    for weight in network.parameters():
        weight.data += 2
    logits = torch.full((1, 2), math.log(3))
    batch = batch_of(torch.ones(1, 1), gold=torch.tensor([[1.0, 0.0]]))
    assert stabilisers(logits, logits.sigmoid(), batch).item() == pytest.approx(expected)


def test_l2_is_the_weight_of_the_squared_norm():
    layer = nn.Linear(1, 1, bias=False)
    layer.weight.data.fill_(3)
    Optimiser(layer, learning_rate=0.1, l2=0.5, kind="sgd").lower(0 * layer.weight.sum())
    assert layer.weight.item() == pytest.approx(3 - 0.1 * 0.5 * 2 * 3)


def test_projection_onto_the_simplex():
    points = torch.tensor([[0.2, 0.3, 0.5], [3.0, 0.0, 1.0], [1.0, 0.5, -1.0], [0.0, 0.0, 0.0]])
    nearest = torch.tensor([[0.2, 0.3, 0.5], [1, 0, 0], [0.75, 0.25, 0], [1 / 3, 1 / 3, 1 / 3]])
    assert torch.allclose(TagSimplices().project(points), nearest, atol=1e-6)


class Bowl(Energy):
    """|y|^2 / 2 - y . scores, whose minimum in a convex set is the projection of the scores."""

    def __init__(self, steepness=1):
        super().__init__(LocalNetwork(nn.Identity(), 1, 1))
        self.steepness = steepness

    def structure(self, output, mask):
        return self.steepness * output.square().flatten(1).sum(1) / 2


@pytest.mark.parametrize(("space", "shape"), [(LabelBox(), (9, 4)), (TagSimplices(), (9, 2, 4))])
def test_descent_finds_the_minimum_though_examples_finish_at_different_steps(space, shape):
    scores = 2 * torch.randn(shape, generator=torch.Generator().manual_seed(0))
    mask = torch.ones(*shape[:-1], 1)
    found = descend(Bowl(), space, scores, mask, Descent(momentum=0.3, tolerance=1e-6))
    assert torch.allclose(found, space.project(scores), atol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_cost_augmented_descent_finds_the_minimum_of_energy_less_cost(seed):
    """Both costs leave this bowl convex, so its minimum is a projection. Many lie on a face."""
    torch.manual_seed(seed)
    settings, scores = Descent(momentum=0.3, tolerance=1e-7), 3 * torch.randn(9, 2, 4)
    gold, mask = torch.eye(4)[torch.randint(4, (9, 2))], torch.ones(9, 2, 1)
    found = descend(Bowl(), TagSimplices(), scores, mask, settings, gold)
    assert torch.allclose(found, TagSimplices().project(scores + 1 - 2 * gold), atol=1e-3)
    scores, gold, mask = scores[:, 0], gold[:, 0], mask[:, 0]
    found = descend(Bowl(steepness=4), LabelBox(), scores, mask, settings, gold)
    assert torch.allclose(found, ((scores - 2 * gold) / 2).clamp(0, 1), atol=1e-3)
