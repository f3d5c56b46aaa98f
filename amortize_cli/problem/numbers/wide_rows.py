"""Fitting a row of integers of any size into the 60 bits that the compiled loops take."""

from __future__ import annotations

import math
from collections import Counter
from typing import NamedTuple

from amortize_cli.problem.constraints import UNBOUNDED

MAX_ROW_MAGNITUDE = UNBOUNDED >> 2
# Rounding may change a computed coefficient by one part in this many.
ROUNDING_PARTS = 10**7


class IntegerRow(NamedTuple):
    columns: list[int]
    weights: list[int]
    lower: int | None
    upper: int | None


def fitted(row: IntegerRow, allowance: int | None = None) -> list[IntegerRow] | None:
    """Return small rows that the same assignments satisfy, or None if none are found.

    With an `allowance`, they may also admit a sum that passes a bound by that much.
    """
    columns, weights, lower, upper = row
    divisor = math.gcd(*weights) or 1
    if sum(map(abs, weights)) <= divisor * MAX_ROW_MAGNITUDE:
        lower = None if lower is None else -(-lower // divisor)
        upper = None if upper is None else upper // divisor
        return [IntegerRow(columns, [weight // divisor for weight in weights], lower, upper)]
    totals: Counter[int] = Counter()
    for column, weight in zip(columns, weights, strict=True):
        totals[column] += weight
    columns, rows = sorted(totals, key=lambda column: -abs(totals[column])), []
    for sign, bound in ((-1, lower), (1, upper)):
        if bound is not None:
            side = _shrunk([sign * totals[column] for column in columns], sign * bound, allowance)
            if side is None:
                return None
            rows.append(IntegerRow(columns, side[0], None, side[1]))
    return rows


def _shrunk(weights: list[int], upper: int, allowance: int | None) -> tuple[list[int], int] | None:
    """Shrink `weights . y <= upper`, whose weights come in order of falling magnitude."""

    def signed(sizes: list[int], capacity: int) -> tuple[list[int], int]:
        own = [size if weight > 0 else -size for size, weight in zip(sizes, weights, strict=True)]
        return own, capacity + sum(weight for weight in own if weight < 0)

    # With 1 - y in place of each y that has a negative weight, the row is a knapsack.
    sizes, capacity = list(map(abs, weights)), upper - sum(w for w in weights if w < 0)
    if not 0 <= capacity < sum(sizes):
        return [0] * len(weights), min(capacity, 0)
    knapsack = _tightened(sizes, capacity)
    # Tightening can spoil a common divisor, or bring one about.
    for start in ((sizes, capacity), knapsack):
        if sum((closed := _without_gaps(*start))[0]) <= MAX_ROW_MAGNITUDE:
            return signed(*closed)
    if allowance is None:
        return None
    # Rounding down shuts nothing out.
    weights, upper = signed(*knapsack)
    unit = -(-sum(knapsack[0]) // (MAX_ROW_MAGNITUDE - len(weights)))
    lost = sum(weight % unit for weight in weights if weight % unit * ROUNDING_PARTS > abs(weight))
    return ([weight // unit for weight in weights], upper // unit) if lost <= allowance else None


def _tightened(sizes: list[int], capacity: int) -> tuple[list[int], int]:
    """Cut down each item that never fits, and each without which all the others fit."""
    # Twice the capacity, so that it still does not fit after rounding.
    sizes = [min(size, 2 * capacity + 1) for size in sizes]
    excess = sum(sizes) - capacity
    sizes = [min(size, excess) for size in sizes]
    return sizes, sum(sizes) - excess


def _without_gaps(sizes: list[int], capacity: int) -> tuple[list[int], int]:
    """Bring together levels of items, each with a divisor that outweighs all the smaller items.

    Such a level decides alone unless it is exactly full, so any divisor that large will do.
    """
    levels, first, divisor, rest = [], 0, 0, sum(sizes)
    for stop, size in enumerate(sizes, 1):
        divisor, rest = math.gcd(divisor, size), rest - size
        if divisor > rest:
            room, capacity = divmod(capacity, divisor)
            levels.append(([size // divisor for size in sizes[first:stop]], room))
            first, divisor, capacity = stop, 0, min(capacity, rest)
    small, capacity, unit = [0] * (len(sizes) - first), 0, 1
    for level, room in reversed(levels):
        small, capacity = [size * unit for size in level] + small, capacity + room * unit
        unit += sum(level) * unit
    return small, capacity
