"""From a matrix as users store it to validated, exact integer rows."""

from __future__ import annotations

import math
from typing import Unpack

import numpy as np

from amortize_cli.base.arrays import Bools, Floats
from amortize_cli.base.jit import inlined, kernel
from amortize_cli.base.limits import MAX_CONSTRAINT_COEFFICIENT, MAX_NONZEROS
from amortize_cli.problem.constraints import UNBOUNDED, Constraints, Rows
from amortize_cli.problem.faults import Fault
from amortize_cli.problem.numbers.large_integers import bound_from_text
from amortize_cli.problem.numbers.row_meaning import SpelledRow, integer_rows
from amortize_cli.problem.numbers.spelling import spell_row
from amortize_cli.problem.numbers.wide_rows import IntegerRow

# A bound this near an integer, for the size of its row, may have been meant as that integer.
NEARLY_WHOLE = 2e-6
_INDPTR, _INDEX, _COEFFICIENT, _LOWER, _UPPER, _NEEDS_READING = range(1, 7)


def from_sparse(
    variables: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    lower: np.ndarray | None,
    upper: np.ndarray | None,
    data_column: str = "a_data",
) -> Constraints:
    """Validate a CSR matrix with its bounds, and return their canonical form.

    Bounds may be the text of `large_integers`.
    """
    count = max(len(indptr) - 1, 0)
    if len(data) > MAX_NONZEROS:
        raise Fault(data_column, f"{len(data):,} non-zeros; the limit is {MAX_NONZEROS:,}")
    if len(indices) != len(data):
        raise Fault("a_data", f"{len(data)} values for {len(indices)} a_indices; give one each")
    if count and lower is None and upper is None:
        raise Fault("upper", "the matrix has neither lower nor upper; give at least one")
    lower = np.full(count, -np.inf) if lower is None else lower
    upper = np.full(count, np.inf) if upper is None else upper
    for column, bounds in (("lower", lower), ("upper", upper)):
        if len(bounds) != count:
            source = "a_indptr" if data_column == "a_data" else data_column
            problem = f"{len(bounds)} bounds for the {count} rows of {source}; give one a row"
            raise Fault(column, problem)

    rows = Rows(
        indptr.astype(np.int64) if len(indptr) else np.zeros(1, np.int64),
        indices.astype(np.int64),
        np.empty(len(data), np.int64),
        np.empty(count, np.int64),
        np.empty(count, np.int64),
    )
    # Above this, a whole float is not the integer that its shortest spelling names.
    exact_below = 2.0**24 if min(data.itemsize, lower.itemsize, upper.itemsize) < 8 else 2.0**53
    unread = np.zeros(count, np.bool_)
    numbers = data.astype(np.float64), lower.astype(np.float64), upper.astype(np.float64)
    outcome, at = convert_rows(variables, *numbers, exact_below, unread, *rows)
    if outcome == _NEEDS_READING:
        read: list[IntegerRow] = []
        for row in np.flatnonzero(unread).tolist():
            entries = slice(*rows.indptr[row : row + 2])
            spelled = _spelled(rows.indices[entries], data[entries], lower[row], upper[row])
            if (small := integer_rows(spelled)) is None:
                raise Fault(data_column, _too_wide(row, numbers[0][entries]))
            read += small
        rows = _extended(rows, read)
    elif outcome == _INDPTR:
        problem = f"must start at 0, never fall, and end at {len(data)}, the length of a_indices"
        raise Fault("a_indptr", problem)
    elif outcome == _INDEX:
        problem = f"entry {at} is {indices[at]}; use indices from 0 to {variables - 1}"
        raise Fault("a_indices", problem)
    elif outcome == _COEFFICIENT:
        limit = f"{MAX_CONSTRAINT_COEFFICIENT:g}"
        found = "NaN or null" if np.isnan(data[at]) else data[at]
        raise Fault(data_column, f"holds {found}; use numbers up to {limit} in magnitude")
    elif outcome:
        column, bounds, free = ("lower", lower, "-") if outcome == _LOWER else ("upper", upper, "")
        raise Fault(
            column, f"bound {at} is {float(bounds[at])}; use null or {free}inf for no bound"
        )
    return Constraints(variables, rows)


def _spelled(
    columns: np.ndarray, data: np.ndarray, lower: np.generic, upper: np.generic
) -> SpelledRow:
    are_single, finite = [data.dtype == np.float32] * len(data), {}
    for side, bound in (("lower", lower), ("upper", upper)):
        value = bound_from_text(bound) if isinstance(bound, bytes) else bound.item()
        if abs(value) != math.inf:
            finite[side] = value
            are_single.append(bound.dtype == np.float32)
    numbers = spell_row(data.tolist(), list(finite.values()), are_single)
    bounds = dict(zip(finite, numbers[len(data) :], strict=True))
    return SpelledRow(
        columns.tolist(), numbers[: len(data)], bounds.get("lower"), bounds.get("upper")
    )


def _too_wide(row: int, data: np.ndarray) -> str:
    sizes = np.abs(data[data != 0])
    return (
        f"constraint {row}, with coefficients from {sizes.min():g} to {sizes.max():g} in size, "
        "needs more than 18 digits; set the negligible ones to 0, or split the constraint"
    )


def _extended(rows: Rows, more: list[IntegerRow]) -> Rows:
    def clipped(bound: int | None, default: int) -> int:
        return default if bound is None else max(-UNBOUNDED, min(bound, UNBOUNDED))

    added = (
        len(rows.data) + np.cumsum([len(row.columns) for row in more]),
        [column for row in more for column in row.columns],
        [weight for row in more for weight in row.weights],
        [clipped(row.lower, -UNBOUNDED) for row in more],
        [clipped(row.upper, UNBOUNDED) for row in more],
    )
    return Rows(
        *(np.append(old, np.array(new, np.int64)) for old, new in zip(rows, added, strict=True))
    )


@inlined
def _is_plain(bound: float, magnitude: float) -> bool:
    distance = abs(bound - np.rint(bound))
    return not 0 < distance <= NEARLY_WHOLE * max(abs(bound), magnitude, 1.0)


@inlined
def _clip(bound: float) -> int:
    return int(max(-float(UNBOUNDED), min(bound, float(UNBOUNDED))))


@kernel
def convert_rows(
    variables: int,
    data: Floats,
    lower: Floats,
    upper: Floats,
    exact_below: float,
    unread: Bools,
    *arrays: Unpack[Rows],
) -> tuple[int, int]:
    """Fill in the whole rows. Flag the rest, and leave them void. Return (outcome, position)."""
    rows = Rows(*arrays)
    indptr = rows.indptr
    if indptr[0] != 0 or indptr[-1] != len(data):
        return _INDPTR, 0
    outcome = 0
    for row in range(len(lower)):
        if not indptr[row] <= indptr[row + 1] <= len(data):
            return _INDPTR, row
        if not lower[row] < np.inf:
            return _LOWER, row
        if not upper[row] > -np.inf:
            return _UPPER, row
        whole, magnitude = True, 0.0
        for k in range(indptr[row], indptr[row + 1]):
            if not 0 <= rows.indices[k] < variables:
                return _INDEX, k
            if not abs(data[k]) <= MAX_CONSTRAINT_COEFFICIENT:
                return _COEFFICIENT, k
            rows.data[k] = int(data[k])
            whole &= rows.data[k] == data[k]
            magnitude += abs(data[k])
        # Bounds beyond the row's reach need no exact reading, and the others lie within it.
        whole &= _is_plain(lower[row], magnitude) and _is_plain(upper[row], magnitude)
        if whole and magnitude < exact_below:
            rows.lower[row] = _clip(np.ceil(lower[row]))
            rows.upper[row] = _clip(np.floor(upper[row]))
        else:
            for k in range(indptr[row], indptr[row + 1]):
                rows.data[k] = 0
            rows.lower[row], rows.upper[row], unread[row], outcome = 0, 0, True, _NEEDS_READING
    return outcome, 0
