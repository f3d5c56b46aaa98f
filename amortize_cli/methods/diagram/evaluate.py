"""Optimising over a diagram: one longest-path pass answers any objective.

`nodes[i]` is (variable, child when 0, child when 1). Children come before their parents, the
root is last, and variables that a path skips are 0. Node 0 is the dead end and node 1 the goal.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from amortize_cli.base.arrays import ByteMatrix, FloatMatrix, Floats, Int32Matrix, Ints
from amortize_cli.base.jit import inlined, kernel, light_kernel, signed, unsigned
from amortize_cli.base.scratch import scratch_floats
from amortize_cli.base.vectors import LANES, best_of, interleave
from amortize_cli.methods.diagram.detours import DEAD_END, GOAL, list_paths
from amortize_cli.methods.offers import blank_offers
from amortize_cli.problem.work import Facts, Lists, Offers, Work
from amortize_cli.proof.masks import may_overflow
from amortize_cli.proof.rounding import ROUNDOFF

# LANES objectives go through the diagram side by side.
# Beyond this, a value for every lane at every node no longer fits the processor's cache.
MAX_NODES_FOR_LANES = 1 << 17
NODE_EFFORT, VARIABLE_EFFORT = 1.5, 0.5


class Pass(NamedTuple):
    """The memory of one pass, with the lanes side by side."""

    best: np.ndarray  # by node: the value of its longest path to the goal
    costs: np.ndarray
    takes: np.ndarray  # by node: a bit for each lane whose longest path takes the variable
    cursors: np.ndarray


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
        nodes, variables = max(len(self.nodes), 2), work.chosen.shape[1]
        effort = NODE_EFFORT * nodes / lanes + VARIABLE_EFFORT * variables + 40
        some = programs[: (int(budget / effort) // lanes + 1) * lanes]
        room = scratch_floats("method", LANES + (nodes + variables) * lanes + nodes // 8 + 1)
        offers = blank_offers(work, some)
        _answer(*self, lanes, room, work.sharpened, work.facts, some, *offers)
        return Offers(*offers, effort * len(some))

    def list_best(
        self, work: Work, programs: np.ndarray, places: int, budget: float, scratch: dict[str, Any]
    ) -> Lists:
        return list_paths(*self, work, programs, places, budget)


@kernel
def _most_ones(nodes: Int32Matrix) -> int:
    ones = np.zeros(max(len(nodes), 2), np.int32)
    for node in range(2, len(nodes)):
        ones[node] = max(ones[nodes[node, 1]], ones[nodes[node, 2]] + 1)
    return int(ones[-1])


@inlined
def _longest_path(nodes: np.ndarray, objective: np.ndarray, own: Pass) -> None:
    best = own.best
    for node in range(unsigned(2), unsigned(len(nodes))):
        variable, low, high = nodes[node, 0], nodes[node, 1], nodes[node, 2]
        without, taken = best[unsigned(low)], best[unsigned(high)] + objective[unsigned(variable)]
        best[node], own.takes[node] = taken if taken > without else without, taken > without


@inlined
def _longest_paths(nodes: np.ndarray, scores: np.ndarray, variables: int, own: Pass) -> None:
    """Each lane's objective begins at its cursor."""
    for first in range(0, variables if variables >= LANES else 0, LANES):
        interleave(scores, own.cursors, min(first, variables - LANES), own.costs)
    for at in range(LANES * variables if variables < LANES else 0):
        own.costs[at] = scores[own.cursors[at % LANES] + at // LANES]
    for node in range(unsigned(2), unsigned(len(nodes))):
        variable, low, high = LANES * nodes[node, 0], LANES * nodes[node, 1], LANES * nodes[node, 2]
        own.takes[node] = best_of(own.best, LANES * signed(node), low, high, own.costs, variable)


@inlined
def _walk_down(nodes: np.ndarray, own: Pass, chosen: np.ndarray) -> None:
    """The lanes go in step and without branches, as each one alone would mostly wait."""
    for lane in range(len(chosen)):
        own.cursors[lane] = len(nodes) - 1
    highest = len(nodes) - 1
    while highest > GOAL:
        highest = 0
        for lane in range(len(chosen)):
            node = unsigned(own.cursors[lane])
            is_taken = (own.takes[node] >> lane) & 1
            chosen[lane, unsigned(nodes[node, 0])] |= is_taken
            own.cursors[lane] = child = nodes[node, unsigned(1 + is_taken)] * (signed(node) > GOAL)
            highest = max(highest, child)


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


@light_kernel
def _answer(
    nodes: Int32Matrix,
    relative_error: float,
    lanes: int,
    room: Floats,
    objectives: FloatMatrix,
    facts: Facts,
    programs: Ints,
    chosen: ByteMatrix,
    gaps: Floats,
) -> None:
    variables, best = objectives.shape[1], room[LANES:]
    costs = best[max(len(nodes), 2) * lanes :]
    takes = costs[variables * lanes :].view(np.uint8)
    own, scores = (
        Pass(best, costs, takes, room[:LANES].view(np.int64)),
        objectives.reshape(objectives.size),
    )
    for lane in range(lanes):
        best[DEAD_END * lanes + lane], best[GOAL * lanes + lane] = -np.inf, 0.0
    own.takes[DEAD_END] = own.takes[GOAL] = 0
    for first in range(0, len(programs), lanes):
        used = min(lanes, len(programs) - first)
        for lane in range(lanes):
            own.cursors[lane] = programs[first + min(lane, used - 1)] * variables
        if lanes == LANES:
            _longest_paths(nodes, scores, variables, own)
        else:
            _longest_path(nodes, scores[own.cursors[0] :], own)
        _walk_down(nodes, own, chosen[first : first + used])

        for at in range(first, first + used):
            known, start = facts[programs[at]], programs[at] * variables
            gaps[at] = relative_error * known.scale
            if best[(len(nodes) - 1) * lanes + at - first] == -np.inf:
                gaps[at] = -np.inf
            elif known.has_penalty:
                gaps[at] = relative_error * _largest_loss(scores[start:], chosen[at], known.scale)
            if known.has_penalty and may_overflow(scores[start : start + variables]):
                gaps[at] = np.inf
            elif gaps[at] > known.tolerance:
                objective = scores[start : start + variables]
                gaps[at] = _gap(nodes, objective, best[at - first :: lanes], relative_error)


@inlined
def _largest_loss(objective: np.ndarray, chosen: np.ndarray, least: float) -> float:
    for variable in range(len(chosen)):
        least = max(least, -objective[variable] if chosen[variable] else 0.0)
    return least
