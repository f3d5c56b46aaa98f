"""Print the tables on training: the hinge beside its network, and SPO+ beside PyEPO's own models.

    python -m benchmarks.training

It needs torch and PyEPO. All data is synthetic.
"""

from __future__ import annotations

import time
from collections.abc import Iterator

import numpy as np
import pyepo
import torch
from pyepo.model import ort
from scipy.optimize import LinearConstraint

from amortize_cli import Amortizer
from amortize_cli.structures import Tags
from amortize_cli.training import hinge_loss, pyepo_model
from benchmarks.harness import figure, print_table
from benchmarks.words import synthetic

BATCH, FEATURES, INSTANCES, EPOCHS = 32, 5, 1000, 3


def hinge(rules: str) -> list[str]:
    """A BiLSTM with random weights, which are not trained, as that is the hardest case."""
    scores, labels = synthetic("roles", np.random.default_rng(0))
    tags, amortizer, seconds = Tags(labels, rules), Amortizer(), []
    lstm = torch.nn.LSTM(128, 96, batch_first=True, bidirectional=True)
    output = torch.nn.Linear(2 * 96, len(labels))
    for first in range(0, len(scores), BATCH):
        gold = [torch.tensor(item.argmax(1)) for item in scores[first : first + BATCH]]
        padded = torch.nn.utils.rnn.pad_sequence(gold, batch_first=True)
        words, start = torch.randn(*padded.shape, 128), time.perf_counter()
        logits = output(lstm(words)[0])
        own, began = logits.detach().requires_grad_(), time.perf_counter()
        hinge_loss(amortizer, own, padded, tags, list(map(len, gold))).backward()
        loss = time.perf_counter() - began
        logits.backward(own.grad)
        seconds.append((time.perf_counter() - start - loss, loss))
    network, loss = 1e3 * np.mean(seconds[1:], axis=0)
    return [f"`{rules}`", *map(figure, (network, loss, loss / network))]


def tasks() -> Iterator[tuple]:
    """Yield a name, features, costs, PyEPO's model and ours."""
    weights, *data = pyepo.data.knapsack.genData(INSTANCES, FEATURES, 32, 2, 4, 0.5, 1)
    ours = pyepo_model(LinearConstraint(weights, ub=64), "max")
    yield "Knapsack, 32 items and 2 weights", *data, ort.knapsackModel(weights, [64, 64]), ours
    for side in (5, 20):
        data = pyepo.data.shortestpath.genData(INSTANCES, FEATURES, (side, side), 4, 0.5, 1)
        theirs, nodes = ort.shortestPathModel((side, side)), np.eye(side * side)
        (tails, heads), supply = np.transpose(theirs.arcs), nodes[0] - nodes[-1]
        ours = pyepo_model(LinearConstraint(nodes[:, tails] - nodes[:, heads], supply, supply))
        yield f"Shortest path, {side} by {side}", *data, theirs, ours


def spo_plus(model: object, features: np.ndarray, costs: np.ndarray) -> tuple[float, float]:
    """Return the milliseconds of the last epoch, and the regret after it."""
    torch.manual_seed(0)
    data = pyepo.data.dataset.optDataset(model, features, costs)
    loader, net = (
        torch.utils.data.DataLoader(data, BATCH),
        torch.nn.Linear(FEATURES, costs.shape[1]),
    )
    loss, optimizer = pyepo.func.SPOPlus(model), torch.optim.Adam(net.parameters(), 0.05)
    for _ in range(EPOCHS):
        start = time.perf_counter()
        for given, *truth in loader:
            optimizer.zero_grad()
            loss(net(given), *truth).backward()
            optimizer.step()
    return 1e3 * (time.perf_counter() - start), pyepo.metric.regret(net, model, loader)


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    header = "Rules", "The network", "`hinge_loss`", "Ratio"
    print_table("Milliseconds a batch, with gradients", header, map(hinge, ("bio", "srl")))
    rows = []
    for name, features, costs, *models in tasks():
        (theirs, their_regret), (ours, regret) = (spo_plus(one, features, costs) for one in models)
        times = map(figure, (theirs, ours, theirs / ours))
        rows.append([name, *times, f"{their_regret:.2%}", f"{regret:.2%}"])
    header = "Task", "OR-Tools", "`pyepo_model`", "Our lead", "Its regret", "Ours"
    print_table("Milliseconds an epoch of SPO+", header, rows)


if __name__ == "__main__":
    main()
