"""Lifted covers: of some items that overfill a knapsack, one at least stays out.

The cut starts on the face where the items at 1 are in and all others outside the cover are out.
Each of them is then freed in turn, with the best factor that keeps the cut true. A table of the
least weight for each sum of factors gives that factor exactly.
"""

from __future__ import annotations

import numpy as np

from amortize_cli.base.jit import inlined, subroutine
from amortize_cli.methods.cuts.knapsack import Knapsack
from amortize_cli.methods.cuts.literals import Found, add_cut, depth

# A cut whose factors reach such a sum is given up.
MAX_SUM = 256
NOT_YET = -1


@subroutine
def add_cover(found: Found, knapsack: Knapsack, lightest: np.ndarray) -> None:
    """`lightest` is room for MAX_SUM numbers."""
    items, capacity, ones, support = knapsack
    room = capacity
    for at in range(len(items)):
        items[at].factor = NOT_YET
        room -= items[at].weight if at < ones else 0
    stop, load = ones, 0
    while stop < support and load <= room:
        stop, load = stop + 1, load + items[stop].weight
    if room < 0 or load <= room:
        return
    limit, top, lightest[0] = -1, 0, 0
    for at in range(stop - 1, ones - 1, -1):
        if load - items[at].weight > room:
            load -= items[at].weight
        else:
            items[at].factor, limit = 1, limit + 1
            top = _admit(lightest, top, items[at], capacity)

    # The fractional items come first, as the early ones get the larger factors.
    for first, last in ((ones, support), (0, ones), (ones, len(items))):
        if last > support and depth(items[:support], limit) <= 0:
            return  # Items at 0 make a cut serve other programs, but cannot make it violated.
        for at in range(first, last):
            item = items[at]
            if top == MAX_SUM - 1:
                return
            if at < ones:
                room += item.weight
                item.factor = max(_most_within(lightest, top, room) - limit, 0)
                limit += item.factor
            elif item.factor == NOT_YET and (item.weight <= room or room == capacity):
                item.factor = limit - _most_within(lightest, top, room - item.weight)
            else:
                continue
            top = _admit(lightest, top, item, capacity)
            found.tally[1] += 10 + 2 * top
    add_cut(found, items, limit)


@inlined
def _most_within(lightest: np.ndarray, top: int, room: int) -> int:
    while top and lightest[top] > room:
        top -= 1
    return top


@subroutine
def _admit(lightest: np.ndarray, top: int, item: np.record, capacity: int) -> int:
    """Update the least weights that reach each sum up to `top`, and return the new top."""
    new_top = min(top + item.factor, MAX_SUM - 1)
    for total in range(new_top if item.factor else 0, 0, -1):
        with_item = lightest[max(total - item.factor, 0)] + item.weight
        lightest[total] = min(lightest[total], with_item) if total <= top else with_item
    return _most_within(lightest, new_top, capacity)
