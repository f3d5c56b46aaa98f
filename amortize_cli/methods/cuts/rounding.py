"""Mixed-integer rounding of a knapsack.

If whole numbers z >= 0 obey `sum of a * z <= b`, they obey `sum of F(a) * z <= F(b)`, where for any
divisor d and r = b mod d, F(a) = (a // d) * (d - r) + max(a mod d - r, 0). That is so because F
never falls, and F(a) + F(a') <= F(a + a'). Here z is a literal, or its complement.
"""

from __future__ import annotations

import numpy as np

from amortize_cli.base.jit import inlined, subroutine
from amortize_cli.methods.cuts.knapsack import Knapsack
from amortize_cli.methods.cuts.literals import Found, add_cut, depth

# The weights of so many fractional items are tried as divisors, each also halved a few times.
MAX_TRIED, HALVINGS = 6, 3


@subroutine
def add_rounding(found: Found, knapsack: Knapsack) -> None:
    items, capacity, ones, support = knapsack
    # Only the fractional items add to a violation, so the trials leave the others out.
    fractional, room, load = items[ones:support], capacity, 0.0
    for at in range(ones):
        room -= items[at].weight
    for at in range(len(fractional)):
        load += fractional[at].weight * fractional[at].level
    count, best, best_divisor, best_flipped = min(len(fractional), MAX_TRIED), 0.0, 0, 0
    for at in range(count):
        for halvings in range(HALVINGS):
            divisor = max(fractional[at].weight >> halvings, 1)
            # Rounding cannot make up for a slack as large as the divisor.
            for flipped in range(count + 1 if room - load < divisor else 0):
                own = depth(fractional, _round(fractional, room, flipped, divisor))
                if own > best:
                    best, best_divisor, best_flipped = own, divisor, ones + flipped
                found.tally[1] += 20 + 6 * len(fractional)
    if best_divisor:
        add_cut(found, items, _round(items, capacity, best_flipped, best_divisor))


@subroutine
def _round(items: np.ndarray, capacity: int, flipped: int, divisor: int) -> int:
    """Fill in the factors, with the first `flipped` items complemented, and return the limit."""
    for at in range(flipped):
        capacity -= items[at].weight
    rest = capacity % divisor
    limit = _rounded(capacity, divisor, rest)
    for at in range(len(items)):
        sign = -1 if at < flipped else 1
        items[at].factor = sign * _rounded(sign * items[at].weight, divisor, rest)
        limit += items[at].factor if at < flipped else 0
    return limit


@inlined
def _rounded(weight: int, divisor: int, rest: int) -> int:
    times = weight // divisor
    return times * (divisor - rest) + max(weight - times * divisor - rest, 0)
