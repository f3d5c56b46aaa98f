"""From a matrix as users store it to validated, exact integer rows.

A number means its shortest decimal spelling at the width it was stored in.
"""

from __future__ import annotations

import math
from decimal import Decimal
from fractions import Fraction

import numpy as np

from amortize_cli.jit import inlined, kernel
from amortize_cli.limits import MAX_CONSTRAINT_COEFFICIENT, MAX_NONZEROS
from amortize_cli.program.constraints import UNBOUNDED, Constraints, Rows
from amortize_cli.program.faults import Fault

MAX_ROW_MAGNITUDE = UNBOUNDED >> 2
ROUNDED_ROW_DIGITS = 16
_INDPTR, _INDEX, _COEFFICIENT, _LOWER, _UPPER, _NEEDS_DECIMALS = range(1, 7)


def from_sparse(
    variables: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    lower: np.ndarray | None,
    upper: np.ndarray | None,
    data_column: str = "a_data",
) -> Constraints:
    """Validate a CSR matrix with its bounds, and return their canonical form."""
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
    decimal = np.zeros(count, np.bool_)
    numbers = data.astype(np.float64), lower.astype(np.float64), upper.astype(np.float64)
    outcome, at = _convert(variables, rows, *numbers, exact_below, decimal)
    if outcome == _NEEDS_DECIMALS:
        for row in np.flatnonzero(decimal):
            entries = slice(rows.indptr[row], rows.indptr[row + 1])
            scaled = _scale_row(data[entries], lower[row], upper[row])
            rows.data[entries], rows.lower[row], rows.upper[row] = scaled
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
        raise Fault(column, f"bound {at} is {bounds[at]}; use null or {free}inf for no bound")
    return Constraints(variables, rows)


def from_dense(
    variables: int, matrix: np.ndarray, lower: np.ndarray | None, upper: np.ndarray | None
) -> Constraints:
    rows, indices = np.nonzero(matrix)
    indptr = np.searchsorted(rows, np.arange(len(matrix) + 1))
    return from_sparse(variables, indptr, indices, matrix[rows, indices], lower, upper, "a_dense")


def _scale_row(data: np.ndarray, lower: np.number, upper: np.number) -> tuple[list[int], int, int]:
    """Multiply a row into integers: exactly if they fit, else to ROUNDED_ROW_DIGITS of its sum."""
    ratios = [Decimal(str(value)).as_integer_ratio() for value in data]
    common = math.lcm(*(denominator for _, denominator in ratios))
    whole = [numerator * (common // denominator) for numerator, denominator in ratios]
    divisor, magnitude = math.gcd(*whole) or 1, sum(map(abs, whole))
    exact = magnitude // divisor <= MAX_ROW_MAGNITUDE
    if not exact:
        leading_digit = (Decimal(magnitude) / Decimal(common)).adjusted()
        factor = Fraction(10) ** (ROUNDED_ROW_DIGITS - 1 - leading_digit)
        whole = [round(value * factor / common) for value in whole]
    else:
        factor = Fraction(common, divisor)
        whole = [value // divisor for value in whole]

    def bound(value: np.number, sign: int) -> int:
        is_null = value.dtype.kind == "i" and abs(int(value)) >= UNBOUNDED
        if np.isinf(value) or is_null:
            return UNBOUNDED if value > 0 else -UNBOUNDED
        scaled = Fraction(Decimal(str(value))) * factor
        inward = sign * math.floor(sign * scaled) if exact else round(scaled)
        return max(-UNBOUNDED, min(inward, UNBOUNDED))

    return whole, bound(lower, -1), bound(upper, 1)


@inlined
def _clip(bound: float) -> int:
    return int(max(-float(UNBOUNDED), min(bound, float(UNBOUNDED))))


@kernel
def _convert(
    variables: int,
    rows: Rows,
    data: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    exact_below: float,
    decimal: np.ndarray,
) -> tuple[int, int]:
    """Fill in the rows that are whole already, and flag the rest. Return (outcome, position)."""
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
        if whole and magnitude < exact_below:
            rows.lower[row] = _clip(np.ceil(lower[row]))
            rows.upper[row] = _clip(np.floor(upper[row]))
        else:
            decimal[row], outcome = True, _NEEDS_DECIMALS
    return outcome, 0
