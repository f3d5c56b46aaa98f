"""A directed graph, with its arcs listed by node."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.jit import inlined, unsigned
from amortize_cli.base.packing import field


class Graph(NamedTuple):
    tail: np.ndarray  # by arc
    head: np.ndarray
    start: np.ndarray  # into `arcs`: those that leave node v begin at 2v, those that arrive after
    arcs: np.ndarray  # without the loops


@inlined
def new_graph(tail: np.ndarray, head: np.ndarray, nodes: int) -> Graph:
    start = np.zeros(2 * nodes + 2, np.int64)
    for arc in range(len(tail)):
        if tail[arc] != head[arc]:
            start[2 * tail[arc] + 2] += 1
            start[2 * head[arc] + 3] += 1
    for at in range(1, len(start)):
        start[at] += start[at - 1]
    arcs = np.empty(start[-1], np.int64)
    for arc in range(len(tail)):
        if tail[arc] != head[arc]:
            for at in (2 * tail[arc] + 1, 2 * head[arc] + 2):
                arcs[start[at]] = arc
                start[at] += 1
    return Graph(tail, head, start[:-1], arcs)


@inlined
def unpack_graph(packed: np.ndarray) -> Graph:
    """From the first four fields."""
    return Graph(field(packed, 0), field(packed, 1), field(packed, 2), field(packed, 3))


@inlined
def places(graph: Graph, node: int, are_arriving: bool) -> range:
    """Where the node's arcs of one kind are in `arcs`."""
    at = 2 * node + are_arriving
    return range(unsigned(graph.start[unsigned(at)]), unsigned(graph.start[unsigned(at + 1)]))


@inlined
def leaving(graph: Graph, node: int) -> np.ndarray:
    return graph.arcs[graph.start[2 * node] : graph.start[2 * node + 1]]


@inlined
def arriving(graph: Graph, node: int) -> np.ndarray:
    return graph.arcs[graph.start[2 * node + 1] : graph.start[2 * node + 2]]
