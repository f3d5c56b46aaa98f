"""The verdict on a sentence. Its search works on *costs*, which are exact integers.

An option's cost is what it scores below the best of its word, in units and rounded down. So the
least total cost, or any limit below that, is a limit on what every answer loses against the argmax.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.jit import inlined, signed, subroutine, unsigned
from amortize_cli.base.vectors import bits_of, float_of, in_order
from amortize_cli.problem.sentences import Sentences
from amortize_cli.problem.work import INFEASIBLE, INVALID, OPEN, OPTIMAL
from amortize_cli.proof.rounding import MAX_PIECES, ROUNDOFF, accurate_sum, add_compensated
from amortize_cli.proof.tolerance import load

# Above this, a unit could be too small a float to keep its digits.
MAX_UNITS_PER_SCORE = 1e290


class Sentence(NamedTuple):
    objective: np.ndarray  # [word, option]
    bests: np.ndarray  # by word
    picks: np.ndarray


class Room(NamedTuple):
    objective: np.ndarray
    bests: np.ndarray
    active: np.ndarray
    pieces: np.ndarray


@inlined
def new_room(words: int, width: int) -> Room:
    active = np.empty(words, np.int64)
    return Room(np.empty(words * width), np.empty(words), active, np.empty(MAX_PIECES))


@inlined
def open_sentence(all_: Sentences, item: int, first: int, width: int, room: Room) -> Sentence:
    """Load its objective, and mark it if that is invalid. Its answers start at `first`."""
    words, place, facts = all_.lengths[item], all_.places[first], all_.facts[first]
    objective = room.objective[: words * width]
    if not load(all_.scores[all_.starts[item] :], all_.signs[item], objective, facts):
        facts.status = INVALID
    picks = all_.picks[place : place + words]
    return Sentence(objective.reshape(words, width), room.bests[:words], picks)


@subroutine
def pick_bests(sentence: Sentence, facts: np.record) -> None:
    """Ties go to the lowest option. A word without any makes the sentence infeasible."""
    objective, width = sentence.objective, sentence.objective.shape[1]
    for word in range(len(objective)):
        top, pick = in_order(bits_of(-np.inf)), width
        for option in range(unsigned(width)):
            top = max(top, in_order(bits_of(objective[word, option])))
        best = float_of(in_order(top))
        for option in range(unsigned(width)):
            pick = min(pick, signed(option) if objective[word, option] == best else width)
        sentence.bests[word], sentence.picks[word] = best, pick
        if best == -np.inf:
            facts.status, facts.gap = INFEASIBLE, -np.inf


@inlined
def units_per_score(sentence: Sentence, facts: np.record) -> float:
    """The roundings of all words together take half the tolerance at most.

    As a power of two, it keeps scores on a grid, which helps to prove ties.
    """
    enough = min(2.0 * (len(sentence.picks) + 1) / facts.tolerance, MAX_UNITS_PER_SCORE)
    return float_of(((bits_of(enough) >> 52) + 1) << 52)


@subroutine
def find_costs(sentence: Sentence, facts: np.record, most: int, costs: np.ndarray) -> None:
    """Masks and forbidden options cost `most`, a power of two. That too is rounding down."""
    objective, per_score = sentence.objective, units_per_score(sentence, facts)
    for word in range(len(objective)):
        best = sentence.bests[word]
        for option in range(unsigned(objective.shape[1])):
            costs[word, option] = signed(min((best - objective[word, option]) * per_score, most))


@subroutine
def settle(sentence: Sentence, facts: np.record, is_allowed: bool, least_cost: int) -> None:
    """Give the picks their gap. `is_allowed` comes from the structure's check, not its search."""
    loss = lost = 0.0
    for word in range(len(sentence.picks)):
        own = sentence.bests[word] - sentence.objective[word, sentence.picks[word]]
        loss, lost = add_compensated(loss, lost, own)
    loss += lost
    gap = loss - max(least_cost, 0) / units_per_score(sentence, facts)
    facts.gap = gap + 16 * ROUNDOFF * max(loss, loss - gap) if loss < np.inf else np.inf
    if is_allowed and facts.gap <= facts.tolerance:
        facts.status, facts.has_answer = OPTIMAL, True


@inlined
def later_rank(all_: Sentences, sentence: Sentence, answer: int) -> Sentence:
    """Return the sentence with the picks of an answer, whose facts start as those before it."""
    all_.facts[answer] = all_.facts[answer - 1]
    all_.facts[answer].status, all_.facts[answer].has_answer = OPEN, False
    place = all_.places[answer]
    return Sentence(
        sentence.objective, sentence.bests, all_.picks[place : place + len(sentence.picks)]
    )


@inlined
def rule_out(sentence: Sentence, facts: np.record, most: int) -> None:
    """Every answer that is left costs `most`. Unless the scores could reach that, there is none."""
    dearest = 2 * facts.scale * units_per_score(sentence, facts) * len(sentence.picks)
    if dearest < most / 2 and not facts.has_penalty:
        facts.status, facts.gap = INFEASIBLE, -np.inf


@inlined
def note_value(all_: Sentences, item: int, answer: int, sentence: Sentence, room: Room) -> None:
    """In the user's sense, or NaN for none."""
    words, width = sentence.objective.shape
    sign, total = all_.signs[item], np.nan
    if all_.facts[answer].status == OPTIMAL:
        for word in range(words):
            room.active[word] = word * width + sentence.picks[word]
        constant = sign * all_.constants[item]
        total = accurate_sum(constant, room.objective, room.active[:words], room.pieces)
    all_.values[answer] = sign * total + 0.0  # not -0
