"""Finding the variables that the constraints fix."""

from __future__ import annotations

import numpy as np

from amortize_cli.base.jit import inlined
from amortize_cli.problem.constraints import Rows

FREE = -1


@inlined
def propagate(variables: int, rows: Rows) -> tuple[np.ndarray, bool]:
    """Fix each variable whose other value puts a row out of reach, until nothing more follows.

    Returns 0, 1 or FREE for each variable, and False if some row cannot hold.
    """
    height, fixed = len(rows.lower), np.full(variables, FREE, np.int64)
    above, below = np.empty(height, np.int64), np.empty(height, np.int64)
    largest, queued = np.zeros(height, np.int64), np.full(height, 1, np.int64)
    stack, size = np.empty(height, np.int64), height
    # The entries of each column, as a linked list.
    head, following = np.full(variables, -1, np.int64), np.empty(len(rows.data), np.int64)
    row_of = np.empty(len(rows.data), np.int64)
    for row in range(height):
        above[row], below[row], stack[row] = rows.upper[row], -rows.lower[row], row
        for k in range(rows.indptr[row], rows.indptr[row + 1]):
            above[row] -= min(rows.data[k], 0)
            below[row] += max(rows.data[k], 0)
            largest[row] = max(largest[row], abs(rows.data[k]))
            following[k], head[rows.indices[k]], row_of[k] = head[rows.indices[k]], k, row

    while size:
        size -= 1
        row = stack[size]
        queued[row], room = 0, min(above[row], below[row])
        if room < 0:
            return fixed, False
        if room >= largest[row]:
            continue
        largest[row] = 0
        for k in range(rows.indptr[row], rows.indptr[row + 1]):
            variable, magnitude = rows.indices[k], abs(rows.data[k])
            if fixed[variable] == FREE and magnitude <= room:
                largest[row] = max(largest[row], magnitude)
            elif fixed[variable] == FREE:
                fixed[variable] = (rows.data[k] < 0) == (magnitude > above[row])
                entry = head[variable]
                while entry >= 0:
                    other = row_of[entry]
                    if (rows.data[entry] > 0) == (fixed[variable] == 1):
                        above[other] -= abs(rows.data[entry])
                    else:
                        below[other] -= abs(rows.data[entry])
                    if not queued[other]:
                        queued[other], stack[size] = 1, other
                        size += 1
                    entry = following[entry]
    return fixed, True
