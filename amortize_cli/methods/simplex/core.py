"""The *core* of a program: what is left to decide if the answer is to beat a given value.

Every variable whose other value would drop the LP's bound that far stays at its anchor, and the
rows that then always hold go. The LP's basis carries over.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.jit import inlined, subroutine, unsigned
from amortize_cli.methods.simplex.lp import (
    NOWHERE,
    Lp,
    copy,
    is_dormant,
    list_suspects,
    stride_for,
    wake,
)
from amortize_cli.problem.relaxation import entries
from amortize_cli.proof.dual_bound import bound_against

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


class Scores(NamedTuple):
    """By variable, as `dual_bound` takes them."""

    cost: np.ndarray
    terms: np.ndarray


@subroutine
def choose_core(
    root: Lp, terms: np.ndarray, limit: float, enough: float, shares: np.ndarray, origin: np.ndarray
) -> int:
    """List the core's variables in `origin`, and return their number."""
    state, cells = root.state[0], root.cells
    for variable in range(state.variables):
        cell, term = cells[variable], terms[variable]
        is_ruled_out = term.gain < 0 and bound_against(limit, term.gain) <= enough
        stays = cell.value == term.anchor and (cell.low == cell.high or is_ruled_out)
        shares[variable].number = NOWHERE if stays and cell.place == NOWHERE else 0
        if not stays and is_dormant(cells, variable):
            group = cells[cell.partner]
            may_empty = group.low < group.high and bound_against(limit, group.reduced) > enough
            if group.partner != variable or may_empty:
                wake(root, cell.partner)
    count = 0
    for variable in range(state.variables):
        # A key that is still dormant has no rival left.
        is_inside = shares[variable].number != NOWHERE and not is_dormant(cells, variable)
        if is_inside or cells[variable].place != NOWHERE:
            shares[variable].number, origin[count] = count, variable
            count += 1
        else:
            shares[variable].number = NOWHERE
    state.steps += 5 * state.variables
    return count


@subroutine
def build_core(
    root: Lp, terms: np.ndarray, shares: np.ndarray, origin: np.ndarray, core: Lp
) -> None:
    """Fill `core` with the variables of `origin`, the rows that can bind, and the root's basis."""
    whole, state, count = root.state[0], core.state[0], len(origin)
    _measure_rows(root, terms, shares, origin)
    state.variables, total, entries_so_far = count, count, 0
    for number in range(whole.variables, whole.cells):
        cell, share = root.cells[number], shares[number]
        low, high = cell.low - share.outside, cell.high - share.outside
        if share.least < low or share.most > high or cell.place != NOWHERE:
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
        core.cells[number].partner = NOWHERE

    state.cells, state.size, state.stride = total, whole.size, stride_for(whole.size)
    for place in range(whole.size):
        copy(root.inverse, place * whole.stride, core.inverse, place * state.stride, whole.size)
        core.basics[place] = shares[root.basics[place]].number
        core.tights[place], core.drift[place] = shares[root.tights[place]].number, root.drift[place]
    state.has_drifted, state.is_too_large = whole.has_drifted, whole.is_too_large
    state.tie, state.steps = whole.tie, whole.steps + 6 * (total + at) + whole.size**2 // 6
    list_suspects(core)


@inlined
def _measure_rows(root: Lp, terms: np.ndarray, shares: np.ndarray, origin: np.ndarray) -> None:
    state, matrix = root.state[0], root.matrix
    for number in range(state.variables, state.cells):
        share = shares[unsigned(number)]
        share.number, share.entries, share.outside, share.least, share.most = NOWHERE, 0, 0, 0, 0
    steps = 4 * state.cells
    for variable in range(state.variables):
        if terms[variable].anchor and shares[variable].number == NOWHERE:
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
