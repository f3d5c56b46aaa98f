"""A row in integers, once for all the bounds that programs may give it.

How a row is read can depend on its bounds, unless its numbers are plainly typed. So a bound comes
with a *doubt*, within which only `row_meaning` can tell whether a sum meets it.
"""

from __future__ import annotations

import math

import numpy as np

from amortize_cli.base.jit import inlined, signed
from amortize_cli.problem.numbers.row_meaning import MAX_RESIDUE
from amortize_cli.problem.numbers.spelling import (
    MONEY_DIGITS,
    MONEY_PLACES,
    SHORT_DIGITS,
    SINGLE_DOUBT,
    Number,
    spellings,
)

SLIDING = np.dtype(
    [
        ("scale", "f8"),  # the integers are about the coefficients times this
        ("reach", "f8"),  # the sum of the coefficients' magnitudes
        ("blur", "f8"),  # what any reading can move a sum by, in the user's units
        ("is_typed", "?"),  # then the integers are exact, and the scale is whole
    ],
    align=True,
)
# The magnitudes of a row sum to this at most, so that floats hold its sums, and those in cents.
MAX_TOTAL = 2.0**44
# A row with a wider range could be refused under some bounds.
MAX_RANGE = 1e9
# What a reading can move a bound by: a share, if it has six digits, and a residue or a difference.
BOUND_SHARE, BOUND_BLUR = 7e-6, 2e-6
CENTS = 10**MONEY_PLACES
MAX_MONEY, MAX_WHOLE_SINGLE = 10.0 ** (MONEY_DIGITS - MONEY_PLACES), 2.0**24


def sliding_rows(indptr: np.ndarray, data: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the integers and a SLIDING for each row, unless only `row_meaning` should read one."""
    how, owners = (
        np.zeros(len(indptr) - 1, SLIDING),
        np.arange(len(indptr) - 1).repeat(np.diff(indptr)),
    )
    how["scale"], how["is_typed"] = 1, True
    how["reach"] = np.bincount(owners, np.abs(data.astype(np.float64)), len(how))
    if not (how["reach"] <= MAX_TOTAL).all():
        return None
    weights = data.astype(np.int64)
    for row in np.unique(owners[~are_whole(data)]).tolist():
        entries = slice(*indptr[row : row + 2])
        if (read := _with_fractions(data[entries])) is None:
            return None
        weights[entries], how[row] = read
    return weights, how


def are_whole(numbers: np.ndarray) -> np.ndarray:
    """Whether each is an integer under any reading."""
    return (numbers == np.rint(numbers)) & (
        (abs(numbers) <= MAX_WHOLE_SINGLE) | (numbers.dtype != np.float32)
    )


def _with_fractions(data: np.ndarray) -> tuple[np.ndarray, tuple[float, float, float, bool]] | None:
    values, is_single = data.astype(np.float64), data.dtype == np.float32
    sizes = np.abs(values)
    reach, smallest = float(sizes.sum()), float(sizes[sizes > 0].min(initial=math.inf))
    if reach > MAX_RANGE * smallest or smallest < 1 / MAX_TOTAL:
        return None
    cancelling = SINGLE_DOUBT * (reach - abs(float(values.sum())))
    readings = [spellings(value, is_single) for value in values.tolist()]
    # A coefficient's distance from its fraction is also lent to the bound, and twice for rounding.
    blur = 4 * sum(map(_blur, values.tolist(), readings)) + cancelling
    if all(not own.is_computed and own.digits < SHORT_DIGITS for own, *_ in readings):
        ratios = [own.ratio() for own, *_ in readings]
        if (whole := math.lcm(*(bottom for _, bottom in ratios))) * (reach + 1) <= MAX_TOTAL:
            weights = np.array([top * (whole // bottom) for top, bottom in ratios], np.int64)
            return weights, (whole, reach, blur, True)
    scale = 2.0 ** math.floor(math.log2(MAX_TOTAL / (reach + 1)))
    return np.rint(values * scale).astype(np.int64), (scale, reach, blur + len(data) / scale, False)


def _blur(value: float, readings: list[Number]) -> float:
    blur = abs(value) if abs(value) <= MAX_RESIDUE else math.ulp(np.float32(value).item())
    for number in readings:
        if number.digits:
            printing = number.resolution() if number.digits >= SHORT_DIGITS - 1 else 0.0
            blur = max(blur, abs(number.value - value) + max(number.doubt(), printing))
        elif number.is_single:
            blur = max(blur, abs(number.value - value))
    return blur


@inlined
def upper_bound(row: np.record, bound: float, is_single: bool) -> tuple[int, int]:
    """Return a bound on the integers that admits all that `bound` does, and its doubt."""
    is_whole = bound == np.rint(bound) and (abs(bound) <= MAX_WHOLE_SINGLE or not is_single)
    is_money = not is_single and abs(bound) < MAX_MONEY and np.rint(bound * CENTS) / CENTS == bound
    near = max(-2 * row.reach - 1, min(bound, 2 * row.reach + 1))
    if row.is_typed and (is_whole or is_money):
        return signed(np.rint(near * CENTS)) * signed(row.scale) // CENTS, 0
    blur = row.blur + BOUND_SHARE * abs(near) + BOUND_BLUR
    outer = signed(np.floor((near + blur) * row.scale))
    return outer, outer - signed(np.floor((near - blur) * row.scale))
