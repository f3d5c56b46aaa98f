"""The LP of a knapsack: start at each group's lightest option, and take the steepest steps up.

No proof rests on it. Any anchor that fits and any price of 0 or more give true bounds.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.jit import inlined, signed, subroutine, unsigned
from amortize_cli.base.vectors import INFINITE_BITS, bits_of, float_of

# These include listing the moves.
OPTION_EFFORT, PASS_EFFORT, STEP_EFFORT = 5.0, 25, 0.1


class Knapsack(NamedTuple):
    """Take one option of each group, so that their weights sum to `capacity` at most."""

    capacity: int
    start: np.ndarray  # group g has the options start[g]:start[g + 1], lightest first
    weight: np.ndarray  # by option
    group: np.ndarray  # by option


class Greedy(NamedTuple):
    """A *step* leads from one corner of a group's upper hull to the next."""

    scores: np.ndarray  # by option
    anchor: np.ndarray  # by group: its option in the LP's answer, rounded down
    light: np.ndarray  # by step: the option that it leaves
    heavy: np.ndarray  # the one that it reaches
    widths: np.ndarray  # the weight that it adds
    slopes: np.ndarray  # as `bits_of`


class Relaxed(NamedTuple):
    price: float  # of a unit of weight; 0 if all steps that gain fit
    room: int  # what the anchor leaves of the capacity; negative if nothing fits
    split: int  # the step that the LP takes in part, or -1 if all fit
    effort: float


@subroutine
def relax(knapsack: Knapsack, greedy: Greedy) -> Relaxed:
    count, room = _list_steps(knapsack, greedy)
    effort = OPTION_EFFORT * len(greedy.scores)
    if room < 0:
        return Relaxed(0.0, room, -1, effort)
    price, room, passes = _critical_slope(greedy.slopes[:count], greedy.widths, room)
    split = -1
    for at in range(unsigned(count)):
        heavy, slope = greedy.heavy[at], greedy.slopes[at]
        group = unsigned(knapsack.group[unsigned(heavy)])
        # Which steps are steeper is too erratic to branch on.
        greedy.anchor[group] += (heavy - greedy.light[at]) & ((price - slope) >> 63)
        if slope == price:
            if greedy.widths[at] <= room:
                greedy.anchor[group], room = heavy, room - greedy.widths[at]
            else:
                split = signed(at)
    effort += passes * (PASS_EFFORT + STEP_EFFORT * count)
    return Relaxed(float_of(max(price, 0)), room, split, effort)


@inlined
def _list_steps(knapsack: Knapsack, greedy: Greedy) -> tuple[int, int]:
    """Anchor each group at its lightest option. Return the number of steps, and the room left."""
    start, weight, scores = knapsack.start, knapsack.weight, greedy.scores
    count, room = 0, knapsack.capacity
    for group in range(len(greedy.anchor)):
        lightest, stop, first_step = start[group], start[group + 1], count
        while lightest < stop and scores[unsigned(lightest)] == -np.inf:
            lightest += 1
        if lightest == stop:
            return 0, -1
        light = lightest
        for heavy in range(lightest + 1, stop):
            if scores[unsigned(heavy)] < scores[unsigned(light)]:
                continue
            while True:
                width = weight[unsigned(heavy)] - weight[unsigned(light)]
                slope = bits_of(abs((scores[unsigned(heavy)] - scores[unsigned(light)]) / width))
                if count == first_step or slope < greedy.slopes[unsigned(count - 1)]:
                    break
                count -= 1
                light = greedy.light[unsigned(count)]
            if width:
                greedy.light[unsigned(count)], greedy.heavy[unsigned(count)] = light, heavy
                greedy.slopes[unsigned(count)], greedy.widths[unsigned(count)] = slope, width
                count += 1
            else:
                lightest = heavy
            light = heavy
        greedy.anchor[group] = lightest
        room -= weight[unsigned(lightest)]
    return count, room


@inlined
def _critical_slope(slopes: np.ndarray, widths: np.ndarray, room: int) -> tuple[int, int, int]:
    """Return the least slope such that all steeper steps fit, the room they leave, and the passes.

    The slope is -1 if all steps fit. Whole passes in vector instructions are quicker than
    partitioning, even for many steps.
    """
    low, high, from_low, above_high, passes = INFINITE_BITS, 0, 0, 0, 1
    for at in range(len(slopes)):
        low, high, from_low = min(low, slopes[at]), max(high, slopes[at]), from_low + widths[at]
    if from_low <= room:
        return -1, room - from_low, passes
    while low < high:
        share = min(max((from_low - room) / (from_low - above_high), 0.2), 0.8)
        pivot, steeper, below, above = low + signed(share * (high - low)), 0, 0, INFINITE_BITS
        for at in range(len(slopes)):
            slope, width = slopes[at], widths[at]
            is_steeper = (pivot - slope) >> 63
            steeper += width & is_steeper
            below = max(below, slope & ~is_steeper)
            above = min(above, slope | (INFINITE_BITS & ~is_steeper))
        if steeper > room:
            low, from_low = above, steeper
        else:
            high, above_high = below, steeper
        passes += 1
    return high, room - above_high, passes
