"""The best few labellings: sweeps that keep as many of each state, under the best one's prices."""

from __future__ import annotations

from typing import Unpack

import numpy as np

from amortize_cli.base.arrays import Floats, Ints
from amortize_cli.base.jit import inlined, kernel, signed, subroutine, unsigned
from amortize_cli.base.priority import pop, push
from amortize_cli.methods.by_words import MAX_SAVINGS
from amortize_cli.methods.tagging.chain import DEAD, ENDED, Chain, look_ahead, trace
from amortize_cli.methods.tagging.memory import Sets
from amortize_cli.methods.tagging.prices import charge, clear
from amortize_cli.methods.tagging.search import (
    FAIR_EFFORT,
    FAIR_EFFORT_BY_SCORE,
    MAX_BREADTH,
    Desk,
    new_desk,
    obey_sets,
    own_arena,
    tables_of,
)
from amortize_cli.methods.tagging.sweep import TOO_WIDE, is_complete, read_back, sweep
from amortize_cli.problem.sentences import Sentences
from amortize_cli.problem.work import OPEN, OPTIMAL
from amortize_cli.proof.word_costs import (
    find_costs,
    later_rank,
    new_room,
    note_value,
    open_sentence,
    pick_bests,
    rule_out,
    settle,
)
from amortize_cli.structures.tag_rules import TagRules, Tallies, obeys
from amortize_cli.structures.tags import Tags

# The first sweep reaches as far as so many single changes do, or as many as ranks are wanted.
MAX_CHANGES = 16
REACH_GROWTH, BREADTH_BY_RANK, BREADTH_GROWTH = 1.5, 8, 4
UNFINISHED = -1


def rank(tags: Tags, sentences: Sentences, savings: float, budget: float) -> tuple[float, float]:
    rules, by_label, chain, sets = tables_of(tags)
    ranks = sentences.ranks
    return _rank(rules, by_label, chain, sets, own_arena(), savings, budget, ranks, *sentences)


@kernel
def _rank(
    of_rules: tuple[Unpack[TagRules]],
    by_label: tuple[Ints, Ints],
    of_chain: tuple[Unpack[Chain]],
    of_sets: tuple[Unpack[Sets]],
    arena: Floats,
    savings: float,
    budget: float,
    ranks: int,
    *arrays: Unpack[Sentences],
) -> tuple[float, float]:
    rules, chain, sets = TagRules(*of_rules), Chain(*of_chain), Sets(*of_sets)
    all_, width, longest, effort = Sentences(*arrays), len(rules.need), 0, 0
    for words in all_.lengths:
        longest = max(longest, words)
    tallies = Tallies(by_label[0], by_label[1], np.empty(len(rules.is_once), np.int64))
    room, desk = new_room(longest, width), new_desk(longest, width, len(sets.is_once), arena)
    keys, heap = np.empty(MAX_BREADTH, np.int64), np.empty(MAX_BREADTH, np.int64)
    for item in range(len(all_.lengths)):
        first, words = item * ranks, all_.lengths[item]
        facts, sentence = all_.facts[first], open_sentence(all_, item, first, width, room)
        savings += ranks * (FAIR_EFFORT + FAIR_EFFORT_BY_SCORE * sentence.objective.size)
        if facts.status == OPEN:
            pick_bests(sentence, facts)
        if facts.status != OPEN or not words:
            continue
        picks, costs, facts.source = sentence.picks, desk.costs[:words], 1
        find_costs(sentence, facts, DEAD, costs)
        least, spent, tolls = look_ahead(chain, costs, desk.paths), 3 * costs.size, 0
        trace(chain, desk.paths, picks)
        clear(desk.prices, words, signed(0))
        if least < DEAD and not obeys(rules, tallies, picks):
            least, spent = obey_sets(chain, sets, desk, least, picks, min(savings, budget))
            tolls = charge(sets, desk.prices, costs, desk.charged[:words])
            look_ahead(chain, desk.charged[:words], desk.paths)
        waiting, offset, sure, more = _find_enough(
            chain, sets, desk, picks, least, tolls, ranks, min(savings, budget) - spent, keys, heap
        )
        savings, effort = min(max(savings - spent - more, 0.0), MAX_SAVINGS), effort + spent + more
        for answer in range(first, first + ranks):
            if answer > first:
                sentence = later_rank(all_, sentence, answer)
            if not waiting:
                if sure >= ENDED:
                    rule_out(sentence, all_.facts[answer], ENDED)
                break
            last, waiting = pop(keys, heap, waiting), waiting - 1
            read_back(desk.sweep, offset + last, sentence.picks)
            settle(sentence, all_.facts[answer], obeys(rules, tallies, sentence.picks), keys[last])
            note_value(all_, item, answer, sentence, room)
            if all_.facts[answer].status != OPTIMAL:
                break
    return float(effort), savings


@subroutine
def _find_enough(
    chain: Chain,
    sets: Sets,
    desk: Desk,
    picks: np.ndarray,
    least: int,
    tolls: int,
    ranks: int,
    budget: float,
    keys: np.ndarray,
    heap: np.ndarray,
) -> tuple[int, int, int, int]:
    """Queue the answers that are sure to be the cheapest, by cost. `least` is a limit on all.

    Return their number, the state from which they are counted, the cost up to which they are sure,
    and the effort.
    """
    costs, states, effort = desk.costs[: len(picks)], desk.sweep.states, 0
    if least >= ENDED:
        return 0, 0, least, effort
    limit, searched = least + _first_reach(chain, desk, picks, ranks, keys), least
    breadth = BREADTH_BY_RANK
    while breadth < min(BREADTH_BY_RANK * ranks, MAX_BREADTH):
        breadth *= 2
    while True:
        limit = min(limit, ENDED - 1)
        swept = sweep(
            chain, sets, desk.prices, desk.paths, costs, desk.sweep, tolls, limit, breadth, ranks
        )
        # A sweep that is too wide may still have enough answers that tie for the best.
        sure, waiting = least if swept.least == TOO_WIDE else swept.dropped, 0
        for at in range(swept.stop - swept.first):
            state = states[swept.first + at]
            if is_complete(chain, state) and state.cost <= min(sure, ENDED - 1):
                keys[at] = state.cost
                push(keys, heap, waiting, at)
                waiting += 1
        effort += swept.effort + 2 * breadth
        if waiting >= ranks or sure >= ENDED:
            return waiting, swept.first, sure, effort
        if effort > budget or (swept.least == TOO_WIDE and breadth == MAX_BREADTH):
            return 0, 0, UNFINISHED, effort
        if swept.least == TOO_WIDE:
            limit, breadth = (searched + limit) // 2, min(BREADTH_GROWTH * breadth, MAX_BREADTH)
        else:
            limit, searched = max(sure, least + signed(REACH_GROWTH * (limit - least))), sure


@inlined
def _first_reach(
    chain: Chain, desk: Desk, picks: np.ndarray, ranks: int, losses: np.ndarray
) -> int:
    """Guess what the last rank loses, from the cheapest ways to leave the best one."""
    wanted, count, before = min(max(ranks - 1, 1), MAX_CHANGES), 0, desk.costs.shape[1]
    for word in range(len(picks)):
        through, may_follow = desk.paths.through[word], chain.may_follow[before]
        own, before = through[picks[word]], picks[word]
        worst = own + losses[count - 1] if count == wanted else ENDED
        for label in range(unsigned(len(through))):
            if through[label] < worst and may_follow[label] and signed(label) != before:
                loss, at = max(through[label] - own, 0), min(count, wanted - 1)
                while at and losses[at - 1] > loss:
                    losses[at], at = losses[at - 1], at - 1
                losses[at], count = loss, min(count + 1, wanted)
                worst = own + losses[count - 1] if count == wanted else ENDED
    return losses[count - 1] if count else 0
