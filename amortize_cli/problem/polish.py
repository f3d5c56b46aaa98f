"""Improving a feasible assignment one group at a time, before a solver starts from it."""

from __future__ import annotations

import numpy as np

from amortize_cli.base.arrays import Bytes, Floats, Ints
from amortize_cli.base.jit import inlined, kernel, subroutine
from amortize_cli.problem.constraints import Rows, unpack_rows
from amortize_cli.problem.groups import Groups, unpack_groups

MAX_PASSES = 4


@kernel
def polish(packed_rows: Ints, packed_groups: Ints, objective: Floats, chosen: Bytes) -> None:
    """Move each group of `chosen` to a better option wherever every row still holds."""
    rows, groups, none = unpack_rows(packed_rows), unpack_groups(packed_groups), len(objective)
    activity, held = np.zeros(len(rows.lower), np.int64), np.full(len(groups.own_row), none)
    for variable in range(none):
        if chosen[variable]:
            held[groups.group_of[variable]] = variable
            _shift(groups, activity, variable, 1)
    for _ in range(MAX_PASSES):
        improved = False
        for group in range(len(held)):
            for option in range(groups.start[group], groups.start[group + 1]):
                old, new = held[group], groups.options[option]
                if _score(objective, new) <= _score(objective, old):
                    continue
                _shift(groups, activity, old, -1)
                _shift(groups, activity, new, 1)
                if _holds(rows, groups, activity, old) and _holds(rows, groups, activity, new):
                    held[group], improved = new, True
                else:
                    _shift(groups, activity, new, -1)
                    _shift(groups, activity, old, 1)
        if not improved:
            break
    for variable in range(none):
        chosen[variable] = held[groups.group_of[variable]] == variable


@inlined
def _score(objective: np.ndarray, variable: int) -> float:
    return objective[variable] if variable < len(objective) else 0.0


@subroutine
def _shift(groups: Groups, activity: np.ndarray, variable: int, sign: int) -> None:
    for k in range(groups.column_start[variable], groups.column_start[variable + 1]):
        activity[groups.column_rows[k]] += sign * groups.column_data[k]


@subroutine
def _holds(rows: Rows, groups: Groups, activity: np.ndarray, variable: int) -> bool:
    for k in range(groups.column_start[variable], groups.column_start[variable + 1]):
        row = groups.column_rows[k]
        if not rows.lower[row] <= activity[row] <= rows.upper[row]:
            return False
    return True
