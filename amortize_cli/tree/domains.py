"""The variables fixed on the way down a tree, and what the rows then force, in exact integers."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.jit import subroutine
from amortize_cli.problem.constraints import Rows
from amortize_cli.tree.simplex import STEPS, Tableau

# Places in `Domains.marks`.
FIXED, PROPAGATED = range(2)


class Domains(NamedTuple):
    """A variable is fixed where the tableau's `low` and `high` are equal."""

    column_start: np.ndarray
    column_rows: np.ndarray
    column_data: np.ndarray
    largest: np.ndarray  # by row: its largest magnitude
    least: np.ndarray  # by row: the activities that it can still reach
    most: np.ndarray
    trail: np.ndarray
    marks: np.ndarray


def new_domains(variables: int, rows: Rows) -> Domains:
    order, starts = np.argsort(rows.indices, kind="stable"), rows.indptr[:-1]
    return Domains(
        rows.indices[order].searchsorted(np.arange(variables + 1)),
        rows.indptr.searchsorted(order, "right") - 1,
        rows.data[order],
        np.maximum.reduceat(np.abs(rows.data), starts),
        np.add.reduceat(np.minimum(rows.data, 0), starts),
        np.add.reduceat(np.maximum(rows.data, 0), starts),
        np.zeros(variables, np.int64),
        np.zeros(2, np.int64),
    )


@subroutine
def _shift_rows(domains: Domains, variable: int, value: bool, direction: int) -> None:
    for k in range(domains.column_start[variable], domains.column_start[variable + 1]):
        row, coefficient = domains.column_rows[k], domains.column_data[k]
        if (coefficient > 0) == value:
            domains.least[row] += direction * abs(coefficient)
        else:
            domains.most[row] -= direction * abs(coefficient)


@subroutine
def fix(domains: Domains, lp: Tableau, variable: int, value: bool) -> None:
    lp.low[variable] = lp.high[variable] = value
    domains.trail[domains.marks[FIXED]] = variable
    domains.marks[FIXED] += 1
    _shift_rows(domains, variable, value, 1)
    lp.notes[STEPS] += 10 + 6 * (
        domains.column_start[variable + 1] - domains.column_start[variable]
    )


@subroutine
def undo(domains: Domains, lp: Tableau, mark: int) -> None:
    while domains.marks[FIXED] > mark:
        domains.marks[FIXED] -= 1
        variable = domains.trail[domains.marks[FIXED]]
        _shift_rows(domains, variable, lp.low[variable] > 0, -1)
        lp.low[variable], lp.high[variable] = 0.0, 1.0
    domains.marks[PROPAGATED] = min(domains.marks[PROPAGATED], mark)


@subroutine
def propagate(domains: Domains, lp: Tableau, rows: Rows) -> bool:
    """Fix what the new fixings force. Return False if some row can no longer hold."""
    while domains.marks[PROPAGATED] < domains.marks[FIXED]:
        variable = domains.trail[domains.marks[PROPAGATED]]
        domains.marks[PROPAGATED] += 1
        for entry in range(domains.column_start[variable], domains.column_start[variable + 1]):
            row = domains.column_rows[entry]
            above, below = rows.upper[row] - domains.least[row], domains.most[row] - rows.lower[row]
            if above < 0 or below < 0:
                return False
            # Only the side whose room this fixing took can force anything new.
            raised = (domains.column_data[entry] > 0) == (lp.low[variable] > 0)
            room = above if raised else below
            if room < min(domains.largest[row], domains.most[row] - domains.least[row]):
                for k in range(rows.indptr[row], rows.indptr[row + 1]):
                    other = rows.indices[k]
                    if abs(rows.data[k]) > room and lp.low[other] < lp.high[other]:
                        fix(domains, lp, other, (rows.data[k] < 0) == raised)
                lp.notes[STEPS] += 2 * (rows.indptr[row + 1] - rows.indptr[row])
    return True
