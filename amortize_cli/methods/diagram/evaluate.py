"""Optimising over a diagram: one longest-path pass answers any objective.

`nodes[i]` is (variable, child when 0, child when 1). Children come before their parents, the
root is last, and variables that a path skips are 0. Node 0 is the dead end and node 1 the goal.
"""

from __future__ import annotations

import numpy as np

from amortize_cli.base.jit import inlined, kernel, unsigned
from amortize_cli.problem.work import (
    HAS_FINITE_MASK,
    INFEASIBLE,
    LARGEST_FLOAT,
    OPTIMAL,
    ROUNDOFF,
    SOURCES,
    Work,
)

DEAD_END, GOAL = 0, 1
SOURCE = SOURCES.index("compiled")
# Objectives that go through the diagram side by side, in the lanes of a vector instruction.
LANES = 8
# Beyond this, a value for every lane at every node no longer fits the processor's cache.
MAX_NODES_FOR_LANES = 1 << 17


class Diagram:
    def __init__(self, nodes: np.ndarray) -> None:
        self.nodes = nodes
        # With k ones on a path, and M at least every score and every magnitude that the answer
        # uses, a path that competes sums to 3kM in magnitude at most. So the two float sums that
        # decided between it and the answer err by 4 k^2 M roundoffs together.
        self.relative_error = 4.0 * ROUNDOFF * _most_ones(nodes) ** 2

    def answer(self, work: Work, rows: np.ndarray) -> np.ndarray:
        """Answer `rows` of `work`, and return those that rounding could decide, with gap inf."""
        lanes = LANES if len(rows) > 2 and len(self.nodes) <= MAX_NODES_FOR_LANES else 1
        return _answer(self.nodes, self.relative_error, lanes, rows, *work)


@kernel
def _most_ones(nodes: np.ndarray) -> int:
    ones = np.zeros(max(len(nodes), 2), np.int32)
    for node in range(2, len(nodes)):
        ones[node] = max(ones[nodes[node, 1]], ones[nodes[node, 2]] + 1)
    return int(ones[-1])


@inlined
def _longest_paths(nodes: np.ndarray, costs: np.ndarray, best: np.ndarray, lanes: int) -> None:
    width = unsigned(lanes)
    for node in range(unsigned(2), unsigned(len(nodes))):
        cost, here = unsigned(nodes[node, 0]) * width, node * width
        low, high = unsigned(nodes[node, 1]) * width, unsigned(nodes[node, 2]) * width
        for lane in range(width):
            without, taken = best[low + lane], best[high + lane] + costs[cost + lane]
            best[here + lane] = taken if taken > without else without


@inlined
def _gap(
    nodes: np.ndarray, objective: np.ndarray, best: np.ndarray, relative_error: float
) -> float:
    """Limit the loss by the closest decision on the path: any other path leaves it at one."""
    node, largest, closest = len(nodes) - 1, 0.0, np.inf
    for variable in range(len(objective)):
        largest = max(largest, objective[variable])
    while node > GOAL:
        score, low, high = objective[nodes[node, 0]], nodes[node, 1], nodes[node, 2]
        taken = best[node] > best[low]
        other = best[low] if taken else best[high] + score
        # A sum that overflowed to -inf may be only just below the lowest float.
        closest = min(closest, best[node] - max(other, -LARGEST_FLOAT))
        node, largest = (high, max(largest, -score)) if taken else (low, largest)
    return max(relative_error * largest * (1 + 8 * ROUNDOFF) - closest, 0.0)


@kernel
def _answer(
    nodes: np.ndarray, relative_error: float, lanes: int, rows: np.ndarray, *arrays: np.ndarray
) -> np.ndarray:
    work = Work(*arrays)
    variables, root = work.objectives.shape[1], len(nodes) - 1
    best = np.empty(max(len(nodes), 2) * lanes, np.float64)
    costs = np.zeros(variables * lanes, np.float64)
    declined, declines = np.empty(len(rows), np.int64), 0
    for lane in range(lanes):
        best[DEAD_END * lanes + lane], best[GOAL * lanes + lane] = -np.inf, 0.0
    for first in range(0, len(rows), lanes):
        used = min(lanes, len(rows) - first)
        for lane in range(used):
            for variable in range(variables):
                costs[variable * lanes + lane] = work.objectives[rows[first + lane], variable]
        if lanes == LANES:
            _longest_paths(nodes, costs, best, LANES)
        else:
            _longest_paths(nodes, costs, best, 1)

        for lane in range(used):
            row = rows[first + lane]
            if best[root * lanes + lane] == -np.inf:
                # Finite masks can overflow to -inf, which would pass for infeasibility.
                settled, status = not work.masks[row] & HAS_FINITE_MASK, INFEASIBLE
            else:
                node, largest = root, work.scale[row]
                while node > GOAL:
                    variable, low, high = nodes[node, 0], nodes[node, 1], nodes[node, 2]
                    taken = best[node * lanes + lane] > best[low * lanes + lane]
                    if taken:
                        work.chosen[row, variable] = 1
                        largest = max(largest, -work.objectives[row, variable])
                    node = high if taken else low
                work.gap[row] = relative_error * largest
                if work.gap[row] > work.tolerance[row]:
                    objective = work.objectives[row]
                    work.gap[row] = _gap(nodes, objective, best[lane::lanes], relative_error)
                settled, status = work.gap[row] <= work.tolerance[row], OPTIMAL
            if settled:
                work.status[row], work.source[row] = status, SOURCE
            else:
                for variable in range(variables):
                    work.chosen[row, variable] = 0
                work.gap[row] = np.inf
                declined[declines] = row
                declines += 1
    return declined[:declines]
