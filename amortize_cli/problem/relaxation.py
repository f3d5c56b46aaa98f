"""The linear relaxation of a class, in floats that add up without rounding.

A *cell* is a variable or a row: variable j is cell j, and row i is cell `variables + i`, whose
value is its activity. Rows are scaled by powers of two. One with too many digits for a float
is rounded and widened, so it admits all that the true row does.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from amortize_cli.base.arrays import Floats, Ints, Uint32s
from amortize_cli.base.jit import inlined, unsigned
from amortize_cli.problem.columns import Columns
from amortize_cli.problem.constraints import Rows

EXACT_BITS = 51


class Matrix(NamedTuple):
    """Each cell's entries: the rows of a variable, and the variables of a row."""

    start: Ints
    neighbour: Uint32s
    weight: Floats


@inlined
def entries(matrix: Matrix, cell: int) -> range:
    return range(unsigned(matrix.start[cell]), unsigned(matrix.start[cell + 1]))


@inlined
def relax(
    variables: int, rows: Rows, columns: Columns, cells: np.ndarray
) -> tuple[Matrix, np.ndarray]:
    """Fill in `low` and `high` of the rows' cells. Return the matrix and each row's unit.

    The unit is what 1 has become in the row, or 0 if the row was rounded.
    """
    height, count = len(rows.lower), len(rows.data)
    start = np.empty(variables + height + 1, np.int64)
    neighbour, weight = np.empty(2 * count, np.uint32), np.empty(2 * count)
    units, dropped = np.empty(height), np.empty(height, np.int64)
    for row in range(height):
        largest = total = lost = 0
        for k in range(rows.indptr[row], rows.indptr[row + 1]):
            largest, total = max(largest, abs(rows.data[k])), total + abs(rows.data[k])
        bits, unit = 0, 1.0
        while total >> (bits + EXACT_BITS):
            bits += 1
        if largest > 1:
            unit = math.ldexp(1.0, bits + 1 - math.frexp(float(largest))[1])
        for k in range(rows.indptr[row], rows.indptr[row + 1]):
            neighbour[count + k], weight[count + k] = rows.indices[k], unit * (rows.data[k] >> bits)
            lost += rows.data[k] & ((1 << bits) - 1)
        cell = cells[variables + row]
        cell.low = unit * ((rows.lower[row] - lost) >> bits)
        cell.high = unit * (rows.upper[row] >> bits)
        start[variables + row], units[row], dropped[row] = count + rows.indptr[row], unit, bits
    start[variables + height] = 2 * count
    for variable in range(variables):
        start[variable] = columns.start[variable]
    for k in range(count):
        row = columns.rows[k]
        neighbour[k], weight[k] = variables + row, units[row] * (columns.data[k] >> dropped[row])
    for row in range(height):
        if dropped[row]:
            units[row] = 0.0
    return Matrix(start, neighbour, weight), units
