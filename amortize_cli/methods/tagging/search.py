"""The search for a sentence's tags, from the cheapest means of proving them to the dearest."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from amortize_cli.base.jit import inlined, kernel, subroutine
from amortize_cli.base.scratch import scratch_floats
from amortize_cli.base.vectors import copy
from amortize_cli.methods.by_words import ByWords
from amortize_cli.methods.tagging.chain import DEAD, Chain, Paths, chain_of, look_ahead, trace
from amortize_cli.methods.tagging.memory import Sets, dive, sets_of
from amortize_cli.methods.tagging.prices import (
    BOOK,
    DEPOSIT,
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
    settle,
)
from amortize_cli.structures.tag_rules import TagRules, Tallies, obeys, sets_by_label
from amortize_cli.structures.tags import Tags

# A word may have this many states in the first round, and twice as many in each further one.
FIRST_BREADTH, MAX_BREADTH = 16, 1 << 13
MAX_STATES = 1 << 19
STEPS_A_ROUND = 6
DEPOSITS_A_WORD = 4
# The first sweep of a round looks this share of the way from the bound to the best answer.
FIRST_REACH = 8


class Desk(NamedTuple):
    """What the search of one sentence works on."""

    costs: np.ndarray
    charged: np.ndarray
    paths: Paths
    prices: Prices
    sweep: Sweep
    trial: np.ndarray  # picks


def search(tags: Tags, sentences: Sentences) -> float:
    arena = scratch_floats("tags", STATE.itemsize // 8 * MAX_STATES + MAX_BREADTH)
    rules, by_label, chain, sets = _tables(tags)
    return _search(rules, by_label, chain, sets, arena, *sentences)


METHOD = ByWords(Tags, search)


@lru_cache(64)
def _tables(tags: Tags) -> Any:
    """Plain tuples, which are quicker to pass."""
    rules = tags.tables
    chain = chain_of(rules.may_follow, np.array([not tag.continues for tag in tags.tags]))
    return tuple(rules), sets_by_label(rules), tuple(chain), tuple(sets_of(rules))


@kernel
def _search(
    of_rules: tuple[np.ndarray, ...],
    by_label: tuple[np.ndarray, np.ndarray],
    of_chain: tuple[np.ndarray, ...],
    of_sets: tuple[np.ndarray, ...],
    arena: np.ndarray,
    *arrays: np.ndarray,
) -> float:
    rules, chain, sets = TagRules(*of_rules), Chain(*of_chain), Sets(*of_sets)
    all_, width, longest, effort = Sentences(*arrays), len(rules.need), 0, 0
    for words in all_.lengths:
        longest = max(longest, words)
    tallies = Tallies(by_label[0], by_label[1], np.empty(len(rules.is_once), np.int64))
    room, whole = new_room(longest, width), _new_desk(longest, width, len(sets.is_once), arena)
    for item in range(len(all_.lengths)):
        facts, sentence = all_.facts[item], open_sentence(all_, item, width, room)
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
                    least, spent = _obey_sets(chain, sets, whole, least, picks)
                    is_allowed, effort = obeys(rules, tallies, picks), effort + spent
            settle(sentence, facts, is_allowed, least)
        note_value(all_, item, sentence, room)
        effort += 100 + sentence.objective.size
    return float(effort)


@inlined
def _new_desk(words: int, width: int, sets: int, arena: np.ndarray) -> Desk:
    costs = np.empty((words, width), np.int64)
    paths = Paths(np.empty_like(costs), np.empty((words + 1, width + 1), np.int64))
    deposits = np.empty(DEPOSITS_A_WORD * words + 8, DEPOSIT)
    prices = Prices(
        np.empty(1, BOOK), deposits, np.empty(sets, TOLL), np.empty((sets, words), OWING)
    )
    slots, options = arena[:MAX_BREADTH].view(np.int32), np.empty(width + 1, np.int64)
    room = Sweep(arena[MAX_BREADTH:].view(STATE), slots, options)
    return Desk(costs, np.empty_like(costs), paths, prices, room, np.empty(words, np.int64))


@subroutine
def _obey_sets(
    chain: Chain, sets: Sets, desk: Desk, least: int, picks: np.ndarray
) -> tuple[int, int]:
    """Sweep, and improve the prices while that is too wide. Return the bound and the effort.

    `desk.paths` are those of the plain costs, and `picks` become the best answer found.
    """
    words, prices, paths = len(picks), desk.prices, desk.paths
    costs, charged, trial = desk.costs[:words], desk.charged[:words], desk.trial[:words]
    clear(prices)
    best, bound, tolls, effort = dive(chain, sets, paths, costs, picks), least, 0, 0
    breadth, boldness = FIRST_BREADTH, 1.0
    while least < best and breadth <= MAX_BREADTH:
        reach, last = max((_aim(least, best) - least) // FIRST_REACH, 1), 0
        while least < best and last != TOO_WIDE:
            limit = min(least + reach, best - 1)
            swept = sweep(chain, sets, prices, paths, costs, desk.sweep, tolls, limit, breadth)
            least, last, effort = max(least, swept.least), swept.last, effort + swept.effort
            if last > 0 and desk.sweep.states[last].cost < best:
                best = desk.sweep.states[last].cost
                read_back(desk.sweep, last, picks)
            reach = min(2 * reach, DEAD)
        for _ in range(STEPS_A_ROUND):
            if least >= best:
                break
            trace(chain, paths, trial)
            if not step(sets, prices, trial, boldness * (_aim(least, best) - bound)):
                break
            tolls = charge(sets, prices, costs, charged)
            before, bound = bound, look_ahead(chain, charged, paths) - tolls
            least, effort = max(least, bound), effort + 2 * costs.size
            boldness *= 1.0 if bound > before else 0.8
            found = dive(chain, sets, paths, costs, trial)
            if found < best:
                best = found
                copy(trial, 0, picks, 0, words)
        breadth *= 2
    return min(least, best), effort


@inlined
def _aim(least: int, best: int) -> int:
    """Without an answer, guess from the bound. A unit is about 2^-36 of a score."""
    return best if best < DEAD // 2 else min(2 * least + (1 << 36), DEAD)
