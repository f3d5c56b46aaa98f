"""Lists of partial answers, in which each is heavier and better than the one before."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.jit import inlined, subroutine, unsigned
from amortize_cli.methods.knapsack.moves import Direction

# `over` is the weight beyond the capacity, and `value` the gain over the anchor.
STATE = np.dtype([("over", "i8"), ("value", "f8"), ("history", "i8")])
# A list ends with this weight. No move brings it below half, and no state comes near that.
END = 1 << 62
# Added to a value, by whether it counts. Which list comes next is too erratic to branch on.
_UNLESS = np.array([-np.inf, 0.0])


class Outlook(NamedTuple):
    """What decides whether a state is kept."""

    price: float
    adding: Direction
    shedding: Direction
    enough: float


@inlined
def end_list(states: np.ndarray, count: int) -> None:
    states[count].over, states[count].value = END, 0.0


@inlined
def best_fitting(states: np.ndarray, width: int) -> int:
    """Return the last state that fits with `width` added, or -1."""
    at, count = 0, len(states)
    while count > 1:
        half = count >> 1
        at += half & ((states[unsigned(at + half)].over + width - 1) >> 63)
        count -= half
    return at if states[unsigned(at)].over + width <= 0 else -1


@subroutine
def merge(
    kept: np.ndarray,
    moved: np.ndarray,
    move: tuple[int, float, int],
    outlook: Outlook,
    merged: np.ndarray,
) -> int:
    """Join `kept` with `moved` after a move, and count the states that may yet exceed `enough`.

    One that fits needs a move that adds weight to get any better. Any other needs one that sheds.
    """
    width, gain, code = move
    left = right = count = 0
    highest = -np.inf
    for direction, last in ((outlook.adding, 0), (outlook.shedding, END // 2)):
        while True:
            old, new = kept[unsigned(left)], moved[unsigned(right)]
            over = min(old.over, new.over + width)
            if over > last:
                break
            is_old, is_new = old.over == over, new.over + width == over
            old_value = old.value + _UNLESS[unsigned(is_old)]
            new_value = new.value + gain + _UNLESS[unsigned(is_new)]
            value, state = max(old_value, new_value), merged[unsigned(count)]
            state.over, state.value, state.history = over, value, old.history
            # If the move is no better, this lands in the next place, which is free.
            merged[unsigned(count + (new_value <= old_value))].history = new.history | code
            bound = (
                value - outlook.price * over - max(direction.loss, direction.rate * abs(1.0 * over))
            )
            count += (value > highest) & (bound > outlook.enough)
            left, right, highest = left + is_old, right + is_new, max(highest, value)
    end_list(merged, count)
    return count
