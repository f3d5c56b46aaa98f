"""Viterbi, backwards. Most labels may be followed by any *opener*, so it is linear in them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.arrays import BoolMatrix, Ints, Uint32Matrix
from amortize_cli.base.jit import signed, subroutine, unsigned

# The cost of the impossible. Sums stop at it, which only rounds them down.
DEAD = 1 << 60
# No prices bring the impossible down to this.
ENDED = DEAD // 2


class Chain(NamedTuple):
    may_follow: BoolMatrix  # as in TagRules
    unless_opener: Ints  # by label: -DEAD for an opener, and else DEAD
    unless_open: Ints  # by label, then the start: -DEAD if every opener may follow
    steps: Uint32Matrix  # [step, 2]: the other pairs that may follow each other


class Paths(NamedTuple):
    through: np.ndarray  # [word, label]: the least cost from this choice on
    ahead: np.ndarray  # [word, label before it]: the least cost from this word on


def chain_of(may_follow: np.ndarray, is_opener: np.ndarray) -> Chain:
    is_open = np.asarray(may_follow[:, :-1][:, is_opener].all(1))
    steps = np.argwhere(may_follow[:, :-1] & ~(is_open[:, None] & is_opener))
    unless_opener, unless_open = np.where(is_opener, -DEAD, DEAD), np.where(is_open, -DEAD, DEAD)
    return Chain(may_follow, unless_opener, unless_open, np.ascontiguousarray(steps, np.uint32))


@subroutine
def look_ahead(chain: Chain, costs: np.ndarray, paths: Paths) -> int:
    """Return the least cost of all."""
    words, width = costs.shape
    for label in range(width):
        paths.ahead[words, label] = 0 if chain.may_follow[label, width] else DEAD
    for word in range(words - 1, -1, -1):
        own, through, opening = costs[word], paths.through[word], DEAD
        ahead, later = paths.ahead[word], paths.ahead[word + 1]
        for label in range(unsigned(width)):
            through[label] = cost = min(own[label] + later[label], DEAD)
            opening = min(opening, max(cost, chain.unless_opener[label]))
        for label in range(unsigned(width + 1)):
            ahead[label] = max(opening, chain.unless_open[label])
        for step in range(len(chain.steps)):
            before, after = chain.steps[step, 0], chain.steps[step, 1]
            ahead[before] = min(ahead[before], through[after])
    return paths.ahead[0, width]


@subroutine
def trace(chain: Chain, paths: Paths, picks: np.ndarray) -> None:
    """Where no label may follow, take any."""
    width = before = paths.through.shape[1]
    for word in range(len(picks)):
        through, least, pick = paths.through[word], paths.ahead[word, before], width - 1
        may_follow = chain.may_follow[before]
        for label in range(unsigned(width)):
            is_best = (through[label] == least) & may_follow[label]
            pick = min(pick, signed(label) if is_best else width)
        picks[word] = before = pick
