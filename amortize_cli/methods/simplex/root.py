"""The LP of a whole program, started at the best option of every group."""

from __future__ import annotations

import numpy as np

from amortize_cli.base.jit import inlined, subroutine, unsigned
from amortize_cli.methods.simplex.core import Scores
from amortize_cli.methods.simplex.lp import NOWHERE, Lp, is_dormant, suspect, tighten, wake
from amortize_cli.problem.groups import Groups, best_option
from amortize_cli.problem.relaxation import entries


@subroutine
def start_at_argmax(lp: Lp, groups: Groups, objective: np.ndarray, cost: np.ndarray) -> bool:
    """Set up cells that are as the plan has them. Return False if some group has no option.

    Each exactly-one group's costs are measured from its best, which changes no difference between
    feasible assignments, and keeps what its options share out of the sums. The plan's reduced
    costs are a random nudge for each variable, without which tied scores stall the simplex.
    """
    state, cells, matrix, none = lp.state[0], lp.cells, lp.matrix, len(objective)
    state.size, state.has_drifted, state.is_stuck = 0, False, False
    state.steps += 200 + 4 * state.cells
    for group in range(len(groups.start) - 1):
        key, best = best_option(groups, objective, group)
        if best == -np.inf:
            return False
        row = none + groups.own_row[group]
        is_tight = key != none and row >= none
        is_equal = is_tight and groups.options[groups.start[group]] != none
        for option in range(unsigned(groups.start[group]), unsigned(groups.start[group + 1])):
            variable = unsigned(groups.options[option])
            if variable != none:
                cell, score = cells[variable], objective[variable]
                if score == -np.inf:
                    cell.high, cell.side, score = 0.0, 0, best if is_equal else 0.0
                reduced, nudge = score - best if is_tight else score, state.tie * cell.reduced
                cost[variable] = reduced if is_equal else score
                cell.reduced = reduced - nudge if variable != key else reduced
        if key == none:
            continue
        cells[key].value, cells[key].side = 1.0, 0 if is_tight else -cells[key].side
        for k in entries(matrix, key):
            cell = cells[matrix.neighbour[k]]
            cell.value += matrix.weight[k]
            cell.weight += is_tight * matrix.weight[k] ** 2
        if is_tight:
            cells[row].partner, cells[row].reduced = key, 0.0 if is_equal else best
    count = 0
    for row in range(unsigned(none), unsigned(state.cells)):
        count = suspect(lp.suspects, count, row, cells[row])
    state.suspects = count
    return True


@subroutine
def impose(lp: Lp, units: np.ndarray, limits: np.ndarray) -> bool:
    """Apply a program's own limits. Return False if one of them cannot hold."""
    cells, variables = lp.cells, lp.state[0].variables
    for at in range(0, len(limits), 3):
        number, cell = limits[at], cells[limits[at]]
        unit = 1.0 if number < variables else units[number - variables]
        if not unit:
            continue
        low, high = max(cell.low, unit * limits[at + 1]), min(cell.high, unit * limits[at + 2])
        if low > high:
            return False
        if number < variables and is_dormant(cells, number):
            wake(lp, cell.partner)
        elif number >= variables and cell.partner != NOWHERE:
            wake(lp, number)
        if not lp.state[0].is_stuck:
            tighten(lp, number, low, high)
    return True


@subroutine
def anchor_nearby(lp: Lp, groups: Groups, scores: Scores, anchor: np.ndarray) -> None:
    """Take for the anchor the option of each group that the LP's solution has most of."""
    cells, none = lp.cells, len(anchor)
    for variable in range(none):
        anchor[variable], scores.terms[variable].anchor = 0, 0.0
    for group in range(len(groups.start) - 1):
        pick, top = none, -np.inf
        for option in range(unsigned(groups.start[group]), unsigned(groups.start[group + 1])):
            variable = groups.options[option]
            if variable == none:
                top = 0.5
            else:
                cell = cells[unsigned(variable)]
                if cell.high > 0 and (cell.value > top or top == -np.inf):
                    pick, top = variable, cell.value
        if pick != none:
            anchor[pick], scores.terms[pick].anchor = 1, 1.0


@inlined
def list_all_duals(lp: Lp, multipliers: np.ndarray) -> int:
    """List those of the tight rows and of the dormant ones."""
    state, count = lp.state[0], 0
    for row in range(state.variables, state.cells):
        cell, multiplier = lp.cells[unsigned(row)], multipliers[unsigned(count)]
        multiplier.cell, multiplier.value = row, cell.reduced
        count += (cell.reduced != 0) & ((cell.place != NOWHERE) | (cell.partner != NOWHERE))
    return count
