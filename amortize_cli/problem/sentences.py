"""Programs of one structure and any lengths, which a search answers without making classes.

Each word takes one of its options. Its *pick* is the number of that option. Where several answers
are wanted, `places`, `facts` and `values` have an entry for each rank of each sentence. A rank that
does not exist is INFEASIBLE.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.arrays import AnyFloats, Floats, Ints
from amortize_cli.base.jit import kernel
from amortize_cli.base.limits import MAX_OBJECTIVE_COEFFICIENT
from amortize_cli.problem.limits import LimitList, Limits
from amortize_cli.problem.work import FACTS, INFEASIBLE, OPTIMAL, Facts


class Sentences(NamedTuple):
    scores: AnyFloats
    starts: Ints  # where each objective starts in them
    lengths: Ints  # in words
    signs: Floats  # 1.0 to maximise, -1.0 to minimise
    constants: Floats
    places: Ints  # where each one's picks start
    picks: Ints
    facts: Facts  # A sentence that is not proven stays OPEN
    values: Floats

    @classmethod
    def of(
        cls,
        scores: np.ndarray,
        starts: np.ndarray,
        lengths: np.ndarray,
        places: np.ndarray,
        picks: np.ndarray,
        signs: np.ndarray | None = None,
        constants: np.ndarray | None = None,
    ) -> Sentences:
        count = len(starts)
        signs = np.ones(count) if signs is None else signs
        constants = np.zeros(count) if constants is None else constants
        facts, values = np.zeros(len(places), FACTS), np.full(len(places), np.nan)
        return cls(scores, starts, lengths, signs, constants, places, picks, facts, values)

    @classmethod
    def in_matrix(
        cls,
        matrix: np.ndarray,
        programs: np.ndarray,
        words: int,
        sign: float,
        ranks: int = 1,
        constants: np.ndarray | None = None,
    ) -> Sentences:
        count, starts = len(programs), programs * matrix.shape[1]
        places, picks = np.arange(count * ranks) * words, np.zeros(count * ranks * words, np.int64)
        lengths, signs = np.full(count, words), np.full(count, sign)
        return cls.of(matrix.reshape(-1), starts, lengths, places, picks, signs, constants)

    @property
    def ranks(self) -> int:
        return len(self.places) // max(len(self.starts), 1)

    def unfinished(self) -> np.ndarray:
        """The sentences that are invalid, or whose search has left a rank open."""
        status = self.facts["status"].reshape(len(self.starts), self.ranks)
        is_ended = (status == OPTIMAL).all(1) | (status == INFEASIBLE).any(1)
        return (~is_ended).nonzero()[0]

    def order_ranks(self) -> None:
        """Put each sentence's answers in the order of their values, which costs give roughly."""
        gains = self.values.reshape(-1, self.ranks) * self.signs[:, None]
        for item in (gains[:, 1:] > gains[:, :-1]).any(1).nonzero()[0].tolist():
            own = item * self.ranks + np.arange(self.ranks)
            order, words = (
                own[np.argsort(-gains[item], kind="stable")],
                np.arange(self.lengths[item]),
            )
            self.picks[self.places[own, None] + words] = self.picks[
                self.places[order, None] + words
            ]
            self.facts[own], self.values[own] = self.facts[order], self.values[order]

    def locked(self, locks: Limits, sizes: np.ndarray) -> Sentences:
        """Forbid the other options of each locked word. `sizes` has the numbers of variables."""
        if not len(locks.starts):
            return self
        scores, widths = self.scores.copy(), sizes // np.maximum(self.lengths, 1)
        _forbid_rivals(scores, self.starts, widths, self.signs, *locks)
        return self._replace(scores=scores)

    def between(self, first: int, stop: int) -> Sentences:
        """The answers to the part go to the whole."""
        own = slice(first * self.ranks, stop * self.ranks)
        asked = (array[first:stop] for array in self[1:5])
        answers = self.places[own], self.picks, self.facts[own], self.values[own]
        return Sentences(self.scores, *asked, *answers)  # type: ignore[call-arg]


def as_assignments(picks: np.ndarray, count: int, variables: int) -> np.ndarray:
    """For so many sentences of one length, whose picks lie end to end."""
    chosen = np.zeros((count, variables), np.uint8)
    if len(picks):
        chosen.reshape(-1)[np.arange(0, chosen.size, chosen.size // len(picks)) + picks] = 1
    return chosen


@kernel
def _forbid_rivals(
    scores: AnyFloats,
    starts: Ints,
    widths: Ints,
    signs: Floats,
    lock_starts: Ints,
    locks: LimitList,
) -> None:
    """An invalid score stays, so that it is still refused."""
    for item in range(len(starts)):
        own, width = scores[starts[item] :], widths[item]
        for at in range(lock_starts[item], lock_starts[item + 1]):
            first = locks[at].cell // width * width
            for rival in range(first, first + width):
                if (
                    rival != locks[at].cell
                    and signs[item] * own[rival] <= MAX_OBJECTIVE_COEFFICIENT
                ):
                    own[rival] = -signs[item] * np.inf
