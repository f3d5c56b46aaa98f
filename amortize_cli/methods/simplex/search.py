"""Solving one program after another: the LP, and then cores of growing gaps until one suffices."""

from __future__ import annotations

import numpy as np

from amortize_cli.base.jit import inlined, kernel, subroutine
from amortize_cli.methods.simplex.core import SHARE, Scores, build_core, choose_core
from amortize_cli.methods.simplex.domains import ROOM, ROOM_WORDS, Domains
from amortize_cli.methods.simplex.incumbent import GOAL, Incumbent, consider
from amortize_cli.methods.simplex.lp import CELL, CELL_WORDS, Lp, copy, new_lp
from amortize_cli.methods.simplex.pivot import GAVE_UP, NO_SOLUTION, optimise
from amortize_cli.methods.simplex.root import anchor_nearby, impose, list_all_duals, start_at_argmax
from amortize_cli.methods.simplex.tree import BRANCH, Tree, explore
from amortize_cli.problem.groups import unpack_groups
from amortize_cli.problem.relaxation import Matrix
from amortize_cli.problem.work import Work, limits_of
from amortize_cli.proof.dual_bound import MULTIPLIER, TERM, dual_bound
from amortize_cli.proof.feasibility import new_check
from amortize_cli.proof.masks import may_overflow
from amortize_cli.proof.rounding import sum_from_above
from amortize_cli.proof.tolerance import grid_step

# A proof gets a share of the tolerance, so that it can also serve smaller objectives.
TOLERANCE_SHARE = 0.125
# Below this, products underflow, which the bound does not allow for.
SMALLEST_TOLERANCE = 1e-200
# The first core has this many times the class's usual gap, and each next one this many times more.
FIRST_GAP, GAP_GROWTH = 1.2, 1.7
# The usual gap is the mean of about this many of the latest, as shares of the scale.
GAPS_REMEMBERED, PRIOR_GAP = 32, 0.01
USUAL_GAP = np.dtype([("gap", "f8"), ("programs", "f8")])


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
    fresh_cells: np.ndarray,
    usual_gap: np.ndarray,
    pseudo_costs: np.ndarray,
    arena: np.ndarray,
    *arrays: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, float, int]:
    """Return the fields of `Offers`, for as many of the programs as the budget lets start."""
    work, groups = Work(*arrays), unpack_groups(packed_groups)
    variables, check = packed_rows[0], new_check(packed_rows, packed_columns)
    words, count = np.empty_like(fresh_cells), len(start) - 1
    root = new_lp(Matrix(start, neighbour, weight), words.view(CELL), variables, arena[0])
    scores = Scores(np.zeros(variables), np.empty(variables, TERM))
    core_words, room_words = np.empty_like(words), np.empty(ROOM_WORDS * (count - variables))
    core_matrix = Matrix(np.empty_like(start), np.empty_like(neighbour), np.empty_like(weight))
    core = new_lp(core_matrix, core_words.view(CELL), variables, arena[1])
    tree = Tree(
        Scores(np.empty(variables), np.empty(variables, TERM)),
        np.zeros(variables),
        np.empty(variables, np.uint32),
        Domains(room_words.view(ROOM), np.empty(len(weight) + count + 2, np.int64)),
        np.empty(count + 1, MULTIPLIER),
        np.empty(variables + 1, BRANCH),
        arena[2],
        core_words,
        room_words,
        pseudo_costs,
    )
    shares, goal = np.empty(count, SHARE), np.empty(1, GOAL)
    anchor, point = np.empty(variables, np.uint8), np.empty(variables, np.uint8)
    chosen, gaps = np.zeros((len(programs), variables), np.uint8), np.full(len(programs), np.inf)

    state, tried, lp_calls = root.state[0], 0, 0
    while tried < len(programs) and state.steps < budget:
        program, at, deadline = programs[tried], tried, state.steps + budget
        facts, objective = work.facts[program], work.sharpened[program]
        tried += 1
        is_tiny = facts.scale > 0 and facts.tolerance < SMALLEST_TOLERANCE
        if is_tiny or (facts.has_penalty and may_overflow(objective)):
            continue
        copy(fresh_cells, 0, words, 0, CELL_WORDS * count)
        limits, state.tie = limits_of(work.limits, program), 1e-4 * facts.tolerance
        if not (
            start_at_argmax(root, groups, objective, scores.cost) and impose(root, units, limits)
        ):
            gaps[at] = -np.inf
            continue
        outcome, length = optimise(root, -np.inf, deadline, tree.multipliers)
        lp_calls += 1
        anchor_nearby(root, groups, scores, anchor)
        if outcome == NO_SOLUTION:
            ray = tree.multipliers[:length]
            if dual_bound(root.matrix, root.cells, tree.no_cost, scores.terms, ray) < 0:
                gaps[at] = -np.inf
                continue
        duals = tree.multipliers[: list_all_duals(root, tree.multipliers)]
        limit = dual_bound(root.matrix, root.cells, scores.cost, scores.terms, duals)
        state.steps += 6 * count

        incumbent = Incumbent(goal, check, objective, limits, anchor, point, chosen[at])
        _begin(incumbent, facts, work.chosen[program])
        if outcome == GAVE_UP or (goal[0].is_found and limit - goal[0].record <= facts.tolerance):
            gaps[at] = _gap_below(incumbent, limit)
        else:
            scale, usual = facts.scale if facts.scale else 1.0, usual_gap[0]
            gaps[at], nodes = _branch(
                root, scores, limit, shares, core, tree, incumbent, usual, scale, deadline
            )
            lp_calls += nodes
    return chosen[:tried], gaps[:tried], float(state.steps), lp_calls


@subroutine
def _begin(incumbent: Incumbent, facts: np.record, held: np.ndarray) -> None:
    """Start from the better of the anchor and the answer that the program has brought along."""
    goal, count = incumbent.goal[0], len(held)
    goal.record = goal.enough = -np.inf
    goal.slack, goal.doubt, goal.is_found = TOLERANCE_SHARE * facts.tolerance, 0.0, False
    copy(incumbent.anchor, 0, incumbent.point, 0, count)
    consider(incumbent)
    if facts.has_answer:
        copy(held, 0, incumbent.point, 0, count)
        consider(incumbent)


@inlined
def _gap_below(incumbent: Incumbent, limit: float) -> float:
    """Return the gap that a bound leaves. Without an answer, the anchor is offered."""
    goal = incumbent.goal[0]
    if not goal.is_found:
        copy(incumbent.anchor, 0, incumbent.best, 0, len(incumbent.best))
        return limit
    return max(sum_from_above(limit, -goal.record), goal.doubt)


@subroutine
def _branch(
    root: Lp,
    scores: Scores,
    limit: float,
    shares: np.ndarray,
    core: Lp,
    tree: Tree,
    incumbent: Incumbent,
    usual: np.record,
    scale: float,
    deadline: float,
) -> tuple[float, int]:
    """Return the gap of the incumbent, and the number of LPs."""
    goal, lowest, nodes = incumbent.goal[0], 0.0, 0
    for variable in range(len(scores.cost)):
        lowest -= 2 * abs(scores.cost[variable])
    step = grid_step(incumbent.objective, 2 * goal.slack)
    proven_gap = 0.0 if step else 2 * goal.slack
    goal.slack = 0.999 * min(step, scale) if step else goal.slack

    width = scale * (FIRST_GAP * usual.gap if usual.programs else PRIOR_GAP)
    width, bound, growth, last_effort = max(width, goal.slack), limit, GAP_GROWTH, 0
    while limit < np.inf:
        began = root.state[0].steps
        guess = limit - width if limit - width > lowest else -np.inf
        goal.enough = max(guess, goal.record + goal.slack)
        count = choose_core(root, scores.terms, limit, goal.enough, shares, tree.origin)
        if root.state[0].is_too_large:
            break
        build_core(root, scores.terms, shares, tree.origin[:count], core)
        for variable in range(count):
            tree.scores.cost[variable] = scores.cost[tree.origin[variable]]
            tree.scores.terms[variable].anchor = scores.terms[tree.origin[variable]].anchor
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
