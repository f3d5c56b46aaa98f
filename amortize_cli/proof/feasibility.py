"""The one check of an assignment against the rows, in exact integers."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.arrays import Bytes, Ints, Uint32s
from amortize_cli.base.jit import inlined, kernel, signed, subroutine, unsigned
from amortize_cli.base.vectors import list_ones
from amortize_cli.problem.columns import Columns, unpack_columns
from amortize_cli.problem.constraints import Constraints, unpack_rows
from amortize_cli.problem.limits import NO_LIMITS, LimitList

BROKEN, IN_DOUBT, SURE = range(3)


class Check(NamedTuple):
    columns: Columns
    lower: Ints
    upper: Ints
    activity: Ints  # all 0 between checks
    active: Uint32s


def holds(constraints: Constraints, chosen: np.ndarray) -> bool:
    return packed_rows_hold(
        constraints.packed, constraints.packed_columns, chosen, NO_LIMITS.limits
    )


@inlined
def new_check(packed_rows: np.ndarray, packed_columns: np.ndarray) -> Check:
    variables, rows = packed_rows[0], unpack_rows(packed_rows)
    activity, active = np.zeros(len(rows.lower), np.int64), np.empty(variables, np.uint32)
    columns = unpack_columns(variables, packed_columns)
    return Check(columns, rows.lower, rows.upper, activity, active)


@subroutine
def is_feasible(check: Check, chosen: np.ndarray, limits: np.ndarray) -> bool:
    return _check(check, chosen, limits) >= IN_DOUBT


@subroutine
def is_surely_feasible(check: Check, chosen: np.ndarray, limits: np.ndarray) -> bool:
    """Whether it also stays clear of the doubt in its limits."""
    return _check(check, chosen, limits) == SURE


@inlined
def _check(check: Check, chosen: np.ndarray, limits: np.ndarray) -> int:
    columns, activity, verdict = check.columns, check.activity, SURE
    for at in range(list_ones(chosen, check.active)):
        variable = check.active[at]
        for k in range(unsigned(columns.start[variable]), unsigned(columns.start[variable + 1])):
            activity[unsigned(columns.rows[k])] += columns.data[k]
    for at in range(len(limits)):
        limit, row = limits[at], limits[at].cell - len(chosen)
        value = activity[row] if row >= 0 else signed(chosen[limit.cell])
        room = min(value - limit.low, limit.high - value)
        verdict = min(verdict, (room >= 0) + (room >= limit.doubt))
    # No activity or bound reaches 2^62, so a difference is negative only if the row is violated.
    signs = 0
    for row in range(len(activity)):
        signs |= (activity[row] - check.lower[row]) | (check.upper[row] - activity[row])
    for row in range(len(activity)):
        activity[row] = 0
    return verdict if signs >= 0 else BROKEN


@kernel
def packed_rows_hold(
    packed_rows: Ints, packed_columns: Ints, chosen: Bytes, limits: LimitList
) -> bool:
    return is_feasible(new_check(packed_rows, packed_columns), chosen, limits)
