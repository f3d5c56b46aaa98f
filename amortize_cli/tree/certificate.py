"""Turning the simplex's word into a proof, from the original rows alone.

For any multipliers p on the rows, c.y = p.Ay + (c - A'p).y, and each term is limited by the
bounds of its row or variable. Poor multipliers give a weak limit, never a false one.
"""

from __future__ import annotations

import numpy as np

from amortize_cli.base.jit import subroutine
from amortize_cli.problem.constraints import Rows
from amortize_cli.problem.work import ROUNDOFF
from amortize_cli.tree.simplex import BLOCKED_ROW, BLOCKED_SIGN, STEPS, Tableau


@subroutine
def proven_limit(lp: Tableau, rows: Rows, refute: bool, reduced: np.ndarray) -> float:
    """Limit the objective under the present bounds, and leave c - A'p in `reduced`.

    To `refute` is to limit the objective 0 instead, by the row that blocked the simplex. A
    negative result then proves that nothing is feasible. The limit has room for the rounding of
    any one reduced cost as well.
    """
    width, height = lp.entries.shape
    blocked, sign = lp.notes[BLOCKED_ROW], lp.notes[BLOCKED_SIGN]
    limit = magnitude = 0.0
    for variable in range(width):
        reduced[variable] = 0.0 if refute else lp.cost[variable]
        magnitude += abs(reduced[variable])
    for j in range(width + refute):
        row = (lp.nonbasic[j] if j < width else lp.basic[blocked]) - width
        if row < 0:
            continue
        rate = -sign if j == width else sign * lp.entries[j, blocked] if refute else lp.reduced[j]
        multiplier = rate / lp.row_scale[row]
        if multiplier:
            term = multiplier * (rows.upper[row] if multiplier > 0 else rows.lower[row])
            limit, magnitude = limit + term, magnitude + abs(term)
            for k in range(rows.indptr[row], rows.indptr[row + 1]):
                term = multiplier * rows.data[k]
                reduced[rows.indices[k]] -= term
                magnitude += abs(term)
            lp.notes[STEPS] += 2 * (rows.indptr[row + 1] - rows.indptr[row])
    for variable in range(width):
        limit += reduced[variable] * (
            lp.high[variable] if reduced[variable] > 0 else lp.low[variable]
        )
    lp.notes[STEPS] += 5 * width
    limit += 4 * ROUNDOFF * (width + height + 4) * magnitude
    return limit if limit == limit else np.inf
