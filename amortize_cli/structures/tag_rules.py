"""The rules on a sentence's labels: as tables, as a check, and as rows."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.arrays import BoolMatrix, Bools, Ints
from amortize_cli.base.jit import inlined
from amortize_cli.problem.constraints import Rows, stacked
from amortize_cli.structures.blocks import Term, block, one_for_each

NO_NEED = -1
MAX_STATED_NEEDS = 2_000_000  # non-zeros


class TagRules(NamedTuple):
    """A *set* is some labels that are counted together, such as those that begin one role."""

    may_follow: BoolMatrix  # [before, after]. The last row is the start, the last column the end
    members: BoolMatrix  # [set, label]
    is_once: Bools  # by set
    need: Ints  # by label: the set from which some other word must take one, or NO_NEED
    is_earlier: Bools  # by label: whether that word must come first


class Tallies(NamedTuple):
    """The sets of each label, as in CSR, and room to count them."""

    start: np.ndarray
    sets: np.ndarray
    counts: np.ndarray


def sets_by_label(rules: TagRules) -> tuple[np.ndarray, np.ndarray]:
    return np.append(0, rules.members.sum(0).cumsum()), rules.members.T.nonzero()[1].copy()


@inlined
def obeys(rules: TagRules, tallies: Tallies, picks: np.ndarray) -> bool:
    edge, counts, holds = len(rules.need), tallies.counts, True
    for number in range(len(counts)):
        counts[number] = 0
    before = edge
    for word in range(len(picks)):
        label = picks[word]
        holds &= rules.may_follow[before, label]
        if rules.is_earlier[label]:
            holds &= counts[rules.need[label]] > 0
        for k in range(tallies.start[label], tallies.start[label + 1]):
            counts[tallies.sets[k]] += 1
            holds &= counts[tallies.sets[k]] == 1 or not rules.is_once[tallies.sets[k]]
        before = label
    for word in range(len(picks)):
        if rules.need[picks[word]] != NO_NEED:
            holds &= counts[rules.need[picks[word]]] > 0
    return holds and rules.may_follow[before, edge]


def states_needs(rules: TagRules, length: int) -> bool:
    """Their rows grow with the square of the length, so a long item gets them lazily."""
    sizes = rules.members.sum(1)
    needing = (rules.need != NO_NEED).nonzero()[0]
    halves = sizes[rules.need[needing]] * np.where(rules.is_earlier[needing], 1, 2)
    return int(halves.sum()) * length * (length - 1) // 2 <= MAX_STATED_NEEDS


def as_rows(rules: TagRules, length: int) -> Rows:
    width, words = len(rules.need), np.arange(length)
    blocks = [one_for_each(length, width)]
    if not length:
        return blocks[0]
    zero, alone = np.zeros(length, np.int64), np.eye(width, dtype=np.int64)
    first = Term(zero[:1], words[:1], ~rules.may_follow[None, width, :width])
    last = Term(zero[:1], words[-1:], ~rules.may_follow[None, :width, width])
    blocks += block(1, [first], 0), block(1, [last], 0), *_transitions(rules, length)
    blocks.append(block(1, [Term(zero, words, rules.members[rules.is_once])], 1))
    for is_earlier in (False, True) if states_needs(rules, length) else ():
        needing = ((rules.need != NO_NEED) & (rules.is_earlier == is_earlier)).nonzero()[0]
        if len(needing):
            pairs = words[:, None] > words if is_earlier else words[:, None] != words
            needers, others = pairs.nonzero()
            supports = Term(needers, others, -1 * rules.members[rules.need[needing]])
            blocks.append(block(length, [Term(words, words, alone[needing]), supports], 0))
    return stacked(*blocks)


def unmet_needs(rules: TagRules, chosen: np.ndarray) -> Rows | None:
    width, rows = len(rules.need), []
    picks = chosen.nonzero()[0] % width
    for word in (rules.need[picks] != NO_NEED).nonzero()[0].tolist():
        label = picks[word]
        others = np.arange(word if rules.is_earlier[label] else len(picks))
        others, members = others[others != word], rules.members[None, rules.need[label]]
        if not members[0, picks[others]].any():
            own = Term(np.zeros(1, np.int64), np.array([word]), np.arange(width)[None] == label)
            rows.append(block(1, [own, Term(0 * others, others, -1 * members)], 0))
    return stacked(*rows) if rows else None


def _transitions(rules: TagRules, length: int) -> list[Rows]:
    """Labels that may follow the same ones share a row, which lists those or the others."""
    width, steps = len(rules.need), np.arange(length - 1)
    allowed, kinds = np.unique(rules.may_follow[:width, :width].T, axis=0, return_inverse=True)
    followers, is_few = kinds.ravel() == np.arange(len(allowed))[:, None], allowed.mean(1) <= 0.5
    forms = (is_few, -1 * allowed, 0), (~is_few & ~allowed.all(1), ~allowed, 1)
    return [
        block(
            length - 1, [Term(steps, steps + 1, followers[own]), Term(steps, steps, by[own])], top
        )
        for own, by, top in forms
    ]
