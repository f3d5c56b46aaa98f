"""The *core* of a program: what is left to decide if the answer is to beat a given value.

Every variable whose other value would drop the LP's bound that far stays at its anchor, and the
rows that then always hold go. The LP's basis carries over.
"""

from __future__ import annotations

import numpy as np

from amortize_cli.base.jit import inlined, signed, subroutine, unsigned
from amortize_cli.methods.simplex.lp import (
    NOWHERE,
    VIOLATION,
    Lp,
    is_dormant,
    list_suspects,
    stride_for,
    wake,
)
from amortize_cli.problem.relaxation import entries
from amortize_cli.proof.dual_bound import Scores, bound_against

# By cell of the whole program. The activities are those of a row.
SHARE = np.dtype(
    [
        ("number", "i8"),  # in the core, or NOWHERE
        ("entries", "i8"),
        ("outside", "f8"),  # from the variables outside the core
        ("least", "f8"),  # from those inside
        ("most", "f8"),
    ]
)


@subroutine
def choose_core(
    root: Lp, scores: Scores, limit: float, enough: float, shares: np.ndarray, origin: np.ndarray
) -> int:
    """List the core's variables in `origin`, and return their number."""
    state, cells = root.state[0], root.cells
    for row in range(state.variables, state.cells):
        shares[unsigned(row)].entries = 0
    for variable in range(state.variables):
        cell, gain, anchor = cells[variable], scores.terms[variable].gain, scores.anchor[variable]
        is_ruled_out = gain < 0 and bound_against(limit, gain) <= enough
        is_settled = cell.low <= anchor <= cell.high and (cell.low == cell.high or is_ruled_out)
        is_key = cell.partner != NOWHERE and cells[cell.partner].partner == variable
        stays = is_settled and cell.value == anchor and cell.place == NOWHERE and not is_key
        shares[variable].number = NOWHERE if stays else 0
        if not stays and cell.partner != NOWHERE:
            shares[cell.partner].entries += 1
    count = 0
    for variable in range(state.variables):
        if shares[variable].number == NOWHERE:
            continue
        row = cells[variable].partner
        is_alone = row != NOWHERE and shares[row].entries == 1 and scores.anchor[variable] == 1
        if is_alone and _must_take(cells[row], cells[variable], limit, enough):
            shares[variable].number = NOWHERE
        else:
            if is_dormant(cells, variable):
                wake(root, signed(row))
            shares[variable].number, origin[count] = count, variable
            count += 1
    state.steps += 5 * state.variables
    return count


@inlined
def _must_take(group: np.record, last_option: np.record, limit: float, enough: float) -> bool:
    """Whether the option is forced, and can leave the basis together with its group's row."""
    are_paired = group.partner != NOWHERE or (
        group.place != NOWHERE and last_option.place != NOWHERE
    )
    is_needed = group.low > 0 or (
        group.reduced > 0 and bound_against(limit, group.reduced) <= enough
    )
    return are_paired and is_needed and group.high > 0


@subroutine
def build_core(
    root: Lp, scores: Scores, shares: np.ndarray, origin: np.ndarray, first_cut: int, core: Lp
) -> None:
    """Fill `core` with the variables of `origin`, the rows that can bind, and the root's basis.

    Cuts that are slack at the root stay out: they would cost each node more than they save.
    """
    whole, state, count = root.state[0], core.state[0], len(origin)
    _measure_rows(root, scores, shares, origin)
    state.variables, total, entries_so_far = count, count, 0
    for number in range(whole.variables, whole.cells):
        cell, share = root.cells[number], shares[number]
        low, high = cell.low - share.outside, cell.high - share.outside
        is_wanted = number < first_cut or cell.value >= cell.high - VIOLATION
        can_bind = share.least < low or share.most > high
        if (is_wanted and can_bind) or (cell.place != NOWHERE and share.entries):
            core.cells[total] = cell
            row = core.cells[total]
            row.low, row.high, row.value = low, high, cell.value - share.outside
            share.number, core.matrix.start[total + 1] = total, entries_so_far
            total, entries_so_far = total + 1, entries_so_far + share.entries
    for number in range(count, total):
        core.matrix.start[number + 1] += entries_so_far

    matrix, at = core.matrix, 0
    matrix.start[0] = 0
    for variable in range(count):
        core.cells[variable] = root.cells[origin[variable]]
        for k in entries(root.matrix, origin[variable]):
            number, weight = shares[root.matrix.neighbour[k]].number, root.matrix.weight[k]
            if number != NOWHERE:
                to = matrix.start[number + 1]
                matrix.neighbour[at], matrix.weight[at] = number, weight
                matrix.neighbour[to], matrix.weight[to] = variable, weight
                matrix.start[number + 1], at = to + 1, at + 1
        matrix.start[variable + 1] = at
    for number in range(total):
        cell = core.cells[number]
        cell.partner, cell.place, cell.is_open = NOWHERE, NOWHERE, True
    state.cells, state.tie, state.steps = total, whole.tie, whole.steps + 6 * (total + at)
    state.all_ties = whole.all_ties
    _copy_basis(root, shares, core)
    list_suspects(core)


@inlined
def _copy_basis(root: Lp, shares: np.ndarray, core: Lp) -> None:
    """A row that leaves had one basic variable, so the rest of the inverse stays as it is."""
    whole, state, kept = root.state[0], core.state[0], root.across_places
    tights = basics = 0
    for place in range(whole.size):
        share = shares[root.tights[place]]
        if share.number != NOWHERE and share.entries:
            kept[tights], core.tights[tights] = place, share.number
            core.drift[tights] = root.drift[place]
            core.cells[share.number].place = tights
            tights += 1
    state.size, state.stride, state.has_drifted = tights, stride_for(tights), whole.has_drifted
    for place in range(whole.size):
        variable = shares[root.basics[place]].number
        if variable != NOWHERE and basics < tights:
            core.basics[basics], core.cells[variable].place = variable, basics
            first, to = unsigned(place * whole.stride), unsigned(basics * state.stride)
            for k in range(unsigned(tights)):
                core.inverse[to + k] = root.inverse[first + kept[k]]
        basics += variable != NOWHERE
    state.is_stuck = basics != tights  # Only if rounding has made the basis singular.
    state.steps += tights**2 // 3


@inlined
def _measure_rows(root: Lp, scores: Scores, shares: np.ndarray, origin: np.ndarray) -> None:
    state, matrix = root.state[0], root.matrix
    for number in range(state.variables, state.cells):
        share = shares[unsigned(number)]
        share.number, share.entries, share.outside, share.least, share.most = NOWHERE, 0, 0, 0, 0
    steps = 4 * state.cells
    for variable in range(state.variables):
        if scores.anchor[variable] and shares[variable].number == NOWHERE:
            for k in entries(matrix, variable):
                shares[matrix.neighbour[k]].outside += matrix.weight[k]
    for variable in origin:
        for k in entries(matrix, variable):
            share = shares[matrix.neighbour[k]]
            share.entries += 1
            share.least += min(matrix.weight[k], 0.0)
            share.most += max(matrix.weight[k], 0.0)
        steps += 3 * (matrix.start[variable + 1] - matrix.start[variable])
    state.steps += steps
