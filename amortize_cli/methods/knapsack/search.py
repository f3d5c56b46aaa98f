"""Dynamic programming over a core of groups, which grows from those that the LP is least sure of.

A state is a choice of moves in the core. It is dropped if a lighter one is worth as much, or if
the open moves cannot lift it above the record. When no state is left, the record is optimal. This
follows Pisinger's expanding cores.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.jit import inlined, subroutine, unsigned
from amortize_cli.base.vectors import bits_of
from amortize_cli.methods.knapsack.counting import counting_bound
from amortize_cli.methods.knapsack.greedy import Greedy, Knapsack, Relaxed
from amortize_cli.methods.knapsack.history import (
    Log,
    begin_log,
    make_record_moves,
    new_field,
    set_record,
)
from amortize_cli.methods.knapsack.moves import (
    CLOSED,
    Moves,
    drop_closed,
    gain_of,
    list_moves,
    survey,
)
from amortize_cli.methods.knapsack.pairing import pair_up
from amortize_cli.methods.knapsack.states import Outlook, best_fitting, end_list, merge
from amortize_cli.proof.grid import negligible_lead
from amortize_cli.proof.rounding import ROUNDOFF, sum_from_above
from amortize_cli.proof.tolerance import SEARCH_SHARE, TOLERANCE_SHARE, leeway

# The latest move that added weight, or shed it, and how many such have come in a row.
RUN = np.dtype([("width", "i8"), ("gain", "f8"), ("length", "i8")])

COARSE_GRID_STEPS, COARSE_GRID_SHARE = 1e6, 0.999
# More than a quotient can lose by underflow, times all the weight that a row can have.
UNDERFLOW = 1e-300
MERGE_EFFORT, STATE_EFFORT, SURVEY_EFFORT, GRID_EFFORT = 50, 3, 0.3, 5
# The remedies for hard programs wait until the search has cost this much for each option.
PAIRING_WAIT, COUNTING_WAIT = 30.0, 150.0


class Memory(NamedTuple):
    greedy: Greedy
    spare: Greedy
    moves: Moves
    lists: np.ndarray  # three lists of states
    log: Log
    runs: np.ndarray  # two RUNs


@subroutine
def search(
    knapsack: Knapsack,
    memory: Memory,
    relaxed: Relaxed,
    objective: np.ndarray,
    facts: np.record,
    budget: float,
) -> tuple[float, float]:
    """Turn the anchor into the best answer found. Return its gap, and the effort."""
    greedy, moves, lists, log = memory.greedy, memory.moves, memory.lists, memory.log
    head, options = log.head[0], len(greedy.scores)
    ceiling = lp_bound = relaxed.price * relaxed.room * (1 + 8 * ROUNDOFF)
    lead = allowed = TOLERANCE_SHARE * facts.tolerance
    waived = _waived(greedy, facts, lp_bound) if facts.gap_share else 0.0
    slack, noise, largest, knows_grid = max(lead / 2, waived), 0.0, 0.0, False
    effort, next_pairing, next_counting = 0.0, PAIRING_WAIT * options, COUNTING_WAIT * options
    listed, excess = list_moves(knapsack, greedy, relaxed.price, lp_bound - slack, moves)
    adding, shedding, open_moves = survey(moves, listed, lp_bound)

    begin_log(log)
    memory.runs[0].width = memory.runs[1].width = 0
    current, count, sheds, origin = 0, 1, True, lists[0, 0]
    origin.over, origin.value, origin.history = -relaxed.room, 0.0, 0
    end_list(lists[0], 1)
    while count and open_moves and ceiling > head.record + slack and effort < budget:
        states = lists[current, :count]
        reach = max(abs(states[0].value), abs(states[count - 1].value))
        if effort > next_pairing:
            if not knows_grid:
                lead, effort = negligible_lead(objective, allowed), effort + GRID_EFFORT * options
                slack, knows_grid = max(_slack_within(lead, facts.scale), waived), True
            effort += pair_up(knapsack, greedy, moves, listed, states, log, lp_bound, False)
            if effort > next_counting:
                bound, spent = counting_bound(knapsack, greedy, relaxed, memory.spare, head.record)
                ceiling, effort, next_counting = min(ceiling, bound), effort + spent, np.inf
            next_pairing = 2 * effort
            continue

        sheds = adding.best < 0 or (shedding.best >= 0 and not sheds)
        best = shedding.best if sheds else adding.best
        first, stop, spent = _admit(knapsack, memory, listed, best, states, lp_bound - head.record)
        if first < 0:
            break
        steepest = 0.0
        for at in range(first, stop):
            entry = log.entries[at]
            fit, steepest = best_fitting(states, entry.width), max(steepest, abs(entry.gain))
            if fit >= 0 and states[fit].value + entry.gain > head.record:
                set_record(log, states[fit].value + entry.gain, states[fit].history | entry.code, 0)
        noise, largest = noise + reach + 3 * steepest, max(largest, reach + steepest)

        limit = max(lp_bound - head.record - slack, 0.0)
        if 4 * open_moves + 64 < listed:
            listed = drop_closed(moves, listed, limit)
        adding, shedding, still_open = survey(moves, listed, limit)
        outlook = Outlook(relaxed.price, adding, shedding, head.record + slack)
        current, count, merging = _branch(lists, current, count, log.entries[first:stop], outlook)
        effort += spent + SURVEY_EFFORT * listed + merging
        if count < 0:
            effort += pair_up(knapsack, greedy, moves, listed, states, log, lp_bound, True)
            break
        open_moves = still_open

    make_record_moves(log, knapsack, greedy.anchor)
    # Two sums were rounded at each merge, the record's and a rival's, and then one bound.
    doubt = excess + ROUNDOFF * (
        2 * noise + head.record_noise + 8 * (largest + 3 * lp_bound + slack)
    )
    doubt = 1.001 * doubt + (UNDERFLOW if effort else 0.0)
    gap = sum_from_above(ceiling, -head.record)
    gap = sum_from_above(gap if count and open_moves else min(gap, slack), doubt)
    return min(gap, allowed) if gap <= lead else gap, effort


@inlined
def _waived(greedy: Greedy, facts: np.record, lp_bound: float) -> float:
    """The least leeway of any answer between the anchor and the bound."""
    least = 0.0
    for option in greedy.anchor:
        least += greedy.scores[option]
    return SEARCH_SHARE * leeway(facts, min(max(-facts.constant, least), least + lp_bound))


@inlined
def _slack_within(lead: float, scale: float) -> float:
    """Rounding needs its part of a step of the grid, which is larger where the steps are fine."""
    return lead * (COARSE_GRID_SHARE if scale < COARSE_GRID_STEPS * lead else 0.5)


@inlined
def _admit(
    knapsack: Knapsack, memory: Memory, listed: int, position: int, states: np.ndarray, limit: float
) -> tuple[int, int, float]:
    """Close the moves of one group, and log those that lose less than `limit`.

    Return where their entries start and stop, or -1 if the log is full, and the effort.
    """
    moves, log, head = memory.moves, memory.log, memory.log.head[0]
    group, first, last = knapsack.group[moves.option[position]], position, position
    while first and moves.option[first - 1] >= knapsack.start[group]:
        first -= 1
    while last + 1 < listed and moves.option[last + 1] < knapsack.start[group + 1]:
        last += 1
    field = new_field(log, states, last - first + 1)
    if not field:
        return -1, -1, 0.0
    begun = head.length
    for at in range(first, last + 1):
        if moves.loss[at] < bits_of(limit):
            entry, option = log.entries[head.length], moves.option[at]
            entry.option, entry.width = option, moves.width[at]
            entry.gain = gain_of(knapsack, memory.greedy, option)
            entry.field, entry.code = field, (at - first + 1) * (field & -field)
            head.length += 1
        moves.loss[at] = CLOSED
    ended = head.length
    scanned = _bundle(knapsack, memory, listed, last) if first == last and ended > begun else 0
    return begun, ended, 1.0 * scanned


@inlined
def _bundle(knapsack: Knapsack, memory: Memory, listed: int, position: int) -> int:
    """Join copies of the latest entry to it, and return the number of moves looked at.

    Bundles of 1, 2, 4 and so on can make up any number of copies.
    """
    moves, head = memory.moves, memory.log.head[0]
    leader, copies, at = memory.log.entries[head.length - 1], 1, position + 1
    run = memory.runs[unsigned(leader.width < 0)]
    if run.width != leader.width or run.gain != leader.gain:
        run.width, run.gain, run.length = leader.width, leader.gain, 0
    while copies <= run.length and at < listed:
        if moves.width[at] == run.width and moves.loss[at] != CLOSED:
            option = moves.option[at]
            group = knapsack.group[option]
            is_only_move = knapsack.start[group + 1] - knapsack.start[group] == 2
            if is_only_move and gain_of(knapsack, memory.greedy, option) == run.gain:
                entry = memory.log.entries[head.length]
                entry.option, entry.field, entry.code = option, leader.field, leader.code
                head.length, copies, moves.loss[at] = head.length + 1, copies + 1, CLOSED
        at += 1
    leader.width, leader.gain = copies * run.width, copies * run.gain
    run.length += copies
    return at - position


@inlined
def _branch(
    lists: np.ndarray, current: int, count: int, entries: np.ndarray, outlook: Outlook
) -> tuple[int, int, float]:
    """Let each state make one of these moves or none.

    Return the list that holds the outcome, its length or -1 if it is full, and the effort.
    """
    latest, merged, effort = current, count, 0.0
    for at in range(len(entries)):
        if merged + count + 2 > lists.shape[1]:
            return current, -1, effort
        free = (current + 1) % 3 if latest == current else 3 - current - latest
        effort += MERGE_EFFORT + STATE_EFFORT * (merged + count)
        move = entries[at].width, entries[at].gain, entries[at].code
        latest, merged = free, merge(lists[latest], lists[current], move, outlook, lists[free])
    return latest, merged, effort
