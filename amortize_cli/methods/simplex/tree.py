"""Depth-first branch and bound on a core. The second branch starts from a copy of its parent."""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from amortize_cli.base.arrays import Floats, Uint32s
from amortize_cli.base.jit import inlined, signed, subroutine
from amortize_cli.base.vectors import copy
from amortize_cli.methods.simplex.domains import Domains, fix, open_domains, propagate
from amortize_cli.methods.simplex.incumbent import Incumbent, consider
from amortize_cli.methods.simplex.lp import NOWHERE, VIOLATION, Lp
from amortize_cli.methods.simplex.pivot import GAVE_UP, NO_SOLUTION, SOLVED, optimise
from amortize_cli.methods.simplex.pseudo_costs import PseudoCosts, most_telling, note_loss
from amortize_cli.methods.simplex.saved import Stack, restore, save
from amortize_cli.proof.dual_bound import Multipliers, Scores, bound_against, dual_bound, is_refuted

# Above this, a variable is set to 1 first. That settles more, and finds answers sooner.
UP_FIRST = 0.2
# A stack is crowded once more than one part in so many is used.
CROWDED = 8
PRUNED, AGAIN, ABANDONED = -1, -2, -3
BRANCH = np.dtype(
    [
        ("variable", "i8"),
        ("value", "i8"),  # that the branch gives it
        ("distance", "f8"),  # from the parent's LP solution
        ("limit", "f8"),  # the parent's bound
        ("saved_at", "i8"),
    ]
)


class Tree(NamedTuple):
    scores: Scores  # by variable of the core
    no_cost: Floats
    origin: Uint32s  # each variable's number in the whole program
    domains: Domains
    multipliers: Multipliers
    branches: Annotated[np.ndarray, BRANCH]  # those still to take
    stack: Stack  # their parents
    pseudo_costs: PseudoCosts


@subroutine
def explore(
    lp: Lp, tree: Tree, incumbent: Incumbent, scale: float, budget: float
) -> tuple[bool, int]:
    """Find all that beats the goal. Return whether that was finished, and the number of LPs."""
    state, goal, branches = lp.state[0], incumbent.goal[0], tree.branches
    open_domains(lp, tree.domains)
    waiting, used, nodes, skipped = 0, 0, 0, -np.inf
    variable, value, distance, parent = NOWHERE, 0, 0.0, np.inf
    while True:
        pick, limit = AGAIN, -np.inf
        while pick == AGAIN:
            pick, limit = _visit(lp, tree, incumbent, budget)
            nodes += 1
            if distance and pick != ABANDONED:
                loss = (parent - (limit if limit > -np.inf else goal.enough)) / scale
                note_loss(tree.pseudo_costs, tree.origin[variable], value, distance, loss)
                distance = 0.0
        if pick == ABANDONED:
            return False, nodes
        if pick == PRUNED:
            while waiting and branches[waiting - 1].limit <= goal.enough:
                waiting -= 1
            if not waiting:
                return skipped <= goal.enough, nodes
            waiting -= 1
            branch = branches[waiting]
            variable, value, distance = branch.variable, branch.value, branch.distance
            parent, used = branch.limit, branch.saved_at
            restore(lp, tree.stack, used)
        else:
            variable, parent, at = pick, limit, lp.cells[pick].value
            value = signed(at > UP_FIRST)
            # The way down to a whole solution is long. Taken second, it keeps no parents waiting.
            is_crowded = len(incumbent.values) > 0 and CROWDED * used > len(tree.stack.words)
            value ^= is_crowded and abs(value - at) <= VIOLATION
            distance, branch = abs(value - at), branches[waiting]
            branch.variable, branch.value, branch.distance = variable, 1 - value, 1 - distance
            branch.limit, branch.saved_at = limit, used
            end = save(lp, tree.stack, used)
            if end != NOWHERE:
                waiting, used = waiting + 1, end
            else:
                # Among ties, an answer further down may yet make that branch needless.
                skipped = max(skipped, limit)
        state.value = parent
        fix(lp, tree.domains, variable, value == 1)


@inlined
def list_duals(lp: Lp, multipliers: np.ndarray) -> int:
    count = 0
    for place in range(lp.state[0].size):
        multiplier = multipliers[count]
        multiplier.cell, multiplier.value = lp.tights[place], lp.cells[lp.tights[place]].reduced
        count += multiplier.value != 0
    return count


@inlined
def _visit(lp: Lp, tree: Tree, incumbent: Incumbent, budget: float) -> tuple[int, float]:
    """Return the variable to branch on, or what else to do, and the node's bound."""
    state, goal, terms = lp.state[0], incumbent.goal[0], tree.scores.terms
    if not propagate(lp, tree.domains):
        return PRUNED, -np.inf
    # The nudges may have lowered the LP's value by this much.
    count, cutoff = state.variables, goal.enough - state.all_ties
    outcome, length = optimise(lp, cutoff, budget, tree.multipliers)
    if outcome == GAVE_UP:
        return ABANDONED, np.inf
    row_length = lp.matrix.start[count] // (state.cells - count + 1)
    state.steps += 150 + 5 * count + state.size * row_length
    scores = Scores(tree.scores.variables[:count], tree.scores.cost, tree.scores.anchor, terms)
    ray = tree.multipliers[:length]
    if outcome == NO_SOLUTION and is_refuted(lp.matrix, lp.cells, scores, tree.no_cost, ray):
        return PRUNED, -np.inf
    duals = tree.multipliers[: list_duals(lp, tree.multipliers)]
    limit = state.value = dual_bound(lp.matrix, lp.cells, scores, duals)
    if limit <= goal.enough:
        return PRUNED, limit
    pick = most_telling(lp, tree.pseudo_costs, tree.origin) if outcome == SOLVED else NOWHERE
    # A list takes its answers at the leaves alone, so that it meets each once.
    if pick == NOWHERE and not len(incumbent.values):
        _consider_rounded(lp, tree, incumbent)
        if limit <= goal.enough:
            return PRUNED, limit

    enough, free = goal.enough, NOWHERE
    for variable in range(count):
        cell, term = lp.cells[variable], terms[variable]
        if (cell.low < cell.high) & (bound_against(limit, term.gain) <= enough):
            fix(lp, tree.domains, variable, (term.gain > 0) != (scores.anchor[variable] > 0))
    if not propagate(lp, tree.domains):
        return PRUNED, limit
    if outcome == SOLVED and (state.has_drifted or state.suspects):
        return AGAIN, limit
    if pick != NOWHERE and lp.cells[pick].low < lp.cells[pick].high:
        return pick, limit
    # The LP is of no more help here, so any free variable will do. One at 1 settles the most.
    for variable in range(count):
        cell = lp.cells[variable]
        if cell.low < cell.high and (free == NOWHERE or cell.value >= lp.cells[free].value):
            free = variable
    if free == NOWHERE:
        _consider_rounded(lp, tree, incumbent)
    return (PRUNED if free == NOWHERE else free), limit


@subroutine
def _consider_rounded(lp: Lp, tree: Tree, incumbent: Incumbent) -> None:
    copy(incumbent.anchor, 0, incumbent.point, 0, len(incumbent.point))
    for variable in range(lp.state[0].variables):
        cell = lp.cells[variable]
        is_one = cell.low > 0 or (cell.high > 0 and cell.value > 0.5)
        incumbent.point[tree.origin[variable]] = is_one
    consider(incumbent)
    lp.state[0].steps += 100 + 3 * len(incumbent.point)
