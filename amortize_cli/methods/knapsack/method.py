"""The knapsack as a method, for classes in which one row is all that ties the groups together.

The search solves a row with two bounds under the one that binds. The gap is then true, but the
offer may break the other bound. It then takes a table, if one fits.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from amortize_cli.base.arrays import ByteMatrix, FloatMatrix, Floats, IntMatrix, Ints
from amortize_cli.base.jit import inlined, kernel, light_kernel, signed, unsigned
from amortize_cli.base.scratch import scratch_floats
from amortize_cli.base.vectors import LANES, aligned
from amortize_cli.methods.knapsack.greedy import Greedy, Knapsack, relax
from amortize_cli.methods.knapsack.history import ARCHIVE_SIZE, ENTRY, HEAD, Log
from amortize_cli.methods.knapsack.moves import Moves
from amortize_cli.methods.knapsack.search import RUN, Memory, search
from amortize_cli.methods.knapsack.states import STATE
from amortize_cli.methods.knapsack.table import Table, by_table, table_effort
from amortize_cli.methods.offers import offers_within
from amortize_cli.methods.protocol import Cost, Prepared
from amortize_cli.problem.constraints import unpack_rows
from amortize_cli.problem.groups import side_row_count, unpack_groups
from amortize_cli.problem.limits import LimitList, limits_of
from amortize_cli.problem.structure import Problem
from amortize_cli.problem.work import Facts, Offers, Work
from amortize_cli.proof.masks import may_overflow

MAX_STATES = 1 << 20
SETUP_EFFORT, SETUP_EFFORT_BY_VARIABLE, PROGRAM_EFFORT = 1500, 20, 100
# The working memory: arrays by option, the log's entries, and what has the same size for all.
_ARRAYS, _HEAD_WORDS, _ENTRY_WORDS = 18, HEAD.itemsize // 8, ENTRY.itemsize // 8
_RUN_WORDS, _LIST_WORDS = 2 * RUN.itemsize // 8, 3 * MAX_STATES * STATE.itemsize // 8


def likely_cost(problem: Problem) -> Cost | None:
    # A class without options is infeasible, which the argmax shows.
    if side_row_count(problem.packed_groups) != 1 or not len(problem.groups.options):
        return None
    setup = SETUP_EFFORT + SETUP_EFFORT_BY_VARIABLE * problem.variables
    return Cost(setup, each=500 + 20 * problem.variables)


def prepare(problem: Problem, budget: float) -> Prepared:
    sides = _list_sides(problem.constraints.packed, problem.packed_groups)
    options = sides.item(0, OPTIONS)
    words = _HEAD_WORDS + _RUN_WORDS + (_ARRAYS + _ENTRY_WORDS) * options
    effort = SETUP_EFFORT + SETUP_EFFORT_BY_VARIABLE * problem.variables
    return Prepared(Sides(sides, words + _LIST_WORDS + ARCHIVE_SIZE), effort)


class Sides(NamedTuple):
    packed: np.ndarray  # a `Side` for the upper bound, and one for the lower
    words: int

    @property
    def nbytes(self) -> int:
        return self.packed.nbytes

    def answer(
        self, work: Work, programs: np.ndarray, budget: float, scratch: dict[str, Any]
    ) -> Offers:
        arena = scratch_floats("method", self.words)
        return offers_within(budget, work, programs, _answer, self.packed, arena, *work.limits)


class Side(NamedTuple):
    """The row or its negation, as a knapsack."""

    knapsack: Knapsack
    variable: np.ndarray  # by option
    least: int  # the other bound


# The array of a side starts with these.
OPTIONS, LEAST, CAPACITY, HEAVIEST, CELL, HEADER = range(6)


@inlined
def _unpack_side(packed: np.ndarray, least: int, capacity: int) -> Side:
    count = packed[OPTIONS]
    group, variable, start = HEADER + count, HEADER + 2 * count, HEADER + 3 * count
    knapsack = Knapsack(capacity, packed[start:], packed[HEADER:group], packed[group:variable])
    return Side(knapsack, packed[variable:start], least)


@inlined
def _impose(upper_side: np.ndarray, limits: np.ndarray, offer: np.ndarray) -> tuple[int, int]:
    """Put a program's locks into its offer, and return its bounds."""
    low, high = upper_side[LEAST], upper_side[CAPACITY]
    for at in range(len(limits)):
        if limits[at].cell == upper_side[CELL]:
            low, high = max(low, limits[at].low), min(high, limits[at].high)
        elif limits[at].cell < len(offer):
            offer[limits[at].cell] |= limits[at].low > 0
    return low, high


@kernel
def _list_sides(packed_rows: Ints, packed_groups: Ints) -> np.ndarray:
    rows, groups = unpack_rows(packed_rows), unpack_groups(packed_groups)
    row, options = groups.side_rows[0], len(groups.options)
    sides = np.empty((2, HEADER + 3 * options + len(groups.start)), np.int64)
    for number, sign in enumerate((1, -1)):
        packed, bounds = sides[number], (sign * rows.lower[row], sign * rows.upper[row])
        packed[OPTIONS], packed[LEAST], packed[CAPACITY] = options, min(bounds), max(bounds)
        side, heaviest = _unpack_side(packed, min(bounds), max(bounds)), 0
        _, start, weight, group_of = side.knapsack
        start[0] = 0
        for group in range(len(start) - 1):
            first, stop = groups.start[group], groups.start[group + 1]
            for option in range(first, stop):
                variable = groups.options[option]
                entry = groups.column_start[variable]
                is_in_row = entry < groups.column_start[variable + 1]
                weight[option] = sign * groups.column_data[entry] if is_in_row else 0
                side.variable[option], group_of[option] = variable, group
            _sort_by_weight(weight[first:stop], side.variable[first:stop])
            start[group + 1], heaviest = stop, heaviest + weight[stop - 1]
        packed[HEAVIEST], packed[CELL] = heaviest, packed_rows[0] + row
    return sides


@inlined
def _sort_by_weight(weights: np.ndarray, variables: np.ndarray) -> None:
    """Shell's sort, as most groups are tiny and a few may be huge."""
    stride = len(weights)
    while stride > 1:
        stride = stride // 3 + 1 if stride > 2 else 1
        for source in range(stride, len(weights)):
            weight, variable, to = weights[source], variables[source], source
            while to >= stride and weights[to - stride] > weight:
                weights[to], variables[to] = weights[to - stride], variables[to - stride]
                to -= stride
            weights[to], variables[to] = weight, variable


@inlined
def _lay_out(arena: np.ndarray, groups: int, options: int) -> Memory:
    """A log has an entry for each move and at most one more for each group: one for each option."""
    arrays = _HEAD_WORDS + _RUN_WORDS
    entries = arrays + _ARRAYS * options
    lists = entries + _ENTRY_WORDS * options
    words, archive = arena.view(np.int64), lists + _LIST_WORDS
    floats = arena[arrays:entries].reshape(_ARRAYS, options)
    whole = words[arrays:entries].reshape(_ARRAYS, options)
    head = arena[:_HEAD_WORDS].view(HEAD)
    return Memory(
        Greedy(floats[0], whole[1, :groups], whole[2], whole[3], whole[4], whole[5]),
        Greedy(floats[6], whole[7, :groups], whole[8], whole[9], whole[10], whole[11]),
        Moves(whole[12], whole[13], whole[14], whole[15]),
        arena[lists:archive].view(STATE).reshape(3, MAX_STATES),
        Log(head, arena[entries:lists].view(ENTRY), words[archive:], whole[16], whole[17]),
        arena[_HEAD_WORDS:arrays].view(RUN),
    )


@light_kernel
def _answer(
    sides: IntMatrix,
    arena: Floats,
    limit_starts: Ints,
    limits: LimitList,
    budget: float,
    objectives: FloatMatrix,
    facts: Facts,
    programs: Ints,
    chosen: ByteMatrix,
    gaps: Floats,
) -> tuple[int, float]:
    options = sides[0, OPTIONS]
    memory = _lay_out(arena, sides.shape[1] - HEADER - 3 * options - 1, options)
    none, anchor, effort = objectives.shape[1], memory.greedy.anchor, 0.0
    for at in range(len(gaps)):
        objective, known, offer = objectives[programs[at]], facts[programs[at]], chosen[at]
        for variable in range(none):
            offer[variable] = 0
        gaps[at], effort = np.inf, effort + PROGRAM_EFFORT + none
        if not (known.has_penalty and may_overflow(objective)):
            own = limits_of(limit_starts, limits, programs[at])
            low, high = _impose(sides[0], own, offer)
            locks = offer[: none if known.has_bonus else 0]
            gaps[at], side, spent = _solve(
                sides, low, high, memory, objective, locks, known, budget
            )
            variables, effort = _unpack_side(sides[side], low, high).variable, effort + spent
            for group in range(len(anchor) if gaps[at] > -np.inf else 0):
                variable = variables[unsigned(anchor[group])]
                offer[unsigned(min(variable, none - 1))] |= variable != none
        if effort >= budget:
            return at + 1, effort
    return len(gaps), effort


@inlined
def _solve(
    sides: np.ndarray,
    low: int,
    high: int,
    memory: Memory,
    objective: np.ndarray,
    locks: np.ndarray,
    facts: np.record,
    budget: float,
) -> tuple[float, int, float]:
    """Leave the answer in the anchor. Return its gap, the side that it is on, and the effort."""
    greedy, effort = memory.greedy, 0.0
    if low > high:
        return -np.inf, 0, effort
    last = signed(sides[1, HEAVIEST] > -low)  # Only a bound that can bind needs its side.
    first = 0 if sides[0, HEAVIEST] > high else last
    for number in range(first, last + 1):
        side = _unpack_side(sides[number], -high if number else low, -low if number else high)
        for option in range(len(side.variable)):
            score = objective[unsigned(min(side.variable[option], len(objective) - 1))]
            greedy.scores[option] = 0.0 if side.variable[option] == len(objective) else score
        for option in range(len(side.variable) if len(locks) else 0):
            if side.variable[option] < len(locks) and locks[side.variable[option]]:
                _forbid_others(side.knapsack, greedy.scores, option)
        relaxed = relax(side.knapsack, greedy)
        effort += relaxed.effort
        if relaxed.room < 0:
            return -np.inf, 0, effort
        if relaxed.price or side.knapsack.capacity - relaxed.room >= side.least:
            break
    gap, spent = search(side.knapsack, memory, relaxed, objective, facts, budget)
    if first < last and _weight_of(side, greedy) < side.least:
        # The search is over, so its memory is free.
        floats = aligned(memory.lists.reshape(memory.lists.size).view(np.float64))
        table = Table(floats[:LANES], floats[LANES:], memory.log.archive.view(np.uint8))
        more = table_effort(side.knapsack, table)
        if more <= budget:
            gap, spent = by_table(side.knapsack, side.least, greedy, table), spent + more
    return gap, number, effort + spent


@inlined
def _forbid_others(knapsack: Knapsack, scores: np.ndarray, option: int) -> None:
    """A heavy item can cost more than its bonus."""
    group = knapsack.group[option]
    for other in range(knapsack.start[group], knapsack.start[group + 1]):
        scores[other] = scores[other] if other == option else -np.inf


@inlined
def _weight_of(side: Side, greedy: Greedy) -> int:
    total = 0
    for option in greedy.anchor:
        total += side.knapsack.weight[option]
    return total
