"""The search for a sentence's tags, from the cheapest means of proving them to the dearest."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple, Unpack

import numpy as np

from amortize_cli.base.arrays import Floats, Ints
from amortize_cli.base.jit import inlined, kernel, signed, subroutine, unsigned
from amortize_cli.base.scratch import scratch_floats
from amortize_cli.methods.by_words import MAX_SAVINGS
from amortize_cli.methods.tagging.chain import (
    DEAD,
    ENDED,
    Chain,
    Paths,
    chain_of,
    look_ahead,
    trace,
)
from amortize_cli.methods.tagging.memory import Sets, sets_of
from amortize_cli.methods.tagging.prices import (
    BOOK,
    DEPOSIT,
    DEPOSITS_A_WORD,
    OWING,
    TOLL,
    Prices,
    charge,
    clear,
    step,
)
from amortize_cli.methods.tagging.sweep import STATE, TOO_WIDE, Sweep, read_back, sweep
from amortize_cli.problem.sentences import Sentences
from amortize_cli.problem.work import OPEN
from amortize_cli.proof.word_costs import (
    find_costs,
    new_room,
    note_value,
    open_sentence,
    pick_bests,
    rule_out,
    settle,
)
from amortize_cli.structures.tag_rules import TagRules, Tallies, obeys, sets_by_label
from amortize_cli.structures.tags import Tags

# A word may have this many states in the first round, and twice as many in each further one.
FIRST_BREADTH, MAX_BREADTH = 8, 1 << 13
MAX_STATES = 1 << 19
# A round ends after so many steps, or sooner once so few prices move.
STEPS_A_ROUND, FEW_MOVES = 12, 2
# These are shares of what the runner-up of a word usually costs.
FIRST_STRIDE, FIRST_REACH = 1.0, 0.5
REACH_GROWTH = 3
# About what a sentence would cost in its class. What the search saves on that goes to hard ones.
FAIR_EFFORT, FAIR_EFFORT_BY_SCORE = 100e3, 100


class Desk(NamedTuple):
    """What the search of one sentence works on."""

    costs: np.ndarray
    charged: np.ndarray
    paths: Paths
    prices: Prices
    sweep: Sweep


def search(tags: Tags, sentences: Sentences, savings: float, budget: float) -> tuple[float, float]:
    rules, by_label, chain, sets = tables_of(tags)
    return _search(rules, by_label, chain, sets, own_arena(), savings, budget, *sentences)


def own_arena() -> np.ndarray:
    return scratch_floats("tags", STATE.itemsize // 8 * MAX_STATES + MAX_BREADTH)


@lru_cache(64)
def tables_of(tags: Tags) -> Any:
    """Plain tuples, which are quicker to pass."""
    rules = tags.tables
    chain = chain_of(rules.may_follow, np.array([not tag.continues for tag in tags.tags]))
    return tuple(rules), sets_by_label(rules), tuple(chain), tuple(sets_of(rules))


@kernel
def _search(
    of_rules: tuple[Unpack[TagRules]],
    by_label: tuple[Ints, Ints],
    of_chain: tuple[Unpack[Chain]],
    of_sets: tuple[Unpack[Sets]],
    arena: Floats,
    savings: float,
    budget: float,
    *arrays: Unpack[Sentences],
) -> tuple[float, float]:
    rules, chain, sets = TagRules(*of_rules), Chain(*of_chain), Sets(*of_sets)
    all_, width, longest, effort = Sentences(*arrays), len(rules.need), 0, 0
    for words in all_.lengths:
        longest = max(longest, words)
    tallies = Tallies(by_label[0], by_label[1], np.empty(len(rules.is_once), np.int64))
    room, whole = new_room(longest, width), new_desk(longest, width, len(sets.is_once), arena)
    for item in range(len(all_.lengths)):
        facts, sentence = all_.facts[item], open_sentence(all_, item, item, width, room)
        savings += FAIR_EFFORT + FAIR_EFFORT_BY_SCORE * sentence.objective.size
        if facts.status == OPEN:
            pick_bests(sentence, facts)
        if facts.status == OPEN:
            picks, least = sentence.picks, 0
            is_allowed = obeys(rules, tallies, picks)
            if not is_allowed and len(picks):
                costs, facts.source = whole.costs[: len(picks)], 1
                find_costs(sentence, facts, DEAD, costs)
                least = look_ahead(chain, costs, whole.paths)
                trace(chain, whole.paths, picks)
                is_allowed, effort = obeys(rules, tallies, picks), effort + 2 * costs.size
                if not is_allowed and least < DEAD:
                    least, spent = obey_sets(chain, sets, whole, least, picks, min(savings, budget))
                    savings = max(savings - spent, 0.0)
                    is_allowed, effort = obeys(rules, tallies, picks), effort + spent
            settle(sentence, facts, is_allowed, least)
            if least >= ENDED:
                rule_out(sentence, facts, ENDED)
        note_value(all_, item, item, sentence, room)
        effort, savings = effort + 100 + sentence.objective.size, min(savings, MAX_SAVINGS)
    return float(effort), savings


@inlined
def new_desk(words: int, width: int, sets: int, arena: np.ndarray) -> Desk:
    costs = np.empty((words, width), np.int64)
    paths = Paths(np.empty_like(costs), np.empty((words + 1, width + 1), np.int64))
    deposits = np.empty(DEPOSITS_A_WORD * (words + 1), DEPOSIT)
    prices = Prices(
        np.empty(1, BOOK), deposits, np.empty(sets, TOLL), np.empty((sets, words), OWING)
    )
    slots, options = arena[:MAX_BREADTH].view(np.int32), np.empty(width + 1, np.int64)
    room = Sweep(arena[MAX_BREADTH:].view(STATE), slots, options)
    return Desk(costs, np.empty_like(costs), paths, prices, room)


@subroutine
def obey_sets(
    chain: Chain, sets: Sets, desk: Desk, least: int, picks: np.ndarray, budget: float
) -> tuple[int, int]:
    """Sweep, and improve the prices while that is too wide. Return the bound and the effort.

    `desk.paths` and `picks` are those of the plain costs. The picks become the best answer found.
    """
    words, prices, paths, room = len(picks), desk.prices, desk.paths, desk.sweep
    costs, charged = desk.costs[:words], desk.charged[:words]
    usual, grid = _measure(costs)
    clear(prices, words, signed(FIRST_STRIDE * usual) + 1)
    first_reach, breadth, bound, tolls, effort = (
        signed(FIRST_REACH * usual),
        FIRST_BREADTH,
        least,
        0,
        0,
    )
    reach = 0  # Before any prices, look only for a tie.
    while breadth <= MAX_BREADTH and effort < budget:
        while True:
            limit = min(least + reach, ENDED) & -grid
            swept = sweep(chain, sets, prices, paths, costs, room, tolls, limit, breadth, signed(1))
            least, effort = _up_to(grid, max(least, swept.least)), effort + swept.effort
            if swept.last and room.states[swept.last].cost <= least:
                read_back(room, swept.last, picks)
                return least, effort
            if least >= ENDED or effort >= budget:
                return least, effort
            if swept.least == TOO_WIDE or not prices.book[0].priced:
                break
            reach = min(REACH_GROWTH * reach + 1, DEAD)
        if prices.book[0].priced:
            first_reach //= 2
        for _ in range(STEPS_A_ROUND):
            moves = step(sets, prices, picks)
            if not moves:  # No rule is broken, and none with a price is slack.
                return bound, effort
            tolls = charge(sets, prices, costs, charged)
            bound, effort = look_ahead(chain, charged, paths) - tolls, effort + 2 * costs.size
            least = _up_to(grid, max(least, bound))
            trace(chain, paths, picks)
            if moves <= FEW_MOVES:
                break
        reach, breadth = first_reach, 2 * breadth
    return least, effort


@inlined
def _up_to(grid: int, bound: int) -> int:
    return (bound + grid - 1) & -grid


@inlined
def _measure(costs: np.ndarray) -> tuple[float, int]:
    """Return what the runner-up of a word usually costs, and a power of two that divides all costs.

    The mean is geometric, so that neither near ties nor masks take it over.
    """
    total, count, bits = 0.0, 0, DEAD
    for word in range(len(costs)):
        margin = DEAD
        for label in range(unsigned(costs.shape[1])):
            cost = costs[word, label]
            margin, bits = min(margin, cost if cost else DEAD), bits | cost
        if margin < DEAD:
            total, count = total + np.log(margin), count + 1
    return np.exp(total / max(count, 1)), bits & -bits
