"""Solving one program after another: the LP, and then cores of growing gaps until one suffices."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.jit import inlined, kernel, subroutine
from amortize_cli.base.vectors import copy
from amortize_cli.methods.simplex.core import SHARE, build_core, choose_core
from amortize_cli.methods.simplex.domains import ROOM, ROOM_WORDS, Domains
from amortize_cli.methods.simplex.incumbent import GOAL, Incumbent, consider
from amortize_cli.methods.simplex.lp import CELL, Lp, new_lp
from amortize_cli.methods.simplex.pivot import GAVE_UP, NO_SOLUTION, SOLVED
from amortize_cli.methods.simplex.root import (
    START,
    Root,
    anchor_nearby,
    impose,
    is_whole,
    list_dormant_duals,
    open_all,
    open_scores,
    solve_root,
    start_at_argmax,
)
from amortize_cli.methods.simplex.tree import BRANCH, Tree, explore, list_duals
from amortize_cli.problem.groups import unpack_groups
from amortize_cli.problem.relaxation import Matrix
from amortize_cli.problem.work import Work, limits_of
from amortize_cli.proof.dual_bound import MULTIPLIER, TERM, Scores, dual_bound, is_refuted
from amortize_cli.proof.feasibility import is_feasible, new_check
from amortize_cli.proof.grid import negligible_lead
from amortize_cli.proof.masks import may_overflow
from amortize_cli.proof.rounding import sum_from_above

# A proof gets a share of the tolerance, so that it can also serve smaller objectives.
TOLERANCE_SHARE = 0.125
# All the nudges that break ties add up to less than this share.
NUDGE_SHARE = TOLERANCE_SHARE / 4
# In rows of such units, no violation hides in the LP's tolerance: the judge's check will do.
PLAIN_UNIT = 1e-5
# Below this, products underflow, which the bound does not allow for.
SMALLEST_TOLERANCE = 1e-200
# The first core has this many times the class's usual gap, and each next one this many times more.
FIRST_GAP, GAP_GROWTH = 1.2, 1.7
# The usual gap is the mean of about this many of the latest, as shares of the scale.
GAPS_REMEMBERED, PRIOR_GAP = 32, 0.01
USUAL_GAP = np.dtype([("gap", "f8"), ("programs", "f8")])


class _Desk(NamedTuple):
    """All that the programs of one call share."""

    root: Root
    shares: np.ndarray
    core: Lp
    tree: Tree
    usual_gap: np.ndarray


@kernel
def search(
    programs: np.ndarray,
    budget: float,
    packed_rows: np.ndarray,
    packed_columns: np.ndarray,
    packed_groups: np.ndarray,
    start: np.ndarray,
    neighbour: np.ndarray,
    weight: np.ndarray,
    units: np.ndarray,
    fresh_words: np.ndarray,
    usual_gap: np.ndarray,
    pseudo_costs: np.ndarray,
    arena: np.ndarray,
    *arrays: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, float, int]:
    """Return the fields of `Offers`, for as many of the programs as the budget lets start."""
    work, groups = Work(*arrays), unpack_groups(packed_groups)
    variables, check = packed_rows[0], new_check(packed_rows, packed_columns)
    fresh, count = fresh_words.view(CELL), len(start) - 1
    root = Root(
        new_lp(Matrix(start, neighbour, weight), np.empty(count, CELL), variables, arena[0]),
        groups,
        fresh,
        units,
        np.empty(len(groups.start) - 1, START),
        np.empty(len(groups.start) + 2, np.int64),
        _new_scores(variables),
    )
    core_words, room_words = np.empty_like(fresh_words), np.empty(ROOM_WORDS * (count - variables))
    core_matrix = Matrix(np.empty_like(start), np.empty_like(neighbour), np.empty_like(weight))
    core = new_lp(core_matrix, core_words.view(CELL), variables, arena[1])
    tree = Tree(
        _new_scores(variables),
        np.zeros(variables),
        np.empty(variables, np.uint32),
        Domains(room_words.view(ROOM), np.empty(len(weight) + count + 2, np.int64)),
        np.empty(count + 1, MULTIPLIER),
        np.empty(variables + 1, BRANCH),
        arena[2:].reshape(-1),
        core_words,
        room_words,
        pseudo_costs,
    )
    desk = _Desk(root, np.empty(count, SHARE), core, tree, usual_gap)
    point, anchor = np.empty(variables, np.uint8), root.scores.anchor
    blank = Incumbent(np.empty(1, GOAL), check, tree.no_cost, programs, anchor, point, point)
    chosen, gaps = np.zeros((len(programs), variables), np.uint8), np.full(len(programs), np.inf)
    tried, lp_calls = _search_each(desk, blank, work, programs, budget, chosen, gaps)
    return chosen[:tried], gaps[:tried], float(root.lp.state[0].steps), lp_calls


@inlined
def _new_scores(count: int) -> Scores:
    return Scores(
        np.empty(count + 1, np.uint32),
        np.empty(count),
        np.empty(count, np.uint8),
        np.empty(count, TERM),
    )


@subroutine
def _search_each(
    desk: _Desk,
    blank: Incumbent,
    work: Work,
    programs: np.ndarray,
    budget: float,
    chosen: np.ndarray,
    gaps: np.ndarray,
) -> tuple[int, int]:
    root, multipliers = desk.root, desk.tree.multipliers
    lp, state, goal, tried, lp_calls = root.lp, root.lp.state[0], blank.goal[0], 0, 0
    is_plain = True
    for row in range(len(root.units)):
        is_plain &= root.units[row] >= PLAIN_UNIT
    while tried < len(programs) and state.steps < budget:
        program, at, deadline = programs[tried], tried, state.steps + budget
        facts, objective = work.facts[program], work.sharpened[program]
        tried += 1
        is_tiny = facts.scale > 0 and facts.tolerance < SMALLEST_TOLERANCE
        if is_tiny or (facts.has_penalty and may_overflow(objective)):
            continue
        state.tie = NUDGE_SHARE * facts.tolerance / (len(objective) + 100)
        limits, is_possible = limits_of(work.limits, program), start_at_argmax(root, objective)
        if not is_possible or (len(limits) and not impose(root, objective, limits)):
            gaps[at] = -np.inf
            continue
        outcome, length = solve_root(root, objective, deadline, multipliers)
        lp_calls += 1
        anchor_nearby(root)
        if outcome == NO_SOLUTION and is_refuted(
            lp.matrix, lp.cells, open_scores(root), desk.tree.no_cost, multipliers[:length]
        ):
            gaps[at] = -np.inf
            continue

        incumbent = Incumbent(
            blank.goal, blank.check, objective, limits, blank.anchor, blank.point, chosen[at]
        )
        limit = _root_bound(root, multipliers)
        copy(blank.anchor, 0, chosen[at], 0, len(objective))
        if is_plain and outcome == SOLVED and limit <= facts.tolerance and is_whole(lp):
            gaps[at] = limit
            continue
        _begin(incumbent, facts, work.chosen[program])
        if outcome == GAVE_UP or (goal.is_found and limit - goal.record <= facts.tolerance):
            gaps[at] = _gap_below(incumbent, limit)
        else:
            open_all(root, objective)
            limit = _root_bound(root, multipliers)
            gaps[at], nodes = _branch(desk, incumbent, limit, facts.scale or 1.0, deadline)
            lp_calls += nodes
    return tried, lp_calls


@inlined
def _root_bound(root: Root, multipliers: np.ndarray) -> float:
    count = list_dormant_duals(root, multipliers, list_duals(root.lp, multipliers))
    return dual_bound(root.lp.matrix, root.lp.cells, open_scores(root), multipliers[:count])


@subroutine
def _begin(incumbent: Incumbent, facts: np.record, held: np.ndarray) -> None:
    """Start from the better of the anchor and the answer that the program has brought along."""
    goal, count = incumbent.goal[0], len(held)
    goal.slack, goal.doubt = TOLERANCE_SHARE * facts.tolerance, 0.0
    goal.is_found = is_feasible(incumbent.check, incumbent.anchor, incumbent.limits)
    goal.record = goal.enough = 0.0 if goal.is_found else -np.inf
    if facts.has_answer:
        copy(held, 0, incumbent.point, 0, count)
        consider(incumbent)


@inlined
def _gap_below(incumbent: Incumbent, limit: float) -> float:
    """Return the gap that a bound leaves. Without an answer, the anchor is offered."""
    goal = incumbent.goal[0]
    if not goal.is_found:
        return limit
    return max(sum_from_above(limit, -goal.record), goal.doubt)


@subroutine
def _branch(
    desk: _Desk, incumbent: Incumbent, limit: float, scale: float, deadline: float
) -> tuple[float, int]:
    """Return the gap of the incumbent, and the number of LPs."""
    root, scores, shares, core, tree = (
        desk.root.lp,
        desk.root.scores,
        desk.shares,
        desk.core,
        desk.tree,
    )
    usual = desk.usual_gap[0]
    goal, lowest, nodes = incumbent.goal[0], 0.0, 0
    for variable in range(len(scores.cost)):
        lowest -= 2 * abs(scores.cost[variable])
    proven_gap, goal.slack = 2 * goal.slack, negligible_lead(incumbent.objective, goal.slack)

    width = scale * (FIRST_GAP * usual.gap if usual.programs else PRIOR_GAP)
    width, bound, growth, last_effort = max(width, goal.slack), limit, GAP_GROWTH, 0
    while limit < np.inf:
        began = root.state[0].steps
        guess = limit - width if limit - width > lowest else -np.inf
        goal.enough = max(guess, goal.record + goal.slack)
        count = choose_core(root, scores, limit, goal.enough, shares, tree.origin)
        if root.state[0].is_stuck:
            break
        build_core(root, scores, shares, tree.origin[:count], core)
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
        if goal.record + goal.slack >= guess:
            if not goal.is_found:
                return -np.inf, nodes
            usual.programs = min(usual.programs + 1, GAPS_REMEMBERED)
            usual.gap += (min((limit - goal.record) / scale, 1e6) - usual.gap) / usual.programs
            return max(proven_gap, goal.doubt), nodes
        # Where a wider gap has hardly cost more, small steps would only repeat the same search.
        effort = root.state[0].steps - began
        growth = growth * GAP_GROWTH if effort < 1.5 * last_effort else GAP_GROWTH
        bound, width, last_effort = guess, width * growth, effort
    return _gap_below(incumbent, bound), nodes
