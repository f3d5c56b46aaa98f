"""One unit through a network without cycles. Its arcs are a diagram already, with one node each."""

from __future__ import annotations

import numpy as np

from amortize_cli.base.arrays import Ints
from amortize_cli.base.jit import kernel
from amortize_cli.methods.diagram.detours import DEAD_END, GOAL
from amortize_cli.methods.diagram.evaluate import Diagram
from amortize_cli.methods.protocol import Cost, Prepared
from amortize_cli.problem.graph import leaving
from amortize_cli.problem.network import unpack_network
from amortize_cli.problem.propagation import FREE
from amortize_cli.problem.structure import Problem


def likely_cost(problem: Problem) -> Cost | None:
    if (network := problem.network) is None or not len(network.order):
        return None
    supplies, (first, middle, stop) = _supplies(network.low), network.graph.start[-3:]
    is_one_unit = np.array_equal(network.low, network.high) and np.abs(supplies).sum() == 2
    if not is_one_unit or first < middle < stop:  # The outside may be on a cycle then.
        return None
    return Cost(setup=0, each=30 + problem.variables)


def prepare(problem: Problem, budget: float) -> Prepared:
    assert problem.network is not None
    supplies = _supplies(problem.network.low)
    nodes = _as_diagram(problem.packed_network, int(supplies.argmax()), int(supplies.argmin()))
    return Prepared(Diagram.of(nodes), 10 * problem.variables)


def _supplies(inner: np.ndarray) -> np.ndarray:
    return np.append(inner, -inner.sum())


@kernel
def _as_diagram(packed_network: Ints, source: int, sink: int) -> np.ndarray:
    network = unpack_network(packed_network)
    outside, count = len(network.low), GOAL + 1
    nodes = np.zeros((len(network.graph.tail) + count, 3), np.int32)
    entry = np.full(outside + 1, DEAD_END, np.int64)
    entry[sink] = GOAL
    for at in range(outside + 1):
        node = network.order[at] if at < outside else outside
        for arc in leaving(network.graph, node):
            if node != sink and entry[network.graph.head[arc]] != DEAD_END:
                nodes[count, 0], nodes[count, 1] = arc, entry[node]
                nodes[count, 2], entry[node] = entry[network.graph.head[arc]], count
                count += 1
        if node == source:
            break
    if entry[source] == DEAD_END:
        return nodes[:1]
    for at in range(len(network.loops)):
        if network.fixed[at]:
            nodes[count, 0], nodes[count, 2] = network.loops[at], count - 1
            nodes[count, 1] = count - 1 if network.fixed[at] == FREE else DEAD_END
            count += 1
    return nodes[:count]
