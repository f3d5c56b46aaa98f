"""The state of a dual simplex that touches only the rows that matter.

As many rows are *tight* as variables are *basic*, and `inverse` is that of the small square matrix
where they cross. All other rows cost nothing until they are violated. Every cell has two finite
bounds, so the basis is dual feasible if the others sit where their reduced costs prefer.

A group's row and its best variable, the *key*, start as a *dormant* pair: in the basis, but
outside the inverse until a pivot concerns them. Nothing here is trusted: see `dual_bound`.
"""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from amortize_cli.base.arrays import Floats, Uint32s
from amortize_cli.base.jit import inlined, subroutine, unsigned
from amortize_cli.problem.relaxation import Matrix, entries

NOWHERE = -1
VIOLATION, NEGLIGIBLE = 1e-9, 1e-11
# The inverse is dense, so this many tight rows take 32 MB.
MAX_TIGHT = 2040

CELL = np.dtype(
    [
        ("value", "f8"),
        ("low", "f8"),
        ("high", "f8"),
        ("reduced", "f8"),
        ("rate", "f8"),  # within a pivot; 0 otherwise
        ("weight", "f4"),  # the Devex estimate of how far the duals move to mend a unit of it
        ("place", "i4"),  # in the inverse: of a basic variable or a tight row
        ("partner", "i4"),  # of a variable, its group's row; of a dormant row, its key
        ("side", "i1"),  # 1 if it can enter by rising, -1 by falling, else 0
        ("is_suspect", "?"),
        ("is_touched", "?"),
        ("is_open", "?"),  # of a row: whether the cells of its variables are set up
    ],
    align=True,
)
Cells = Annotated[np.ndarray, CELL]
CELL_WORDS = CELL.itemsize // 8
STATE = np.dtype(
    [
        ("variables", "i8"),
        ("cells", "i8"),
        ("size", "i8"),  # of the inverse
        ("stride", "i8"),
        ("suspects", "i8"),
        ("steps", "i8"),  # the effort so far
        ("value", "f8"),  # of the objective, less that of the anchor
        ("tie", "f8"),  # reduced costs within this count as equal
        ("all_ties", "f8"),  # a limit on that for all variables together
        ("has_drifted", "?"),  # whether `drift` has entries
        ("is_stuck", "?"),  # mostly for want of room in the inverse
    ],
    align=True,
)
CANDIDATE = np.dtype([("cell", "i8"), ("ratio", "f8"), ("reach", "f8")])


class Lp(NamedTuple):
    state: Annotated[np.ndarray, STATE]  # of length 1
    matrix: Matrix
    cells: Cells
    inverse: Floats  # flat, by basic place and then by tight place
    basics: Uint32s  # the cell at each place
    tights: Uint32s
    suspects: Uint32s  # cells that may be outside their bounds
    touched: Uint32s  # cells that have a rate
    candidates: Annotated[np.ndarray, CANDIDATE]
    drift: Floats  # by tight place: what the basic variables have to add to the row
    across: Floats  # by tight place: the leaving cell's row of the inverse
    down: Floats  # by basic place: how it follows the entering cell
    across_places: Uint32s  # where those two are not 0
    down_places: Uint32s


@inlined
def new_lp(matrix: Matrix, cells: np.ndarray, variables: int, inverse: np.ndarray) -> Lp:
    state, count = np.zeros(1, STATE), len(cells) + 1
    state[0].variables, state[0].cells, state[0].stride = variables, len(cells), 8
    most = min(variables, len(cells) - variables, MAX_TIGHT) + 2
    return Lp(
        state,
        matrix,
        cells,
        inverse,
        np.empty(most, np.uint32),
        np.empty(most, np.uint32),
        np.empty(count, np.uint32),
        np.empty(count, np.uint32),
        np.empty(count, CANDIDATE),
        np.zeros(most),
        np.zeros(most),
        np.zeros(most),
        np.empty(most, np.uint32),
        np.empty(most, np.uint32),
    )


@inlined
def suspect(suspects: np.ndarray, count: int, number: int, cell: np.record) -> int:
    """List a cell that is outside its bounds, and return the length of the list."""
    is_new = (max(cell.low - cell.value, cell.value - cell.high) > VIOLATION) & ~cell.is_suspect
    suspects[unsigned(count)] = number
    cell.is_suspect |= is_new
    return count + is_new


@subroutine
def list_suspects(lp: Lp) -> None:
    count = 0
    for number in range(lp.state[0].cells):
        lp.cells[number].is_suspect = False
        count = suspect(lp.suspects, count, number, lp.cells[number])
    lp.state[0].suspects = count


@inlined
def grow(lp: Lp) -> bool:
    """Border the inverse with zeros, if there is room."""
    state, inverse = lp.state[0], lp.inverse
    size = state.size
    if size + 2 > len(lp.basics):
        state.is_stuck = True
        return False
    if size == state.stride:
        _widen(inverse, size, stride_for(size + size // 2))
        state.stride = stride_for(size + size // 2)
    stride = state.stride
    for place in range(size + 1):
        inverse[unsigned(place * stride + size)] = 0.0
    for place in range(unsigned(size * stride), unsigned(size * stride + size)):
        inverse[place] = 0.0
    lp.across[size] = lp.down[size] = lp.drift[size] = 0.0
    state.size += 1
    state.steps += 5 + size // 2
    return True


@inlined
def stride_for(size: int) -> int:
    """An odd number of cache lines, so that a column does not fall into a few cache sets."""
    return min((size + 8) // 8 * 8 | 8, MAX_TIGHT + 16)


@subroutine
def _widen(inverse: np.ndarray, size: int, stride: int) -> None:
    for place in range(size - 1, 0, -1):
        for k in range(size - 1, -1, -1):
            inverse[place * stride + k] = inverse[place * size + k]


@inlined
def is_dormant(cells: np.ndarray, variable: int) -> bool:
    row = cells[variable].partner
    return row != NOWHERE and cells[row].partner != NOWHERE


@subroutine
def wake(lp: Lp, row: int) -> None:
    """No tight row has the key yet, nor the group a basic variable: the pair adds a lone 1."""
    state, cell = lp.state[0], lp.cells[row]
    if grow(lp):
        place, key = state.size - 1, cell.partner
        lp.inverse[place * state.stride + place] = 1.0
        lp.basics[place], lp.tights[place] = key, row
        lp.cells[key].place = cell.place = place
        cell.partner, cell.side = NOWHERE, -1 if cell.low < cell.high else 0


@inlined
def move(lp: Lp, number: int, change: float) -> None:
    """Move a cell that is not basic. The basic ones follow at the next `optimise`."""
    state, cells, matrix = lp.state[0], lp.cells, lp.matrix
    state.value += change * cells[number].reduced
    state.has_drifted = True
    if number >= state.variables:
        lp.drift[cells[number].place] += change
        return
    cells[number].value += change
    count = state.suspects
    for k in entries(matrix, number):
        row = cells[matrix.neighbour[k]]
        row.value += change * matrix.weight[k]
        if row.place != NOWHERE:
            lp.drift[unsigned(row.place)] -= change * matrix.weight[k]
        else:
            count = suspect(lp.suspects, count, matrix.neighbour[k], row)
    state.suspects = count
    state.steps += 8 + 2 * (matrix.start[number + 1] - matrix.start[number])


@inlined
def tighten(lp: Lp, number: int, low: float, high: float) -> None:
    """Give a cell narrower bounds. It must not be dormant."""
    state, cell = lp.state[0], lp.cells[number]
    is_basic = (cell.place != NOWHERE) == (number < state.variables)
    change = high - cell.high if cell.side < 0 else low - cell.low
    cell.low, cell.high = low, high
    if low == high:
        cell.side = 0
    if is_basic:
        state.suspects = suspect(lp.suspects, state.suspects, number, cell)
    elif change:
        move(lp, number, change)
