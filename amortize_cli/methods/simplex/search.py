"""Solving one program after another: its LP, and then branching if that is fractional."""

from __future__ import annotations

from typing import NamedTuple, Unpack

import numpy as np

from amortize_cli.base.arrays import ByteMatrix, Bytes, FloatMatrix, Floats, Ints, Uint32s
from amortize_cli.base.jit import inlined, kernel, routine, subroutine
from amortize_cli.base.vectors import copy
from amortize_cli.methods.simplex.answers import recall, remember
from amortize_cli.methods.simplex.core import SHARE
from amortize_cli.methods.simplex.domains import ROOM, ROOM_WORDS, Domains
from amortize_cli.methods.simplex.habits import EASY_TREE, PATIENCE, Habits, Usual
from amortize_cli.methods.simplex.incumbent import (
    GOAL,
    Incumbent,
    begin,
    gap_below,
)
from amortize_cli.methods.simplex.lp import CELL, new_lp
from amortize_cli.methods.simplex.pivot import GAVE_UP, NO_SOLUTION, SOLVED
from amortize_cli.methods.simplex.prices import note_prices, weigh_rows
from amortize_cli.methods.simplex.pseudo_costs import PseudoCosts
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
from amortize_cli.methods.simplex.saved import Stack
from amortize_cli.methods.simplex.tree import BRANCH, Tree, list_duals
from amortize_cli.methods.simplex.widening import Brancher, branch
from amortize_cli.problem.groups import unpack_groups
from amortize_cli.problem.limits import Limits, limits_of
from amortize_cli.problem.relaxation import Matrix
from amortize_cli.problem.work import Work, WorkArrays
from amortize_cli.proof.dual_bound import MULTIPLIER, TERM, Scores, dual_bound, is_refuted
from amortize_cli.proof.feasibility import new_check
from amortize_cli.proof.locks import usual_scale
from amortize_cli.proof.masks import may_overflow
from amortize_cli.proof.tolerance import TOLERANCE_SHARE

# All the nudges that break ties add up to less than this share.
NUDGE_SHARE = TOLERANCE_SHARE / 4
# In rows of such units, no violation hides in the LP's tolerance: the judge's check will do.
PLAIN_UNIT = 1e-5
# Below this, products underflow, which the bound does not allow for.
SMALLEST_TOLERANCE = 1e-200
NEEDS_TREE = -1


class Terms(NamedTuple):
    budget: float  # for each program
    pause: float
    is_root_only: bool
    may_branch: bool


class Found(NamedTuple):
    chosen: np.ndarray
    counts: np.ndarray
    gaps: np.ndarray


@kernel
def search(
    programs: Ints,
    budget: float,
    pause: float,
    places: int,
    may_branch: bool,
    packed_rows: Ints,
    packed_columns: Ints,
    packed_groups: Ints,
    start: Ints,
    neighbour: Uint32s,
    weight: Floats,
    units: Floats,
    fresh_words: Floats,
    usual: Usual,
    pseudo_costs: PseudoCosts,
    answers: ByteMatrix,
    prices: Floats,
    arena: FloatMatrix,
    root_words: Floats,
    *arrays: Unpack[WorkArrays],
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float, int]:
    """Return assignments, counts and gaps for as many of the programs as start before the pause.

    With `places`, those are `Lists`, and else `Offers`. The effort and the number of LPs follow.
    If `root_words` has room for the cells, it only solves the LP there: a gap of 0 means success.
    Unless it `may_branch`, it gives up with NEEDS_TREE LPs at the first root that is not enough.
    """
    work = Work(arrays[0], arrays[1], arrays[2], arrays[3], Limits(arrays[4], arrays[5]))
    groups = unpack_groups(packed_groups)
    variables, check = packed_rows[0], new_check(packed_rows, packed_columns)
    fresh, count = fresh_words.view(CELL), len(start) - 1
    cells = (root_words if len(root_words) else np.empty_like(fresh_words)).view(CELL)
    root = Root(
        new_lp(Matrix(start, neighbour, weight), cells, variables, arena[0]),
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
        Stack(arena[2:].reshape(-1), core_words, room_words),
        pseudo_costs,
    )
    brancher = Brancher(
        np.empty(count, SHARE), core, tree, Habits(usual, pseudo_costs, answers, prices)
    )
    point, anchor = np.empty(variables, np.uint8), root.scores.anchor
    goal, values, heap = np.empty(1, GOAL), np.empty(places), np.empty(places, np.int64)
    blank = Incumbent(
        goal, check, tree.no_cost, arrays[5], anchor, point, point, work.facts, values, heap
    )
    chosen = np.zeros((len(programs), max(places, 1) * variables), np.uint8)
    found = Found(chosen, np.zeros(len(programs), np.int64), np.full(len(programs), np.inf))
    terms = Terms(budget, min(pause, budget), len(root_words) > 0, may_branch)
    tried, lp_calls = _search_each(root, brancher, blank, work, programs, terms, found)
    effort = float(root.lp.state[0].steps)
    return chosen[:tried], found.counts[:tried], found.gaps[:tried], effort, lp_calls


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
    root: Root,
    brancher: Brancher,
    blank: Incumbent,
    work: Work,
    programs: np.ndarray,
    terms: Terms,
    found: Found,
) -> tuple[int, int]:
    (chosen, counts, gaps), is_listing = found, len(blank.values) > 0
    multipliers, no_cost = brancher.tree.multipliers, brancher.tree.no_cost
    lp, state, tried, lp_calls = root.lp, root.lp.state[0], 0, 0
    usual, is_plain = brancher.habits.usual[0], True
    for row in range(len(blank.check.lower)):
        is_plain &= root.units[row] >= PLAIN_UNIT
    while tried < len(programs) and (
        not tried or (state.steps < terms.pause and usual.patience > 0)
    ):
        if usual.patience < np.inf:
            usual.patience = min(usual.patience + EASY_TREE, PATIENCE)
        program, at, deadline = programs[tried], tried, state.steps + terms.budget
        facts, objective = work.facts[program], work.sharpened[program]
        tried += 1
        is_tiny = facts.scale > 0 and facts.tolerance < SMALLEST_TOLERANCE
        if is_tiny or (facts.has_penalty and may_overflow(objective)):
            continue
        state.all_ties = NUDGE_SHARE * facts.tolerance
        state.tie = state.all_ties / (len(objective) + 1)
        limits = limits_of(work.limits.starts, work.limits.limits, program)
        is_possible = start_at_argmax(root, objective)
        if not is_possible or (len(limits) and not impose(root, objective, limits)):
            gaps[at] = -np.inf
            continue
        weigh_rows(lp, brancher.habits.prices)
        outcome, length = solve_root(root, objective, deadline, multipliers)
        lp_calls += 1
        if terms.is_root_only:
            open_all(root, objective)
            gaps[at] = 0.0 if outcome == SOLVED else np.inf
            continue
        if outcome == SOLVED:
            note_prices(lp, brancher.habits.prices, usual_scale(facts) or 1.0)
        anchor_nearby(root)
        if outcome == NO_SOLUTION and is_refuted(
            lp.matrix, lp.cells, open_scores(root), no_cost, multipliers[:length]
        ):
            gaps[at] = -np.inf
            continue

        limit = _root_bound(root, multipliers)
        copy(blank.anchor, 0, chosen[at], 0, len(objective))
        is_proven = is_plain and outcome == SOLVED and limit <= facts.tolerance and is_whole(lp)
        if is_proven and not is_listing:
            gaps[at] = limit
            continue
        if not terms.may_branch:
            return tried, NEEDS_TREE
        incumbent = Incumbent(
            blank.goal,
            blank.check,
            objective,
            limits,
            blank.anchor,
            blank.point,
            chosen[at],
            blank.facts,
            blank.values,
            blank.heap,
        )
        gaps[at], counts[at], nodes = search_tree(
            root, brancher, incumbent, program, work.chosen[program], outcome, limit, deadline
        )
        lp_calls += nodes
    return tried, lp_calls


@routine
def search_tree(
    root: Root,
    brancher: Brancher,
    incumbent: Incumbent,
    program: int,
    held: Bytes,
    outcome: int,
    limit: float,
    deadline: float,
) -> tuple[float, int, int]:
    """Go on from the root's `outcome` and bound. Return the gap, the answers listed and the LPs."""
    state, goal, facts = root.lp.state[0], incumbent.goal[0], incumbent.facts[program]
    begin(incumbent, program, held)
    if outcome == GAVE_UP or limit - goal.record <= max(facts.tolerance, goal.leeway):
        return gap_below(incumbent, limit), 0, 0
    open_all(root, incumbent.objective)
    limit, scale = _root_bound(root, brancher.tree.multipliers), usual_scale(facts) or 1.0
    began, usual = state.steps, brancher.habits.usual[0]
    state.steps += recall(brancher.habits, incumbent)
    # Until the class is hard, a tree that shows it to be so is broken off.
    recalled, deadline = goal.record, min(deadline, began + max(usual.patience, PATIENCE))
    gap, nodes = branch(brancher, root.lp, root.scores, incumbent, limit, scale, deadline)
    if goal.record > recalled:
        remember(brancher.habits, incumbent.best)
    usual.patience -= state.steps - began
    return gap, goal.listed, nodes


@inlined
def _root_bound(root: Root, multipliers: np.ndarray) -> float:
    count = list_dormant_duals(root, multipliers, list_duals(root.lp, multipliers))
    return dual_bound(root.lp.matrix, root.lp.cells, open_scores(root), multipliers[:count])
