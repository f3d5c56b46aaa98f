"""A bound for scores that are nearly a multiple of the weights plus a constant.

There the LP gains mostly by taking a fractional number of items, say k and a bit. An answer takes
at most k or at least k + 1, and a toll on each item gives a Lagrangian bound for either case.
Here an *item* is any option but the lightest of its group.
"""

from __future__ import annotations

import numpy as np

from amortize_cli.base.jit import inlined, subroutine
from amortize_cli.methods.knapsack.greedy import Greedy, Knapsack, Relaxed, relax
from amortize_cli.methods.knapsack.moves import least_loss
from amortize_cli.proof.rounding import ROUNDOFF, sum_from_above

MAX_TOLLS = 24


@subroutine
def counting_bound(
    knapsack: Knapsack, greedy: Greedy, relaxed: Relaxed, tolled: Greedy, record: float
) -> tuple[float, float]:
    """Limit the gain over the anchor, no lower than `record`. Return that and the effort."""
    fraction, untolled = _split_items(knapsack, greedy, relaxed), relaxed.price * relaxed.room
    if not fraction:
        return np.inf, 0.0
    bound, effort = record, 0.0
    for sign in (1.0, -1.0):
        # The bound is convex in the toll. Try where the tangents from its two sides cross.
        more_items = 1.0 * (sign < 0)
        falling_base, falling = untolled, sign * (more_items - fraction)
        rising_base, rising, least = 2 * record - untolled, 0.0, np.inf
        for _ in range(MAX_TOLLS):
            toll = (falling_base - rising_base) / (rising - falling)
            if least <= max(bound, rising_base + rising * toll) or not 0 < toll < 1e200:
                break
            value, slope, spent = _bound_at(
                knapsack, greedy, relaxed.room, tolled, sign * toll, more_items
            )
            effort += spent
            if value == least:
                break
            least = min(least, value)
            if sign * slope < 0:
                falling_base, falling = value - sign * slope * toll, sign * slope
            else:
                rising_base, rising = value - sign * slope * toll, sign * slope
        bound = max(bound, least)
    return bound, effort


@inlined
def _split_items(knapsack: Knapsack, greedy: Greedy, relaxed: Relaxed) -> float:
    """Return the part of an item that the LP takes beyond its anchor."""
    if relaxed.split < 0:
        return 0.0
    light = greedy.light[relaxed.split]
    adds_item = light == knapsack.start[knapsack.group[light]]
    return adds_item * relaxed.room / greedy.widths[relaxed.split]


@inlined
def _bound_at(
    knapsack: Knapsack, greedy: Greedy, room: int, tolled: Greedy, toll: float, more_items: float
) -> tuple[float, float, float]:
    """Return a bound, its slope in the toll, and the effort.

    It holds for answers with at most `more_items` than the anchor, or at least if the toll is
    negative.
    """
    start, weight, scores = knapsack.start, knapsack.weight, greedy.scores
    for group in range(len(greedy.anchor)):
        for option in range(start[group], start[group + 1]):
            tolled.scores[option] = scores[option] - toll * (option > start[group])
    relaxed = relax(knapsack, tolled)
    total, slope = relaxed.price * room, more_items - _split_items(knapsack, tolled, relaxed)
    for group in range(len(greedy.anchor)):
        held, first, most = greedy.anchor[group], start[group], 0.0
        for option in range(first, start[group + 1]):
            if scores[option] > -np.inf:
                paid = toll * (1.0 * (option > first) - (held > first))
                worth = relaxed.price * (weight[option] - weight[held])
                loss = least_loss(scores[option] - scores[held], worth)
                most = max(most, -loss - paid)
        total += most
        slope -= 1.0 * (tolled.anchor[group] > first) - (held > first)
    total *= 1 + 2 * ROUNDOFF * (len(greedy.anchor) + 4)
    return sum_from_above(total, toll * more_items), slope, relaxed.effort
