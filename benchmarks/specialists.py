"""The algorithms that an informed user would run on one structure.

Each takes a matrix with one objective a row and returns the optimal values. None proves anything,
and most do not recover the answer, which is in their favour.
"""

from __future__ import annotations

import numpy as np
from ortools.algorithms.python.knapsack_solver import KnapsackSolver, SolverType
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csgraph, csr_array

INTEGER_SCALE = 1e10  # OR-Tools takes whole profits; this keeps truncation below the tolerance
TABLE_PROGRAMS = 64


def viterbi(objectives: np.ndarray, allowed: np.ndarray, first: np.ndarray) -> np.ndarray:
    """The best tag sequence. `allowed[a, b]` lets b follow a, and `first` lets a tag begin."""
    scores = objectives.reshape(len(objectives), -1, len(first))
    best, penalty = np.where(first, scores[:, 0], -np.inf), np.where(allowed, 0, -np.inf)
    for step in range(1, scores.shape[1]):
        best = (best[:, :, None] + penalty).max(axis=1) + scores[:, step]
    return best.max(axis=1)


def shortest_path(objectives: np.ndarray, tails: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """From the first node to the last, where every arc leads to a higher number."""
    cost = np.ascontiguousarray(objectives.T)
    distance = np.full((heads.max() + 1, len(objectives)), np.inf)
    distance[0] = 0
    for arc in np.argsort(tails, kind="stable"):
        to_head = distance[heads[arc]]
        np.minimum(to_head, distance[tails[arc]] + cost[arc], out=to_head)
    return distance[-1]


def dijkstra(objectives: np.ndarray, tails: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """From the first node to the last, under positive costs. The graph is built only once."""
    graph = csr_array((np.arange(1.0, len(tails) + 1), (tails, heads)))
    arcs, lengths = graph.data.astype(int) - 1, []
    for costs in objectives:
        graph.data = costs[arcs]
        lengths.append(csgraph.dijkstra(graph, indices=0)[-1])
    return np.array(lengths)


def cheapest_assignment(objectives: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    tables = objectives.reshape(-1, *shape)
    return np.array([costs[linear_sum_assignment(costs)].sum() for costs in tables])


def knapsack_table(objectives: np.ndarray, weights: np.ndarray, capacity: int) -> np.ndarray:
    """The dynamic programme over capacities, for small whole weights."""
    best = np.zeros((capacity + 1, len(objectives)))
    for weight, gains in zip(weights, objectives.T, strict=True):
        np.maximum(best[weight:], best[:-weight] + gains, out=best[weight:])
    return best[-1]


def knapsack_items(
    objectives: np.ndarray, weights: np.ndarray, capacities: np.ndarray
) -> np.ndarray:
    """The same with a capacity for each, returning the 0-1 vectors.

    Programs of like capacity go together, in tables small enough for the processor's cache.
    """
    chosen, order = np.zeros(objectives.shape, bool), np.argsort(capacities)
    for some in np.split(order, range(TABLE_PROGRAMS, len(order), TABLE_PROGRAMS)):
        room, programs = capacities[some], np.arange(len(some))
        best = np.zeros((room.max() + 1, len(some)))
        taken = np.zeros((len(weights), *best.shape), bool)
        for weight, gains, takes in zip(weights, objectives[some].T.copy(), taken, strict=True):
            with_item = best[:-weight] + gains
            np.greater(with_item, best[weight:], out=takes[weight:])
            np.maximum(best[weight:], with_item, out=best[weight:])
        for item in reversed(range(len(weights))):
            chosen[some, item] = is_taken = taken[item, room, programs]
            room = room - weights[item] * is_taken
    return chosen


def knapsack_search(objectives: np.ndarray, weights: np.ndarray, capacity: int) -> np.ndarray:
    """OR-Tools' branch and bound, for weights too large for a table."""
    solver = KnapsackSolver(SolverType.KNAPSACK_MULTIDIMENSION_BRANCH_AND_BOUND_SOLVER, "")
    weight_rows, values = [weights.tolist()], []
    for objective in objectives:
        solver.init((objective * INTEGER_SCALE).astype(np.int64).tolist(), weight_rows, [capacity])
        values.append(solver.solve() / INTEGER_SCALE)
    return np.array(values)
