"""The one check of an assignment against the rows, in exact integers."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.jit import inlined, kernel, signed, subroutine, unsigned
from amortize_cli.base.vectors import list_ones
from amortize_cli.problem.columns import Columns, unpack_columns
from amortize_cli.problem.constraints import Constraints, unpack_rows
from amortize_cli.problem.work import NO_LIMITS


class Check(NamedTuple):
    columns: Columns
    lower: np.ndarray
    upper: np.ndarray
    activity: np.ndarray  # all 0 between checks
    active: np.ndarray
    broken_by_none: int  # the number of rows that an activity of 0 violates


def holds(constraints: Constraints, chosen: np.ndarray) -> bool:
    return _holds(constraints.packed, constraints.packed_columns, chosen, NO_LIMITS)


@inlined
def new_check(packed_rows: np.ndarray, packed_columns: np.ndarray) -> Check:
    variables, rows = packed_rows[0], unpack_rows(packed_rows)
    activity, active = np.zeros(len(rows.lower), np.int64), np.empty(variables, np.uint32)
    columns = unpack_columns(variables, packed_columns)
    broken = 0
    for row in range(len(activity)):
        broken += (rows.lower[row] > 0) | (rows.upper[row] < 0)
    return Check(columns, rows.lower, rows.upper, activity, active, broken)


@subroutine
def is_feasible(check: Check, chosen: np.ndarray, limits: np.ndarray) -> bool:
    """Only the rows of the variables at 1 are looked at."""
    columns, activity, broken = check.columns, check.activity, check.broken_by_none
    active = check.active[: list_ones(chosen, check.active)]
    for at in range(len(active)):
        for k in range(
            unsigned(columns.start[active[at]]), unsigned(columns.start[active[at] + 1])
        ):
            activity[unsigned(columns.rows[k])] += columns.data[k]
    for at in range(0, len(limits), 3):
        cell = limits[at]
        value = activity[cell - len(chosen)] if cell >= len(chosen) else np.int64(chosen[cell])
        broken += not limits[at + 1] <= value <= limits[at + 2]
    for at in range(len(active)):
        for k in range(
            unsigned(columns.start[active[at]]), unsigned(columns.start[active[at] + 1])
        ):
            row = unsigned(columns.rows[k])
            value, low, high = activity[row], check.lower[row], check.upper[row]
            # Once cleared, a row that is met again adds nothing.
            broken += signed((value < low) | (value > high)) - signed((low > 0) | (high < 0))
            activity[row] = 0
    return broken == 0


@kernel
def _holds(
    packed_rows: np.ndarray, packed_columns: np.ndarray, chosen: np.ndarray, limits: np.ndarray
) -> bool:
    return is_feasible(new_check(packed_rows, packed_columns), chosen, limits)
