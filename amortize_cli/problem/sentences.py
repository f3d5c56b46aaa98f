"""Programs of one structure and any lengths, which a search answers without making classes.

Each word takes one of its options. Its *pick* is the number of that option.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.problem.work import FACTS


class Sentences(NamedTuple):
    scores: np.ndarray  # read-only, float32 or float64
    starts: np.ndarray  # where each objective starts in them
    lengths: np.ndarray  # in words
    signs: np.ndarray  # 1.0 to maximise, -1.0 to minimise
    constants: np.ndarray
    places: np.ndarray  # where each one's picks start
    picks: np.ndarray
    facts: np.ndarray  # FACTS. A sentence that is not proven stays OPEN
    values: np.ndarray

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
        count, scores = len(starts), scores.view()
        scores.flags.writeable = False  # One type, so that the loops are compiled once.
        signs = np.ones(count) if signs is None else signs
        constants = np.zeros(count) if constants is None else constants
        facts, values = np.zeros(count, FACTS), np.empty(count)
        return cls(scores, starts, lengths, signs, constants, places, picks, facts, values)

    @classmethod
    def in_matrix(
        cls, matrix: np.ndarray, programs: np.ndarray, words: int, sign: float
    ) -> Sentences:
        count, starts = len(programs), programs * matrix.shape[1]
        places, picks = np.arange(count) * words, np.zeros(count * words, np.int64)
        lengths, signs = np.full(count, words), np.full(count, sign)
        return cls.of(matrix.reshape(-1), starts, lengths, places, picks, signs)

    def between(self, first: int, stop: int) -> Sentences:
        """The answers to the part go to the whole."""
        shared = self.scores, self.picks
        return Sentences(
            *(own if any(own is s for s in shared) else own[first:stop] for own in self)
        )


def as_assignments(picks: np.ndarray, count: int, variables: int) -> np.ndarray:
    """For so many sentences of one length, whose picks lie end to end."""
    chosen = np.zeros((count, variables), np.uint8)
    if len(picks):
        chosen.reshape(-1)[np.arange(0, chosen.size, chosen.size // len(picks)) + picks] = 1
    return chosen
