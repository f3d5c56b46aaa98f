"""The depth-first search itself. The basis and the branching statistics outlive each objective."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.jit import light_kernel, signed, subroutine
from amortize_cli.problem.constraints import Constraints, Rows
from amortize_cli.problem.work import ROUNDOFF
from amortize_cli.proof.sums import add_compensated
from amortize_cli.tree.certificate import proven_limit
from amortize_cli.tree.domains import FIXED, Domains, fix, new_domains, propagate, undo
from amortize_cli.tree.simplex import (
    NO_SOLUTION,
    STEPS,
    Tableau,
    new_tableau,
    optimise,
    reprice,
)

WHOLE = 1e-6
PRUNED, AGAIN = -1, -2
# Columns of `_Scratch.frames`.
VARIABLE, FIRST, TAKEN, MARK = range(4)


class _Scratch(NamedTuple):
    # By variable and value: the objective lost for each unit moved that way, and how often.
    # The last row has the totals.
    losses: np.ndarray
    trials: np.ndarray
    point: np.ndarray  # the node's LP solution
    reduced: np.ndarray
    frames: np.ndarray
    frame_values: np.ndarray  # the LP's value, and that of the variable branched on


class Result(NamedTuple):
    finished: bool
    found: bool
    nodes: int
    steps: int


class Tree:
    def __init__(self, constraints: Constraints) -> None:
        variables, self._rows = constraints.variables, constraints.rows
        self._lp, self._domains = (
            new_tableau(variables, self._rows),
            new_domains(variables, self._rows),
        )
        self._scratch = _Scratch(
            np.zeros((variables + 1, 2)),
            np.zeros((variables + 1, 2)),
            np.zeros(variables),
            np.zeros(variables),
            np.zeros((variables + 1, 4), np.int64),
            np.zeros((variables + 1, 2)),
        )
        self.nbytes = self._lp.entries.nbytes + 300 * constraints.size

    def explore(
        self, objective: np.ndarray, best: np.ndarray, found: bool, slack: float, budget: float
    ) -> Result:
        """Improve `best`, which is feasible if `found`, until nothing beats it by `slack`.

        The objective is of about unit scale, and -inf forbids a variable.
        """
        state = self._lp, self._domains, self._scratch, self._rows
        return Result(*_explore(*state, objective, best, found, slack, budget))


@light_kernel
def _explore(
    lp: Tableau,
    domains: Domains,
    scratch: _Scratch,
    rows: Rows,
    objective: np.ndarray,
    best: np.ndarray,
    found: bool,
    slack: float,
    budget: float,
) -> tuple[bool, bool, int, int]:
    frames = scratch.frames
    lp.notes[STEPS] = 0
    for variable in range(len(objective)):
        forbidden = objective[variable] == -np.inf
        lp.cost[variable] = 0.0 if forbidden else objective[variable]
        if forbidden:
            fix(domains, lp, variable, False)
    reprice(lp, rows)
    record = _value_from_below(lp, best) if found else -np.inf

    depth, nodes, finished, is_new = 0, 0, False, False
    while not finished and lp.notes[STEPS] < budget:
        pick, value = PRUNED, 0.0
        if propagate(domains, lp, rows):
            outcome, value = optimise(lp, rows, record)
            nodes += 1
            if is_new and outcome != NO_SOLUTION:
                _note_loss(scratch, depth - 1, value)
            if outcome != NO_SOLUTION or proven_limit(lp, rows, True, scratch.reduced) >= 0:
                record = _take_if_better(lp, rows, scratch.point, best, record)
                pick = _bound_and_pick(lp, domains, scratch, rows, record + slack)
        is_new = pick != AGAIN
        if pick >= 0:
            frames[depth, VARIABLE], frames[depth, FIRST] = pick, scratch.point[pick] > 0.3
            frames[depth, TAKEN], frames[depth, MARK] = 0, domains.marks[FIXED]
            scratch.frame_values[depth, 0], scratch.frame_values[depth, 1] = (
                value,
                scratch.point[pick],
            )
            depth += 1
        while pick == PRUNED and depth and frames[depth - 1, TAKEN] == 2:
            depth -= 1
        finished = pick == PRUNED and not depth
        if is_new and not finished:
            frame = frames[depth - 1]
            undo(domains, lp, frame[MARK])
            fix(domains, lp, frame[VARIABLE], frame[FIRST] != frame[TAKEN])
            frame[TAKEN] += 1
    undo(domains, lp, 0)
    return finished, record > -np.inf, nodes, lp.notes[STEPS]


@subroutine
def _note_loss(scratch: _Scratch, depth: int, value: float) -> None:
    frame, before = scratch.frames[depth], scratch.frame_values[depth]
    side = signed(frame[FIRST] != frame[TAKEN] - 1)
    distance = abs(side - before[1])
    if distance > WHOLE and before[0] >= value:
        loss = (before[0] - value) / max(distance, 0.05)
        for variable in (frame[VARIABLE], len(scratch.point)):
            scratch.losses[variable, side] += loss
            scratch.trials[variable, side] += 1


@subroutine
def _take_if_better(
    lp: Tableau, rows: Rows, point: np.ndarray, best: np.ndarray, record: float
) -> float:
    """Read the LP's solution into `point`, and keep it if it is whole, better and feasible."""
    for j in range(len(point)):
        if lp.nonbasic[j] < len(point):
            point[lp.nonbasic[j]] = lp.nonbasic_value[j]
    for i in range(len(lp.basic)):
        if lp.basic[i] < len(point):
            point[lp.basic[i]] = lp.basic_value[i]
    gain, lost, whole = 0.0, 0.0, True
    for variable in range(len(point)):
        # Written so that a NaN from a spoilt tableau becomes a bound too.
        at = point[variable] if point[variable] > lp.low[variable] else lp.low[variable]
        point[variable] = at = min(at, lp.high[variable])
        whole &= min(at, 1 - at) <= WHOLE
    if not whole:
        return record
    for variable in range(len(point)):
        if (point[variable] > 0.5) != best[variable]:
            term = -lp.cost[variable] if best[variable] else lp.cost[variable]
            gain, lost = add_compensated(gain, lost, term)
    if record > -np.inf and gain + lost <= 0:
        return record
    for row in range(len(rows.lower)):
        activity = 0
        for k in range(rows.indptr[row], rows.indptr[row + 1]):
            activity += rows.data[k] * (point[rows.indices[k]] > 0.5)
        if not rows.lower[row] <= activity <= rows.upper[row]:
            return record
    for variable in range(len(point)):
        best[variable] = point[variable] > 0.5
    return _value_from_below(lp, best)


@subroutine
def _value_from_below(lp: Tableau, best: np.ndarray) -> float:
    total = lost = 0.0
    for variable in range(len(best)):
        if best[variable]:
            total, lost = add_compensated(total, lost, lp.cost[variable])
    return total + lost - 4 * ROUNDOFF * abs(total + lost)


@subroutine
def _bound_and_pick(
    lp: Tableau, domains: Domains, scratch: _Scratch, rows: Rows, enough: float
) -> int:
    """Return the variable to branch on, PRUNED, or AGAIN after fixing some by reduced cost."""
    reduced, point, count = scratch.reduced, scratch.point, len(scratch.point)
    limit = proven_limit(lp, rows, False, reduced)
    if limit <= enough:
        return PRUNED
    before = domains.marks[FIXED]
    for variable in range(count):
        if limit - abs(reduced[variable]) <= enough and lp.low[variable] < lp.high[variable]:
            fix(domains, lp, variable, reduced[variable] > 0)
    if not propagate(domains, lp, rows):
        return PRUNED
    usual_down = (scratch.losses[count, 0] + 1e-3) / (scratch.trials[count, 0] + 1)
    usual_up = (scratch.losses[count, 1] + 1e-3) / (scratch.trials[count, 1] + 1)
    pick, top = PRUNED, -1.0
    for variable in range(count):
        if lp.low[variable] < lp.high[variable]:
            at, score = point[variable], 0.0
            if min(at, 1 - at) > WHOLE:
                down = (scratch.losses[variable, 0] + usual_down) / (
                    scratch.trials[variable, 0] + 1
                )
                up = (scratch.losses[variable, 1] + usual_up) / (scratch.trials[variable, 1] + 1)
                score = down * at * up * (1 - at)
            if score > top:
                pick, top = variable, score
    lp.notes[STEPS] += 12 * count
    # With nothing left to fix, the node's one assignment has just been offered as the best.
    return AGAIN if top <= 0 and domains.marks[FIXED] > before else pick
