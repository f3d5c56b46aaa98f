"""The LP of a whole program, started at the best option of every group.

Most groups are in no conflict. So a group is *opened*, which sets up the cells of its variables,
only once one of its rows is violated. The others keep their best option, which nothing beats.
"""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from amortize_cli.base.arrays import Floats, Ints
from amortize_cli.base.jit import inlined, routine, signed, subroutine, unsigned
from amortize_cli.base.vectors import copy
from amortize_cli.methods.simplex.lp import (
    NOWHERE,
    VIOLATION,
    Cells,
    Lp,
    is_dormant,
    suspect,
    tighten,
    wake,
)
from amortize_cli.methods.simplex.pivot import CLOSED_ROW, optimise
from amortize_cli.problem.groups import Groups, best_option
from amortize_cli.problem.limits import LimitList
from amortize_cli.problem.relaxation import entries
from amortize_cli.proof.dual_bound import Scores

# By group: its best option, and that one's score.
START = np.dtype([("key", "i8"), ("best", "f8"), ("is_open", "?")], align=True)


class Root(NamedTuple):
    lp: Lp
    groups: Groups
    fresh: Cells  # the plan's cells
    units: Floats
    starts: Annotated[np.ndarray, START]
    opened: Ints  # the number of open groups, the number of their variables, and the groups
    scores: Scores  # of the open variables


@subroutine
def start_at_argmax(root: Root, objective: np.ndarray) -> bool:
    """Set up the rows. Return False if some group has no option."""
    lp, groups, none = root.lp, root.groups, len(objective)
    state, cells, matrix = lp.state[0], lp.cells, lp.matrix
    state.size, state.has_drifted, state.is_stuck = 0, False, False
    state.steps += 300 + state.cells + 2 * len(root.starts)
    root.opened[0] = root.opened[1] = 0
    copy(root.fresh, none, cells, none, state.cells - none)
    keys, taken = root.scores.variables, 0
    for group in range(len(root.starts)):
        start = root.starts[group]
        key, best = best_option(groups, objective, group)
        if best == -np.inf:
            return False
        start.key, start.best, start.is_open = key, best, False
        keys[unsigned(taken)] = key
        taken += key != none
    for at in range(taken):
        own_row = groups.own_row[unsigned(groups.group_of[keys[at]])]
        for k in entries(matrix, keys[at]):
            row = cells[matrix.neighbour[k]]
            row.value += matrix.weight[k]
            row.weight += (own_row >= 0) * matrix.weight[k] ** 2
        if own_row >= 0:
            cells[none + own_row].partner = keys[at]
    for variable in range(none):
        root.scores.anchor[variable] = 0
    for at in range(taken):
        root.scores.anchor[keys[at]] = 1
    count = 0
    for number in range(unsigned(none), unsigned(state.cells)):
        count = suspect(lp.suspects, count, number, cells[number])
    state.suspects = count
    return True


@inlined
def _open_group_of(root: Root, objective: np.ndarray, variable: int) -> None:
    """Measure the costs of a group that must take an option from its best.

    That changes no difference between feasible assignments, and keeps what the options share out
    of the sums. The plan's reduced costs are random nudges, without which ties stall the simplex.
    """
    lp, groups, opened, none = root.lp, root.groups, root.opened, len(objective)
    group = groups.group_of[unsigned(variable)]
    start, row = root.starts[group], none + groups.own_row[group]
    if not start.is_open:
        start.is_open, opened[2 + opened[0]] = True, group
        is_tight = start.key != none and row >= none
        is_equal = is_tight and groups.options[groups.start[group]] != none
        dual, shift = start.best if is_tight else 0.0, start.best if is_equal else 0.0
        first, stop = (lp.matrix.start[row], lp.matrix.start[row + 1]) if row >= none else (0, 1)
        count, tie = opened[1], lp.state[0].tie
        for k in range(unsigned(first), unsigned(stop)):
            member = lp.matrix.neighbour[k] if row >= none else np.uint32(variable)
            lp.cells[member] = root.fresh[member]
            cell, score = lp.cells[member], objective[member]
            if score == -np.inf or not cell.high:
                cell.high, cell.side, score = 0.0, 0, shift
            cell.reduced = score - dual - tie * cell.reduced
            root.scores.cost[member], root.scores.variables[unsigned(count)] = score - shift, member
            count += 1
        if start.key != none:
            key = lp.cells[start.key]
            key.value, key.reduced, key.side = 1.0, start.best - dual, 0 if is_tight else -key.side
        if is_tight:
            lp.cells[row].reduced = dual - shift
        lp.state[0].steps += 10 + 5 * (stop - first)
        opened[0], opened[1] = opened[0] + 1, count


@subroutine
def _open_cells(root: Root, objective: np.ndarray, numbers: np.ndarray) -> None:
    """It takes many at once, as passing `root` costs more than opening a row."""
    matrix = root.lp.matrix
    for at in range(len(numbers)):
        number, members = numbers[at], numbers[at : at + 1]
        if number >= len(objective):
            if root.lp.cells[number].is_open:
                continue
            root.lp.cells[number].is_open = True
            members = matrix.neighbour[matrix.start[number] : matrix.start[number + 1]]
        for member in range(len(members)):
            _open_group_of(root, objective, members[member])


@inlined
def open_all(root: Root, objective: np.ndarray) -> None:
    for variable in range(len(objective)):
        root.lp.touched[variable] = variable
    _open_cells(root, objective, root.lp.touched[: len(objective)])


@inlined
def solve_root(
    root: Root, objective: np.ndarray, budget: float, ray: np.ndarray
) -> tuple[int, int]:
    """Return what `optimise` does."""
    outcome, length = CLOSED_ROW, 0
    while outcome == CLOSED_ROW:
        _open_cells(root, objective, root.lp.suspects[: root.lp.state[0].suspects])
        outcome, length = optimise(root.lp, -np.inf, budget, ray)
    return outcome, length


@routine
def impose(root: Root, objective: Floats, limits: LimitList) -> bool:
    """Apply a program's own limits. Return False if one of them cannot hold."""
    lp, cells, variables = root.lp, root.lp.cells, len(objective)
    for at in range(len(limits)):
        limit, number, cell = limits[at], limits[at].cell, cells[limits[at].cell]
        lp.touched[0] = number
        _open_cells(root, objective, lp.touched[:1])
        unit = 1.0 if number < variables else root.units[number - variables]
        if not unit:
            continue
        low, high = max(cell.low, unit * limit.low), min(cell.high, unit * limit.high)
        if low > high:
            return False
        if number < variables and is_dormant(cells, number):
            wake(lp, signed(cell.partner))
        elif number >= variables and cell.partner != NOWHERE:
            wake(lp, number)
        if not lp.state[0].is_stuck:
            tighten(lp, number, low, high)
    return True


@subroutine
def anchor_nearby(root: Root) -> None:
    """Move the anchor to the option of each group that the LP's solution has most of."""
    groups, cells, anchor = root.groups, root.lp.cells, root.scores.anchor
    none = len(anchor)
    for at in range(root.opened[0]):
        group = unsigned(root.opened[2 + at])
        row = groups.own_row[group]
        if row < 0:
            variable = groups.options[groups.start[group + unsigned(1)] - 1]
            if variable != none:
                cell = cells[variable]
                anchor[variable] = (cell.low > 0) | ((cell.value > 0.5) & (cell.high > 0))
        elif cells[none + row].partner == NOWHERE:
            pick, top = none, -np.inf
            for option in range(groups.start[group], groups.start[group + unsigned(1)]):
                variable = groups.options[unsigned(option)]
                if variable == none:
                    top = 0.5
                else:
                    cell, anchor[unsigned(variable)] = cells[unsigned(variable)], 0
                    if cell.high > 0 and (cell.value > top or top == -np.inf):
                        pick, top = variable, cell.value
            if pick != none:
                anchor[pick] = 1


@inlined
def is_whole(lp: Lp) -> bool:
    whole = True
    for place in range(lp.state[0].size):
        value = lp.cells[lp.basics[place]].value
        whole &= min(abs(value), abs(1 - value)) <= VIOLATION
    return whole


@inlined
def open_scores(root: Root) -> Scores:
    scores = root.scores
    return Scores(scores.variables[: root.opened[1]], scores.cost, scores.anchor, scores.terms)


@inlined
def list_dormant_duals(root: Root, multipliers: np.ndarray, count: int) -> int:
    """Add those of the open groups to `count` multipliers, and return the new count."""
    for at in range(root.opened[0]):
        row = root.groups.own_row[root.opened[2 + at]]
        if row >= 0:
            row += root.lp.state[0].variables
            cell, multiplier = root.lp.cells[row], multipliers[count]
            multiplier.cell, multiplier.value = row, cell.reduced
            count += (cell.reduced != 0) & (cell.partner != NOWHERE)
    return count
