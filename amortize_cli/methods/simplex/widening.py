"""Branching on cores of wider and wider gaps below the LP's bound, until one holds the answer."""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from amortize_cli.base.jit import subroutine
from amortize_cli.methods.simplex.core import SHARE, build_core, choose_core
from amortize_cli.methods.simplex.habits import Habits
from amortize_cli.methods.simplex.incumbent import Incumbent, empty_list, gap_below, good_enough
from amortize_cli.methods.simplex.lp import Lp
from amortize_cli.methods.simplex.tree import Tree, explore
from amortize_cli.proof.dual_bound import Scores
from amortize_cli.proof.grid import negligible_lead

# The first core has this many times the class's usual gap, and each next one this many times more.
FIRST_GAP, GAP_GROWTH = 1.2, 1.7
# An incumbent within this many gaps is worth one search down to it, rather than perhaps two.
WITHIN_REACH = 1.5
# The usual gap is the mean of about this many of the latest, as shares of the scale.
GAPS_REMEMBERED, PRIOR_GAP = 32, 0.01
# A gap of 0 would never grow.
LEAST_GAP = 1e-20


class Brancher(NamedTuple):
    shares: Annotated[np.ndarray, SHARE]
    core: Lp
    tree: Tree
    habits: Habits


@subroutine
def branch(
    brancher: Brancher,
    root: Lp,
    scores: Scores,
    incumbent: Incumbent,
    limit: float,
    scale: float,
    deadline: float,
) -> tuple[float, int]:
    """Return the gap of the incumbent, and the number of LPs. `limit` is the root's bound."""
    shares, core, tree, habits = brancher
    usual, first_cut = habits.usual[0], len(scores.cost) + len(incumbent.check.lower)
    goal, lowest, nodes = incumbent.goal[0], 0.0, 0
    for variable in range(len(scores.cost)):
        lowest -= 2 * abs(scores.cost[variable])  # Nothing is worth this little.
    proven_gap, goal.slack = 2 * goal.slack, negligible_lead(incumbent.objective, goal.slack)

    width = scale * (FIRST_GAP * usual.gap if usual.programs else PRIOR_GAP)
    width, bound, growth, last_effort = (
        max(width, goal.slack, LEAST_GAP * scale),
        limit,
        GAP_GROWTH,
        0,
    )
    while limit < np.inf:
        began = root.state[0].steps
        is_near = limit - good_enough(goal) <= WITHIN_REACH * width and not len(incumbent.values)
        is_last = limit - width <= lowest or is_near
        guess = -np.inf if is_last else limit - width
        empty_list(incumbent)
        goal.enough = max(guess, good_enough(goal))
        count = choose_core(root, scores, limit, goal.enough, shares, tree.origin)
        if root.state[0].is_stuck:
            break
        build_core(root, scores, shares, tree.origin[:count], first_cut, core)
        if core.state[0].is_stuck:
            break
        for variable in range(count):
            tree.scores.cost[variable] = scores.cost[tree.origin[variable]]
            tree.scores.anchor[variable] = scores.anchor[tree.origin[variable]]
            tree.scores.variables[variable] = variable
        core.state[0].value = limit
        is_finished, visited = explore(core, tree, incumbent, scale, deadline)
        root.state[0].steps, nodes = core.state[0].steps, nodes + visited
        if not is_finished:
            break
        if good_enough(goal) >= guess:
            if not goal.is_found:
                return -np.inf, nodes
            usual.programs = min(usual.programs + 1, GAPS_REMEMBERED)
            searched = max(limit - goal.record - goal.leeway, 0.0) / scale
            usual.gap += (min(searched, len(scores.cost)) - usual.gap) / usual.programs
            if goal.leeway > goal.slack:
                return gap_below(incumbent, min(bound, goal.enough)), nodes
            return max(proven_gap, goal.doubt), nodes
        # Where a wider gap has hardly cost more, small steps would only repeat the same search.
        effort = root.state[0].steps - began
        growth = growth * GAP_GROWTH if effort < GAP_GROWTH * last_effort else GAP_GROWTH
        bound, width, last_effort = guess, width * growth, effort
    return gap_below(incumbent, bound), nodes
