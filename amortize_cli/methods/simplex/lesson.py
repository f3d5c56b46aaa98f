"""A *lesson*: rounds of cuts against one program's LP, whose best the class then keeps."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.methods.cuts.pool import Pool
from amortize_cli.methods.cuts.separate import cuts_against
from amortize_cli.methods.simplex.habits import Habits
from amortize_cli.methods.simplex.lp import NOWHERE
from amortize_cli.methods.simplex.model import Model, relaxation_of
from amortize_cli.methods.simplex.widening import PRIOR_GAP
from amortize_cli.problem.constraints import Rows
from amortize_cli.problem.structure import Problem
from amortize_cli.problem.work import Work
from amortize_cli.proof.locks import usual_scale

# A tree shrinks by about this many per cent for each per cent of its gap that cuts close.
LEVERAGE = 2.0
# Rounds go on while they save more than they cost. They may fall short by this share of a
# program's effort, since an LP with ties can take a few before it moves.
ADVANCE, MAX_ROUNDS = 0.03, 20
# Cuts have this many entries at most, and one for each of the class.
POOL_ENTRIES = 512
# What Python and a new relaxation cost: in all, and for each entry.
ROUND_EFFORT, ENTRY_EFFORT = 50e3, 12
_scale = usual_scale.py_func  # type: ignore[attr-defined]


class Cuts(NamedTuple):
    """It never changes, and names its class, as the relaxations of a class share a scratch."""

    fingerprint: bytes
    class_rows: Rows
    pool: Pool
    model: Model


class Lesson(NamedTuple):
    cuts: Cuts
    effort: float
    saved: float  # the likely effort, in this program's tree


def cuts_for(problem: Problem, plain: Model, earlier: Cuts | None) -> Cuts:
    """Take over earlier cuts only if this class has all the rows that they follow from."""
    own = problem.constraints
    if earlier and earlier.fingerprint == own.fingerprint:
        return earlier
    if earlier and np.array_equal(own.with_rows(earlier.class_rows).packed, own.packed):
        return _with_pool(problem, plain, earlier.pool)
    return Cuts(own.fingerprint, own.rows, Pool.empty(), plain)


def _with_pool(problem: Problem, model: Model, pool: Pool) -> Cuts:
    own, relaxation = problem.constraints, relaxation_of(problem, pool.rows)
    return Cuts(own.fingerprint, own.rows, pool, Model(model.of_class, relaxation))


def take_lesson(
    problem: Problem,
    cuts: Cuts,
    habits: Habits,
    work: Work,
    program: np.ndarray,
    usual_effort: float,
    budget: float,
) -> Lesson:
    own, objective = problem.constraints, np.nan_to_num(work.sharpened[program.item()], neginf=0)
    gap = (habits.usual["gap"].item() or PRIOR_GAP) * _scale(
        work.facts.view(np.recarray)[program.item()]
    )
    most_entries = POOL_ENTRIES + problem.size
    cells, effort = cuts.model.solve_root(work, program, budget, habits)
    if cells is None:
        return Lesson(cuts, effort, 0.0)
    point, surplus, saved = cells["value"][: own.variables].copy(), ADVANCE * usual_effort, 0.0
    for _ in range(MAX_ROUNDS):
        found, cost = cuts_against(own.packed, own.packed_columns, point, (budget - effort) / 2)
        effort += cost
        if not len(found.lower):
            break
        more = _with_pool(problem, cuts.model, cuts.pool.with_cuts(found))
        new_cells, lp_cost = more.model.solve_root(work, program, budget - effort, habits)
        lp_cost += _rebuilding_effort(more)
        effort += lp_cost
        if new_cells is None:
            break
        cuts, cells, earlier = more, new_cells, point
        point = cells["value"][: own.variables].copy()
        fall = float((objective * (earlier - point)).sum())
        saving = usual_effort * min(LEVERAGE * max(fall, 0.0) / gap, 1.0) if gap else 0.0
        saved, surplus = (
            saved + saving,
            min(surplus, ADVANCE * usual_effort) + saving - cost - lp_cost,
        )
        if not surplus > 0 or effort >= budget or len(cuts.pool.rows.data) > 4 * most_entries:
            break
    if len(cuts.pool.merits):
        are_tight = cells["place"][-len(cuts.pool.merits) :] != NOWHERE
        cuts = _with_pool(problem, cuts.model, cuts.pool.aged(are_tight, most_entries))
        effort += _rebuilding_effort(cuts)
    return Lesson(cuts, effort, saved)


def _rebuilding_effort(cuts: Cuts) -> float:
    return ROUND_EFFORT + ENTRY_EFFORT * (len(cuts.class_rows.data) + len(cuts.pool.rows.data))
