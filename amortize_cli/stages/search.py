"""Repair the relaxation's answer by a small branch and bound over the rows that it violates.

Every feasible assignment mends a violated row, so it has, in some group, an option that *helps*:
one that moves the row's activity the right way. A node branches on one such group: it takes a
helping option, or it does not. The bound charges each violated row the cheapest help that earlier
rows have not been charged for. This needs no set-up and suits programs with few conflicts,
however large. It gives up when its budget runs out.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from amortize_cli.base.jit import inlined, kernel, subroutine
from amortize_cli.cache.known import KnownClass
from amortize_cli.problem.constraints import Rows, unpack_rows
from amortize_cli.problem.groups import Groups, unpack_groups
from amortize_cli.problem.work import (
    HAS_FINITE_MASK,
    INFEASIBLE,
    LARGEST_FLOAT,
    OPTIMAL,
    ROUNDOFF,
    SOURCES,
    Work,
)
from amortize_cli.stages.cascade import Context
from amortize_cli.stages.prices import purse, solver_price

SOURCE = SOURCES.index("search")
# One row's budget, as a share of a solver call: on trial, and once the search has paid its way.
TRIAL_SHARE, EARNED_SHARE = 0.05, 0.3
MIN_BUDGET, MAX_PRICE = 80e3, 5e6
ROWS_BETWEEN_PULSES = 1024
STEP_EFFORT = 3.0
EXHAUSTED, GAVE_UP = 0, 1


@dataclass
class Search:
    context: Context

    def answer(self, known: KnownClass, work: Work, rows: np.ndarray) -> np.ndarray:
        price, account = min(solver_price(known), MAX_PRICE), known.accounts["search"]
        missed = []
        for first in range(0, len(rows), ROWS_BETWEEN_PULSES):
            if first:
                self.context.pulse()
            chunk = rows[first : first + ROWS_BETWEEN_PULSES]
            # Each row in view adds a little, so that one hard row does not end the trial.
            funds = purse(known, "search", trial=min(TRIAL_SHARE * len(chunk), 0.3))
            left, tries, effort = _answer(
                known.constraints.packed,
                known.packed_groups,
                chunk,
                funds,
                price,
                account.hits,
                *work,
            )
            account.charge(tries, len(chunk) - len(left), effort)
            missed.append(left)
        return missed[0] if len(missed) == 1 else np.concatenate(missed)


class _State(NamedTuple):
    """Options are named by their position in `Groups.options`."""

    score: np.ndarray  # by option
    banned: np.ndarray  # by option
    current: np.ndarray  # by group: its best option that is not banned
    activity: np.ndarray  # by row
    violated: np.ndarray  # the violated rows; the last element is their number
    place: np.ndarray  # by row: its position in `violated`, or -1
    coefficient: np.ndarray  # by variable: the row under examination, else 0
    charged: np.ndarray  # by option: how much of its cost the bound has used
    visited: np.ndarray  # by group: the examination that last saw it; the last element counts them
    helpers: np.ndarray  # options
    charges: np.ndarray  # options with a charge


@kernel
def _answer(
    packed_rows: np.ndarray,
    packed_groups: np.ndarray,
    rows: np.ndarray,
    funds: float,
    price: float,
    hits: int,
    *arrays: np.ndarray,
) -> tuple[np.ndarray, int, float]:
    matrix, groups, work = unpack_rows(packed_rows), unpack_groups(packed_groups), Work(*arrays)
    none, count, options = work.objectives.shape[1], len(groups.start) - 1, len(groups.options)
    height = len(matrix.lower)
    state = _State(
        np.zeros(options),
        np.zeros(options, np.int64),
        np.full(count, -1, np.int64),
        np.zeros(height, np.int64),
        np.zeros(height + 1, np.int64),
        np.full(height, -1, np.int64),
        np.zeros(none + 1, np.int64),
        np.zeros(options),
        np.zeros(count + 1, np.int64),
        np.zeros(options, np.int64),
        np.zeros(options, np.int64),
    )
    for side in groups.needy_rows:
        _note_activity(matrix, state.activity, state.violated, state.place, side)
    best, trail = np.zeros(count, np.int64), np.zeros(options, np.int64)
    frames, regrets = np.zeros((options + 1, 6), np.int64), np.zeros(options + 1)
    missed, misses, tries, effort = np.empty(len(rows), np.int64), 0, 0, 0.0
    for row in rows:
        settled = False
        if funds > effort:
            for option in range(options):
                variable = groups.options[option]
                state.score[option] = 0.0 if variable == none else work.objectives[row, variable]
                state.banned[option] = state.score[option] == -np.inf
            budget = max(min(TRIAL_SHARE * (1 + hits), EARNED_SHARE) * price, MIN_BUDGET)
            outcome, regret, runner_up, steps = _branch_and_bound(
                matrix, groups, state, best, trail, frames, regrets, budget / STEP_EFFORT
            )
            tries, effort = tries + 1, effort + STEP_EFFORT * steps
            # Regrets are sums of positive differences, so they err relative to their size.
            error = 4 * ROUNDOFF * (options + height + 2) * regret
            if work.tolerance[row] < error and regret + 2 * error < min(runner_up, LARGEST_FLOAT):
                error = 0.0
            if outcome == EXHAUSTED and error <= work.tolerance[row]:
                for pick in best:
                    if groups.options[pick] != none:
                        work.chosen[row, groups.options[pick]] = 1
                settled, work.status[row], work.gap[row] = True, OPTIMAL, error
            elif outcome == EXHAUSTED and regret == np.inf:
                # Finite masks can overflow to an infinite regret.
                settled = not work.masks[row] & HAS_FINITE_MASK
                work.status[row] = INFEASIBLE if settled else work.status[row]
        if settled:
            work.source[row], funds, hits = SOURCE, funds + price, hits + 1
        else:
            missed[misses] = row
            misses += 1
    return missed[:misses], tries, effort


@inlined
def _note_activity(
    matrix: Rows, activity: np.ndarray, violated: np.ndarray, place: np.ndarray, row: int
) -> None:
    holds = matrix.lower[row] <= activity[row] <= matrix.upper[row]
    if not holds and place[row] < 0:
        violated[violated[-1]], place[row] = row, violated[-1]
        violated[-1] += 1
    elif holds and place[row] >= 0:
        violated[-1] -= 1
        moved = violated[violated[-1]]
        violated[place[row]], place[moved] = moved, place[row]
        place[row] = -1


@subroutine
def _branch_and_bound(
    matrix: Rows,
    groups: Groups,
    state: _State,
    best: np.ndarray,
    trail: np.ndarray,
    frames: np.ndarray,
    regrets: np.ndarray,
    budget: float,
) -> tuple[int, float, float, int]:
    """Return the outcome, the regret of `best`, a limit below that of any rival, and the steps.

    A frame is (group, row, direction, the option it had, its trail mark, branches taken).
    """
    steps = 2 * len(state.score)
    for group in range(len(state.current)):
        steps += _choose(matrix, groups, state, group)
    least, regret, depth, bans, descending = np.inf, 0.0, 0, 0, True
    runner_up = np.inf
    while steps < budget:
        if descending and not state.violated[-1]:
            least, runner_up = regret, min(runner_up, least)
            for group in range(len(best)):
                best[group] = state.current[group]
        elif descending:
            bound, row, group, effort = _examine(matrix, groups, state, regret, least)
            steps += effort
            if regret + bound < least:
                frames[depth, 0], frames[depth, 1] = group, row
                frames[depth, 2] = 1 if state.activity[row] < matrix.lower[row] else -1
                frames[depth, 3], frames[depth, 4], frames[depth, 5] = state.current[group], bans, 0
                regrets[depth] = regret
                depth += 1
            else:
                runner_up = min(runner_up, regret + bound)
        if not depth:
            return EXHAUSTED, least, runner_up, steps

        group, row, direction = frames[depth - 1, 0], frames[depth - 1, 1], frames[depth - 1, 2]
        before, mark, taken = frames[depth - 1, 3], frames[depth - 1, 4], frames[depth - 1, 5]
        while bans > mark:
            bans -= 1
            state.banned[trail[bans]] = 0
        if taken < 2:
            # First ban the options that do not help; the second time, those that do.
            _load_row(matrix, state.coefficient, row, 1)
            had = state.coefficient[groups.options[before]]
            for option in range(groups.start[group], groups.start[group + 1]):
                helps = direction * (state.coefficient[groups.options[option]] - had) > 0
                if not state.banned[option] and helps == taken:
                    state.banned[option], trail[bans] = 1, option
                    bans += 1
            _load_row(matrix, state.coefficient, row, 0)
            frames[depth - 1, 5] += 1
            steps += 20 + groups.start[group + 1] - groups.start[group]
            steps += _choose(matrix, groups, state, group)
            regret = regrets[depth - 1] + (state.score[before] - state.score[state.current[group]])
            runner_up = min(runner_up, regret) if regret >= least else runner_up
        else:
            depth -= 1
        descending = taken < 2 and regret < least
    return GAVE_UP, least, runner_up, steps


@inlined
def _load_row(matrix: Rows, coefficient: np.ndarray, row: int, factor: int) -> None:
    for k in range(matrix.indptr[row], matrix.indptr[row + 1]):
        coefficient[matrix.indices[k]] = factor * matrix.data[k]


@subroutine
def _choose(matrix: Rows, groups: Groups, state: _State, group: int) -> int:
    """Move a group to its best option that is not banned, and return the steps taken."""
    score, banned, columns = state.score, state.banned, groups.column_start
    pick, top, steps = -1, -np.inf, groups.start[group + 1] - groups.start[group]
    for option in range(groups.start[group], groups.start[group + 1]):
        if score[option] > top and not banned[option]:
            pick, top = option, score[option]
    before, state.current[group] = state.current[group], pick
    for sign in range(-1, 2 if pick != before else -1, 2):
        option = pick if sign > 0 else before
        variable = groups.options[option] if option >= 0 else len(groups.group_of)
        for k in range(columns[variable], columns[variable + 1]):
            state.activity[groups.column_rows[k]] += sign * groups.column_data[k]
            _note_activity(
                matrix, state.activity, state.violated, state.place, groups.column_rows[k]
            )
            steps += 1
    return steps


@subroutine
def _examine(
    matrix: Rows, groups: Groups, state: _State, regret: float, least: float
) -> tuple[float, int, int, int]:
    """Return a limit below the regret still to come, the row and group to branch on, and steps."""
    score, charged, coefficient = state.score, state.charged, state.coefficient
    bound, charges, steps = 0.0, 0, 10
    dearest, branch_row, branch_group = -1.0, -1, -1
    for position in range(state.violated[-1]):
        row = state.violated[position]
        direction = 1 if state.activity[row] < matrix.lower[row] else -1
        _load_row(matrix, coefficient, row, 1)
        state.visited[-1] += 1
        helpers, cheapest, cheapest_group, unpaid = 0, np.inf, -1, np.inf
        for k in range(matrix.indptr[row], matrix.indptr[row + 1]):
            group = groups.group_of[matrix.indices[k]]
            if state.visited[group] == state.visited[-1]:
                continue
            state.visited[group] = state.visited[-1]
            had, top = (
                coefficient[groups.options[state.current[group]]],
                score[state.current[group]],
            )
            for option in range(groups.start[group], groups.start[group + 1]):
                helps = direction * (coefficient[groups.options[option]] - had) > 0
                if helps and not state.banned[option]:
                    state.helpers[helpers] = option
                    helpers += 1
                    cost = top - score[option]
                    unpaid = min(unpaid, cost - charged[option])
                    if cost < cheapest:
                        cheapest, cheapest_group = cost, group
            steps += 3 + groups.start[group + 1] - groups.start[group]
        _load_row(matrix, coefficient, row, 0)
        bound += max(unpaid, 0.0)
        if regret + bound >= least:
            break
        if cheapest > dearest:
            dearest, branch_row, branch_group = cheapest, row, cheapest_group
        for k in range(helpers if unpaid > 0 else 0):
            if not charged[state.helpers[k]]:
                state.charges[charges] = state.helpers[k]
                charges += 1
            charged[state.helpers[k]] += unpaid
    for k in range(charges):
        charged[state.charges[k]] = 0.0
    return bound, branch_row, branch_group, steps
