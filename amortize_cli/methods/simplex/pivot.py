"""The pivots of the dual simplex: each mends the worst violation at the least cost."""

from __future__ import annotations

import numpy as np

from amortize_cli.base.jit import inlined, routine, signed, subroutine, unsigned
from amortize_cli.base.vectors import copy
from amortize_cli.methods.simplex.lp import (
    NEGLIGIBLE,
    NOWHERE,
    VIOLATION,
    Lp,
    grow,
    is_dormant,
    move,
    suspect,
    wake,
)
from amortize_cli.methods.simplex.ratio_test import ratio_test
from amortize_cli.problem.relaxation import entries
from amortize_cli.proof.dual_bound import Multipliers

SOLVED, CUT_OFF, NO_SOLUTION, GAVE_UP, CLOSED_ROW = range(5)
# Below this share of non-zeros, a list of them beats a vectorised loop over all.
SPARSE_SHARE = 6
MAX_WEIGHT = 1e6


@routine
def optimise(lp: Lp, cutoff: float, budget: float, ray: Multipliers) -> tuple[int, int]:
    """Return the outcome, and for NO_SOLUTION the number of multipliers written to `ray`."""
    state, cells = lp.state[0], lp.cells
    while state.steps < budget and not state.is_stuck:
        if state.value <= cutoff:
            return CUT_OFF, 0
        if state.has_drifted:
            _undo_drift(lp)
        leaving = _most_violated(lp)
        if leaving == NOWHERE:
            return SOLVED, 0
        cell = cells[leaving]
        if not cell.is_open:
            return CLOSED_ROW, 0
        sign = 1.0 if cell.value < cell.low else -1.0
        excess = cell.low - cell.value if sign > 0 else cell.value - cell.high
        across = _find_across(lp, leaving)
        touched = _find_rates(lp, leaving, across)
        flips, excess = ratio_test(lp, touched, sign, excess)
        if flips == NOWHERE:
            _update_reduced_costs(lp, touched, 0.0)
            return NO_SOLUTION, _write_ray(lp, leaving, sign, across, ray)

        entering = lp.candidates[flips].cell
        for at in range(flips + 1):
            number = lp.candidates[at].cell
            if number < state.variables and is_dormant(cells, number):
                wake(lp, signed(cells[number].partner))
            if at < flips:
                flipped = cells[number]
                move(lp, number, flipped.side * (flipped.high - flipped.low))
                flipped.side = -flipped.side
        pivot, rate = cells[entering].rate, cells[entering].reduced
        state.value += rate * sign * excess / pivot
        _update_reduced_costs(lp, touched, rate / pivot)
        if flips:
            _undo_drift(lp)
        down = _find_down(lp, entering)
        reference = min(cell.weight / (pivot * pivot), MAX_WEIGHT)
        _follow(lp, entering, down, sign * excess / pivot, reference)
        _exchange(lp, leaving, entering, pivot, across, down)
        cell.reduced, cell.side = rate / pivot, sign if cell.low < cell.high else 0.0
        cells[entering].side, cells[entering].weight = 0, max(reference, 1.0)
        state.steps += 60
    return GAVE_UP, 0


@inlined
def _most_violated(lp: Lp) -> int:
    state, suspects = lp.state[0], lp.suspects
    kept, worst, top, variables = 0, NOWHERE, 0.0, state.variables
    for at in range(state.suspects):
        number = suspects[at]
        cell = lp.cells[number]
        excess = max(cell.low - cell.value, cell.value - cell.high)
        cell.is_suspect = (excess > VIOLATION) & ((cell.place != NOWHERE) == (number < variables))
        suspects[unsigned(kept)] = number
        kept += cell.is_suspect
        score = excess * excess / cell.weight if cell.is_suspect else 0.0
        worst, top = (signed(number), score) if score > top else (worst, top)
    state.steps += 2 * state.suspects
    state.suspects = kept
    return worst


@inlined
def _list_non_zeros(values: np.ndarray, size: int, places: np.ndarray) -> int:
    count = 0
    for place in range(size):
        places[unsigned(count)] = place
        count += abs(values[place]) > NEGLIGIBLE
    return count


@inlined
def _find_across(lp: Lp, leaving: int) -> int:
    """Find how the leaving cell follows each tight row, and count those that it does follow."""
    state, cells, matrix, across = lp.state[0], lp.cells, lp.matrix, lp.across
    if leaving < state.variables:
        copy(lp.inverse, cells[leaving].place * state.stride, across, 0, state.size)
    else:
        for place in range(state.size):
            across[place] = 0.0
        for k in entries(matrix, leaving):
            cell = cells[matrix.neighbour[k]]
            if cell.partner != NOWHERE and cells[cell.partner].partner == matrix.neighbour[k]:
                wake(lp, signed(cell.partner))
            if cell.place != NOWHERE:
                first, weight = unsigned(cell.place * state.stride), matrix.weight[k]
                for place in range(unsigned(state.size)):
                    across[place] += weight * lp.inverse[first + place]
                state.steps += 4 + state.size // 8
    state.steps += state.size // 2
    return _list_non_zeros(across, state.size, lp.across_places)


@inlined
def _add_rate(lp: Lp, count: int, number: int, rate: float) -> int:
    cell = lp.cells[number]
    cell.rate += rate
    lp.touched[unsigned(count)] = number
    count += not cell.is_touched
    cell.is_touched = True
    return count


@inlined
def _spread(lp: Lp, count: int, number: int, rate: float) -> int:
    """Add to the rates of a cell's neighbours. `count` cells have been touched so far."""
    for k in entries(lp.matrix, number):
        count = _add_rate(lp, count, lp.matrix.neighbour[k], rate * lp.matrix.weight[k])
    lp.state[0].steps += 4 + lp.matrix.start[number + 1] - lp.matrix.start[number]
    return count


@inlined
def _find_rates(lp: Lp, leaving: int, across: int) -> int:
    """Find how the leaving cell follows each cell that is not basic."""
    count = _spread(lp, 0, leaving, 1.0) if leaving >= lp.state[0].variables else 0
    for at in range(across):
        row, rate = lp.tights[lp.across_places[at]], lp.across[lp.across_places[at]]
        count = _spread(lp, _add_rate(lp, count, row, rate), row, -rate)
    return count


@inlined
def _update_reduced_costs(lp: Lp, touched: int, step: float) -> None:
    for at in range(touched):
        cell = lp.cells[lp.touched[at]]
        cell.reduced -= step * cell.rate
        cell.rate, cell.is_touched = 0.0, False


@inlined
def _write_ray(lp: Lp, leaving: int, sign: float, across: int, ray: np.ndarray) -> int:
    for at in range(across):
        place = lp.across_places[at]
        ray[at].cell, ray[at].value = lp.tights[place], sign * lp.across[place]
    ray[across].cell, ray[across].value = leaving, -sign
    return across + (leaving >= lp.state[0].variables)


@inlined
def _add_to_down(lp: Lp, tight_place: int, amount: float) -> None:
    state = lp.state[0]
    at, stride = unsigned(tight_place), unsigned(state.stride)
    for place in range(state.size):
        lp.down[place] += amount * lp.inverse[at]
        at += stride
    state.steps += 4 + state.size // 2


@inlined
def _find_down(lp: Lp, entering: int) -> int:
    """Find how each basic variable follows the entering cell, and count those that do."""
    state, matrix = lp.state[0], lp.matrix
    for place in range(state.size):
        lp.down[place] = 0.0
    if entering >= state.variables:
        _add_to_down(lp, lp.cells[entering].place, 1.0)
    else:
        for k in entries(matrix, entering):
            if lp.cells[matrix.neighbour[k]].place != NOWHERE:
                _add_to_down(lp, lp.cells[matrix.neighbour[k]].place, -matrix.weight[k])
    return _list_non_zeros(lp.down, state.size, lp.down_places)


@subroutine
def _undo_drift(lp: Lp) -> None:
    """Move the basic variables so that the tight rows are back at their bounds."""
    state = lp.state[0]
    for place in range(state.size):
        lp.down[place] = 0.0
    for place in range(state.size):
        if lp.drift[place]:
            _add_to_down(lp, place, lp.drift[place])
            lp.drift[place] = 0.0
    state.has_drifted = False
    _follow(lp, NOWHERE, _list_non_zeros(lp.down, state.size, lp.down_places), 1.0, 0.0)


@inlined
def _follow(lp: Lp, entering: int, down: int, step: float, reference: float) -> None:
    """Move the entering cell by `step`, with the basic variables and the rows that follow it."""
    state, count = lp.state[0], 0
    if 0 <= entering < state.variables:
        count = _spread(lp, _add_rate(lp, 0, entering, 1.0), entering, 1.0)
    for at in range(down):
        variable, rate = lp.basics[lp.down_places[at]], lp.down[lp.down_places[at]]
        count = _spread(lp, _add_rate(lp, count, variable, rate), variable, rate)
    suspects = state.suspects
    for at in range(count):
        cell = lp.cells[lp.touched[at]]
        cell.value += step * cell.rate
        cell.weight = max(cell.weight, np.float32(cell.rate * cell.rate * reference))
        cell.rate, cell.is_touched = 0.0, False
        suspects = suspect(lp.suspects, suspects, lp.touched[at], cell)
    state.suspects = suspects
    state.steps += 2 * count


@inlined
def _exchange(lp: Lp, leaving: int, entering: int, pivot: float, across: int, down: int) -> None:
    """Update the inverse, which grows if a row becomes tight for a variable, and shrinks back."""
    state, cells, inverse = lp.state[0], lp.cells, lp.inverse
    row_leaves, variable_enters = leaving >= state.variables, entering < state.variables
    basic_place, tight_place = cells[leaving].place, cells[entering].place
    if row_leaves and variable_enters:
        basic_place = tight_place = state.size
        if not grow(lp):
            return
    size, stride = state.size, state.stride
    is_sparse = SPARSE_SHARE * across < size
    for at in range(down):
        first = unsigned(lp.down_places[at] * stride)
        factor = lp.down[lp.down_places[at]] / pivot
        if is_sparse:
            for k in range(across):
                inverse[first + lp.across_places[k]] -= factor * lp.across[lp.across_places[k]]
        else:
            for place in range(unsigned(size)):
                inverse[first + place] -= factor * lp.across[place]
        if row_leaves:
            inverse[first + unsigned(tight_place)] = factor
    state.steps += down * (3 + (across if is_sparse else size // 6))

    cells[leaving].place = cells[entering].place = NOWHERE
    if variable_enters:
        first, factor = unsigned(basic_place * stride), -1 / pivot
        for place in range(unsigned(size)):
            inverse[first + place] = factor * lp.across[place]
        if row_leaves:
            inverse[first + unsigned(tight_place)] = -factor
        lp.basics[basic_place], cells[entering].place = entering, basic_place
    if row_leaves:
        lp.tights[tight_place], cells[leaving].place = leaving, tight_place
    elif not variable_enters:
        _shrink(lp, basic_place, tight_place)


@inlined
def _shrink(lp: Lp, basic_place: int, tight_place: int) -> None:
    """Fill two vacant places from the last ones."""
    state, inverse = lp.state[0], lp.inverse
    last, stride = state.size - 1, state.stride
    if basic_place != last:
        copy(inverse, last * stride, inverse, basic_place * stride, state.size)
        lp.basics[basic_place] = lp.basics[last]
        lp.cells[lp.basics[last]].place = basic_place
    if tight_place != last:
        for place in range(last):
            inverse[place * stride + tight_place] = inverse[place * stride + last]
        lp.tights[tight_place] = lp.tights[last]
        lp.cells[lp.tights[last]].place = tight_place
    state.size = last
    state.steps += last
