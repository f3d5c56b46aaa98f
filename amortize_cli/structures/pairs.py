"""What the transitive relations share: variables for each pair i < j, and rows for each triple."""

from __future__ import annotations

import math
from abc import abstractmethod
from functools import partial

import numpy as np

from amortize_cli.problem.constraints import Rows, Separator, stacked
from amortize_cli.structures.base import Structure
from amortize_cli.structures.triangles import Pattern

# Above this many non-zeros the triangles are lazy. Stored plans rest on the stated rows, so a
# change needs a new MEANING_SEED.
MAX_STATED_NONZEROS = 100_000
# One wrong pair breaks many triangles, and a few of their rows mostly put it right.
ROWS_PER_PAIR = 8
# Masks are commonly -inf, or else -1e4 and beyond, which bfloat16 rounds to less.
MASK_SIZE = 9e3
# Fewer pairs may well all be masked on purpose.
LEAST_TELLING_PAIRS = 6


class Pairwise(Structure):
    """The pairs are in the condensed order of SciPy: (0, 1), (0, 2), ..., (1, 2), ..."""

    pattern: Pattern

    @abstractmethod
    def pair_rows(self, pairs: int) -> list[Rows]:
        """Return the rows that concern one pair each."""

    @abstractmethod
    def states_of(self, chosen: np.ndarray) -> np.ndarray:
        """Return the state of each pair, along the last axis."""

    @abstractmethod
    def pair_scores(self, scores: np.ndarray, is_pair: np.ndarray) -> np.ndarray:
        """Return a batch's scores, pair after pair."""

    def variables(self, length: int) -> int:
        return math.comb(length, 2) * self.pattern.width

    def length_of(self, variables: int) -> int | None:
        length = math.isqrt(2 * (variables // self.pattern.width)) + 1
        return length if self.variables(length) == variables else None

    def rows(self, length: int) -> Rows:
        triangles = self.pattern.all_rows(length if self._states_triangles(length) else 0)
        return stacked(*self.pair_rows(math.comb(length, 2)), triangles)

    def separator(self, length: int) -> Separator | None:
        return None if self._states_triangles(length) else partial(self._broken_rows, length)

    def objectives(self, scores: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sizes = lengths * (lengths - 1) // 2 * self.pattern.width
        values = self.pair_scores(scores, pairs_within(lengths, scores.shape[1]))
        return values.reshape(-1), sizes.cumsum() - sizes

    def place_of(self, variable: int, length: int) -> tuple[int, ...]:
        pair, within = divmod(variable, self.pattern.width)
        i, j = (int(ends[pair]) for ends in np.triu_indices(length, 1))
        return (i, j, within)[: len(self.shape(length))]

    def _states_triangles(self, length: int) -> bool:
        return math.comb(length, 3) * len(self.pattern.rows.data) <= MAX_STATED_NONZEROS

    def _broken_rows(self, length: int, chosen: np.ndarray) -> Rows | None:
        return self.pattern.broken_rows(self.states_of(chosen), length, ROWS_PER_PAIR)


def pairs_within(lengths: np.ndarray, longest: int) -> np.ndarray:
    """Mark each [item, i, j] with i < j < the item's length."""
    at = np.arange(longest)
    return (at[:, None] < at) & (at < lengths[:, None, None])


def is_masked(half: np.ndarray) -> bool:
    """Whether the scores on one side of the diagonal are all the same mask."""
    first = half.item(0) if half.size else 0.0
    return abs(first) >= MASK_SIZE and bool((half == first).all())


def holds_scores(half: np.ndarray) -> bool:
    """Whether any is other than 0, a mask or NaN."""
    return bool(((half != 0) & (np.abs(half) < MASK_SIZE)).any())
