"""`pyepo_model` under PyEPO's own losses, data sets and metrics, against its OR-Tools models."""

import copy
import os
import pickle

import numpy as np
import pytest
from scipy.optimize import LinearConstraint

from amortize_cli import InputError, SettingsError
from amortize_cli.structures import Tree
from amortize_cli.training import pyepo_model

pyepo = pytest.importorskip("pyepo")
torch = pytest.importorskip("torch")
ort = pytest.importorskip("pyepo.model.ort")

FEATURES, PICK_TWO = 5, LinearConstraint(np.ones((1, 4)), 2, 2)


def knapsack(count, items=12):
    """Return features, costs, PyEPO's model and ours."""
    weights, features, costs = pyepo.data.knapsack.genData(count, FEATURES, items, 2, 4, 0.5, 1)
    # Its values are whole numbers, and two solvers may break their ties differently.
    costs = costs + np.random.default_rng(0).random(costs.shape, np.float32) / 2
    capacity = np.full(2, 2 * items)
    ours = pyepo_model(LinearConstraint(weights, ub=capacity), "max")
    return features, costs, ort.knapsackModel(weights, capacity), ours


def grid(count, side=5):
    features, costs = pyepo.data.shortestpath.genData(count, FEATURES, (side, side), 4, 0.5, 1)
    theirs, nodes = ort.shortestPathModel((side, side)), np.eye(side * side)
    tails, heads = np.transpose(theirs.arcs)
    supply = nodes[0] - nodes[-1]
    flow = LinearConstraint(nodes[:, tails] - nodes[:, heads], supply, supply)
    return features, costs, theirs, pyepo_model(flow)


def regrets_around_training(model, features, costs):
    torch.manual_seed(0)
    data = pyepo.data.dataset.optDataset(model, features, costs)
    loader = torch.utils.data.DataLoader(data, batch_size=8)
    net, loss = torch.nn.Linear(FEATURES, model.num_cost), pyepo.func.SPOPlus(model)
    optimizer, before = (
        torch.optim.SGD(net.parameters(), 0.1),
        pyepo.metric.regret(net, model, loader),
    )
    for _ in range(3):
        for x, *truth in loader:
            optimizer.zero_grad()
            loss(net(x), *truth).backward()
            optimizer.step()
    return before, pyepo.metric.regret(net, model, loader)


@pytest.mark.parametrize("task", [knapsack, grid])
def test_spo_plus_trains_to_the_regret_of_or_tools(task):
    features, costs, theirs, ours = task(40)
    before, after = regrets_around_training(ours, features, costs)
    assert (before, after) == pytest.approx(regrets_around_training(theirs, features, costs), 1e-3)
    assert after < before / 2


@pytest.mark.parametrize(
    ("name", "options", "truth"),
    [
        ("perturbedOpt", {"n_samples": 3}, ()),
        ("perturbedFenchelYoung", {"n_samples": 3}, ("sols",)),
        ("implicitMLE", {"n_samples": 3}, ()),
        ("blackboxOpt", {}, ()),
        ("negativeIdentity", {}, ()),
    ],
)
def test_other_losses_give_the_gradients_of_or_tools(name, options, truth):
    features, costs, *models = grid(4)
    gradients = []
    for model in models:
        data = pyepo.data.dataset.optDataset(model, features, costs)
        predicted = data.costs.flip(0).requires_grad_()
        module = getattr(pyepo.func, name)(model, **options)
        output = module(predicted, *(getattr(data, field) for field in truth))
        (output * data.costs).sum().backward()
        gradients.append(predicted.grad)
    assert gradients[0].any() and torch.allclose(*gradients)


def test_unambiguous_regret_adds_its_rows_to_copies():
    features, costs, *models = knapsack(4)
    torch.manual_seed(0)
    net, regrets = torch.nn.Linear(FEATURES, costs.shape[1]), []
    for model in models:
        loader = torch.utils.data.DataLoader(pyepo.data.dataset.optDataset(model, features, costs))
        regrets.append(pyepo.metric.unambRegret(net, model, loader, tolerance=1))
    assert regrets[1] == pytest.approx(regrets[0])
    assert regrets[1] > pyepo.metric.regret(net, models[1], loader)


def not_the_first_two(x):
    return LinearConstraint([[1, 1, 0, 0]], ub=1) if x[0] and x[1] else None


def answer(model, costs=None):
    if costs is not None:
        model.setObj(costs)
    x, value = model.solve()
    return x.tolist(), value


def test_every_kind_of_copy_keeps_the_rows_the_callback_and_the_options():
    first = pyepo_model(PICK_TWO, lazy=not_the_first_two, scheme="thm1")
    first.setObj(torch.tensor([1.0, 2.0, 4.0, 8.0], requires_grad=True))
    second = first.addConstr([1, 0, 1, 0], 1)
    for twin in (second.copy(), copy.deepcopy(second), pickle.loads(pickle.dumps(second))):
        assert answer(twin) == ([0, 1, 1, 0], 6)
        assert answer(twin, [1, 3, 9, 4]) == ([1, 0, 0, 1], 5)
        assert twin.amortizer.counts["solver_calls"] > 0
    assert answer(second.rebuild(), [1, 2, 4, 8]) == answer(second) == ([0, 1, 1, 0], 6)
    assert answer(first) == ([1, 0, 1, 0], 5)


@pytest.mark.skipif(os.cpu_count() < 2, reason="PyEPO refuses more processes than cores")
def test_worker_processes_give_the_same_loss():
    model = pyepo_model(PICK_TWO, lazy=not_the_first_two).addConstr([1, 0, 1, 0], 1)
    costs = np.random.default_rng(0).random((16, 4), np.float32)
    data = pyepo.data.dataset.optDataset(model, costs, costs)
    given = data.costs.flip(0), data.costs, data.sols, data.objs
    one, two = (pyepo.func.SPOPlus(model, count, reduction="none")(*given) for count in (1, 2))
    assert one.any() and torch.allclose(one, two)


def test_a_structure_of_one_length_keeps_its_lazy_rows_under_an_added_one():
    arcs = np.array([[1, 0, 9, 0], [0, 9, 0, 3], [0, 2, 1, 0]])
    model = pyepo_model(Tree(), "max", length=3)
    assert answer(model, arcs.ravel())[1] == 12 and model.num_cost == 12
    limited = pickle.loads(pickle.dumps(model.addConstr(arcs.ravel(), 11.5)))
    assert answer(limited)[1] == 11


def test_bad_arguments_get_one_line():
    for message, options in {
        "sense": {"sense": "minimise"},
        "colour is not an option": {"colour": 1},
        "length is for a structure": {"length": 4},
    }.items():
        with pytest.raises(SettingsError, match=message):
            pyepo_model(PICK_TWO, **options)
    with pytest.raises(SettingsError, match="needs a whole number"):
        pyepo_model(Tree())
    model = pyepo_model(PICK_TWO)
    with pytest.raises(InputError, match="give a vector of 4"):
        model.setObj(np.ones((2, 4)))
    with pytest.raises(InputError, match="give one number"):
        model.addConstr(np.ones(4), [1, 2])
    with pytest.raises(InputError, match="no 0-1 vector meets them"):
        model.addConstr(np.ones(4), 1).solve()
