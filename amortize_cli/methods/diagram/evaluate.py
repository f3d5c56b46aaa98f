"""Optimising over a diagram: one longest-path pass answers any objective.

`nodes[i]` is (variable, child when 0, child when 1). Children come before their parents, the
root is last, and variables that a path skips are 0. Node 0 is the dead end and node 1 the goal.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from amortize_cli.base.jit import inlined, kernel, signed, unsigned
from amortize_cli.base.scratch import scratch_floats
from amortize_cli.base.vectors import LANES, best_of
from amortize_cli.problem.work import Offers, Work
from amortize_cli.proof.masks import may_overflow
from amortize_cli.proof.rounding import ROUNDOFF

DEAD_END, GOAL = 0, 1
# LANES objectives go through the diagram side by side.
# Beyond this, a value for every lane at every node no longer fits the processor's cache.
MAX_NODES_FOR_LANES = 1 << 17
NODE_EFFORT = 1.5


class Diagram(NamedTuple):
    nodes: np.ndarray
    relative_error: float

    @classmethod
    def of(cls, nodes: np.ndarray) -> Diagram:
        # With k ones on a path, and M at least every score and every magnitude that the answer
        # uses, a path that competes sums to 3kM in magnitude at most. So the two float sums that
        # decided between it and the answer err by 4 k^2 M roundoffs together.
        return cls(nodes, 4.0 * ROUNDOFF * _most_ones(nodes) ** 2)

    @property
    def nbytes(self) -> int:
        return self.nodes.nbytes

    def answer(
        self, work: Work, programs: np.ndarray, budget: float, scratch: dict[str, Any]
    ) -> Offers:
        lanes = LANES if len(programs) > 2 and len(self.nodes) <= MAX_NODES_FOR_LANES else 1
        effort = NODE_EFFORT * len(self.nodes) / lanes + 3 * work.chosen.shape[1] + 50
        some = programs[: (int(budget / effort) // lanes + 1) * lanes]
        best = scratch_floats("method", max(len(self.nodes), 2) * lanes)
        found = _answer(
            self.nodes, self.relative_error, lanes, best, work.sharpened, work.facts, some
        )
        return Offers(*found, effort * len(some))


@kernel
def _most_ones(nodes: np.ndarray) -> int:
    ones = np.zeros(max(len(nodes), 2), np.int32)
    for node in range(2, len(nodes)):
        ones[node] = max(ones[nodes[node, 1]], ones[nodes[node, 2]] + 1)
    return int(ones[-1])


@inlined
def _longest_paths(nodes: np.ndarray, costs: np.ndarray, best: np.ndarray, lanes: int) -> None:
    for node in range(unsigned(2), unsigned(len(nodes))):
        variable, low, high = nodes[node, 0], nodes[node, 1], nodes[node, 2]
        if lanes == LANES:
            best_of(best, LANES * signed(node), LANES * low, LANES * high, costs, LANES * variable)
        else:
            without, taken = best[unsigned(low)], best[unsigned(high)] + costs[unsigned(variable)]
            best[node] = taken if taken > without else without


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
        closest = min(closest, best[node] - other)
        node, largest = (high, max(largest, -score)) if taken else (low, largest)
    return max(relative_error * largest * (1 + 8 * ROUNDOFF) - closest, 0.0)


@kernel
def _answer(
    nodes: np.ndarray,
    relative_error: float,
    lanes: int,
    best: np.ndarray,
    objectives: np.ndarray,
    facts: np.ndarray,
    programs: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    variables, root = objectives.shape[1], len(nodes) - 1
    costs = np.zeros(variables * lanes, np.float64)
    chosen, gaps = np.zeros((len(programs), variables), np.uint8), np.empty(len(programs))
    for lane in range(lanes):
        best[DEAD_END * lanes + lane], best[GOAL * lanes + lane] = -np.inf, 0.0
    for first in range(0, len(programs), lanes):
        used = min(lanes, len(programs) - first)
        for lane in range(used):
            for variable in range(variables):
                costs[variable * lanes + lane] = objectives[programs[first + lane], variable]
        _longest_paths(nodes, costs, best, lanes)

        for lane in range(used):
            at = first + lane
            objective, own = objectives[programs[at]], facts[programs[at]]
            if own.has_penalty and may_overflow(objective):
                gaps[at] = np.inf
            elif best[root * lanes + lane] == -np.inf:
                gaps[at] = -np.inf
            else:
                node, largest = root, own.scale
                while node > GOAL:
                    variable, low, high = nodes[node, 0], nodes[node, 1], nodes[node, 2]
                    taken = best[node * lanes + lane] > best[low * lanes + lane]
                    if taken:
                        chosen[at, variable] = 1
                        largest = max(largest, -objective[variable])
                    node = high if taken else low
                gaps[at] = relative_error * largest
                if gaps[at] > own.tolerance:
                    gaps[at] = _gap(nodes, objective, best[lane::lanes], relative_error)
    return chosen, gaps
