"""Better records, from states that are completed by moves outside the core.

Where the scores follow the weights, a tight fit ends the search, and the core is slow to find one.
"""

from __future__ import annotations

import numpy as np

from amortize_cli.base.jit import subroutine
from amortize_cli.base.vectors import bits_of
from amortize_cli.methods.knapsack.greedy import Greedy, Knapsack
from amortize_cli.methods.knapsack.history import Log, set_record
from amortize_cli.methods.knapsack.moves import Moves, gain_of
from amortize_cli.methods.knapsack.states import best_fitting

SINGLE_EFFORT, SUBSET_EFFORT = 12, 100
# Subsets are tried against this many states or more, and one for every few of them.
MANY_STATES, STATES_BY_SUBSET = 2000, 8
LAST_SUBSETS_BY_STATE = 4


@subroutine
def pair_up(
    knapsack: Knapsack,
    greedy: Greedy,
    moves: Moves,
    listed: int,
    states: np.ndarray,
    log: Log,
    lp_bound: float,
    is_last_try: bool,
) -> float:
    """Try each open move, then all subsets of a few, on the best state. Return the effort."""
    head, effort, count, last_group = log.head[0], 1.0 * listed, 0, -1
    subsets = len(states) // STATES_BY_SUBSET if len(states) >= MANY_STATES else 0
    subsets = LAST_SUBSETS_BY_STATE * len(states) if is_last_try else subsets
    picked, wanted, adding = log.trial, 0, 0
    while 2 << wanted <= subsets:
        wanted += 1
    for at in range(listed):
        if moves.loss[at] < bits_of(lp_bound - head.record):
            option, adds, effort = moves.option[at], moves.width[at] > 0, effort + SINGLE_EFFORT
            fit = best_fitting(states, moves.width[at])
            value = states[fit].value + gain_of(knapsack, greedy, option)
            if fit >= 0 and value > head.record:
                set_record(log, value, states[fit].history, 1)
                log.extras[0], head.record_noise = option, abs(states[fit].value) + 2 * value
            # Half add weight and half shed it, so that their sums lie where the states do.
            if (
                2 * (adding if adds else count - adding) < wanted - adds
                and knapsack.group[option] != last_group
                and moves.loss[at] < bits_of((lp_bound - head.record) / wanted)
            ):
                picked[count], last_group = at, knapsack.group[option]
                count, adding = count + 1, adding + adds

    for subset in range(1, 1 << count):
        width = 0
        for bit in range(count):
            width += moves.width[picked[bit]] * (subset >> bit & 1)
        fit = best_fitting(states, width)
        value, noise = states[fit].value, 0.0
        for bit in range(count):
            gain = gain_of(knapsack, greedy, moves.option[picked[bit]]) * (subset >> bit & 1)
            value, noise = value + gain, noise + abs(gain) + abs(value + gain)
        if fit >= 0 and value > head.record:
            set_record(log, value, states[fit].history, 0)
            head.record_noise = noise
            for bit in range(count):
                log.extras[head.record_extras] = moves.option[picked[bit]]
                head.record_extras += subset >> bit & 1
    return effort + SUBSET_EFFORT * ((1 << count) - 1)
