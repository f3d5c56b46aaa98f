"""One side of a row as a knapsack: `sum of weight * literal <= capacity`."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.jit import inlined
from amortize_cli.methods.cuts.literals import WHOLE, level_of, literal_of
from amortize_cli.problem.constraints import Rows

# Larger weights are scaled down, so that no sum in a cut can overflow.
WEIGHT_BITS = 24


class Knapsack(NamedTuple):
    items: np.ndarray  # by falling level
    capacity: int
    ones: int  # so many items are at 1
    support: int  # and so many above 0


@inlined
def rooms_of(rows: Rows, row: int) -> tuple[int, int, int]:
    """Return how far the row may rise from its least and fall from its most, and its largest."""
    above, below, largest = rows.upper[row], -rows.lower[row], 0
    for k in range(rows.indptr[row], rows.indptr[row + 1]):
        above, below = above - min(rows.data[k], 0), below + max(rows.data[k], 0)
        largest = max(largest, abs(rows.data[k]))
    return above, below, largest


@inlined
def load_knapsack(
    rows: Rows, row: int, sign: int, capacity: int, point: np.ndarray, items: np.ndarray
) -> Knapsack:
    """`capacity` is the room of `sign` times the row."""
    first, stop = rows.indptr[row], rows.indptr[row + 1]
    support, ones, zeros_from, excess = 0, 0, stop - first, -capacity
    for k in range(first, stop):
        literal = literal_of(rows.indices[k], sign * rows.data[k])
        level = level_of(point, literal)
        if level > WHOLE:
            level = 1.0 if level > 1 - WHOLE else level
            at, support, ones = support, support + 1, ones + (level == 1)
            while at and items[at - 1].level < level:
                items[at] = items[at - 1]
                at -= 1
        else:
            at = zeros_from = zeros_from - 1
        items[at].literal, items[at].level, items[at].weight = literal, level, abs(rows.data[k])
        excess += abs(rows.data[k])
    if excess <= 0:
        return Knapsack(items[:0], capacity, 0, 0)
    # Without an item that outweighs the excess all the others fit, however large it is.
    shift = 0
    for at in range(stop - first):
        weight = min(items[at].weight, excess)
        capacity, items[at].weight = capacity - (items[at].weight - weight), weight
        while weight >> (shift + WEIGHT_BITS):
            shift += 1
    for at in range(stop - first):
        items[at].weight >>= shift
    return Knapsack(items[: stop - first], capacity >> shift, ones, support)
