"""How often solutions repeat: the numbers behind the paper's Figures 2 to 4."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

LONGEST_NGRAM = 10


class Redundancy(NamedTuple):
    """One entry for each distinct solution, the most frequent first."""

    sizes: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, sizes: np.ndarray, hashes: np.ndarray) -> Redundancy:
        """As in the paper, two answers are one solution if size and active variables agree."""
        pairs = np.stack([sizes.astype(np.int64), hashes.view(np.int64)], axis=1)
        distinct, counts = np.unique(pairs, axis=0, return_counts=True)
        order = np.argsort(-counts, kind="stable")
        return cls(distinct[order, 0], counts[order])

    @property
    def instances(self) -> int:
        return int(self.counts.sum())

    def by_size(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the sizes, the instances of each, and its distinct solutions."""
        sizes, which, solutions = np.unique(self.sizes, return_inverse=True, return_counts=True)
        return sizes, np.bincount(which, self.counts, len(sizes)).astype(np.int64), solutions

    def covering(self, share: float) -> int:
        """Return how few solutions answer `share` of the instances."""
        needed = int(self.counts.cumsum().searchsorted(share * self.instances)) + 1
        return min(needed, len(self.counts))


def solution_hashes(offsets: np.ndarray, active: np.ndarray) -> np.ndarray:
    """Hash each list of variables to 64 bits, as the sum of a SplitMix64 code for each."""
    codes = (active.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        codes = (codes ^ (codes >> np.uint64(shift))) * np.uint64(factor)
    sums = np.concatenate([np.zeros(1, np.uint64), codes.cumsum(dtype=np.uint64)])
    return np.diff(sums[offsets])


class Ngrams(NamedTuple):
    n: int
    occurrences: int  # overlapping ones too
    distinct: int


def tag_ngrams(lengths: np.ndarray, active: np.ndarray, tag_count: int) -> list[Ngrams]:
    """Count within each sentence. `active` has a variable for each word, sentence by sentence."""
    tags, starts = active % tag_count, np.arange(len(active))
    ends, numbers = lengths.cumsum().repeat(lengths), np.zeros(len(active), np.int64)
    found = []
    for n in range(1, min(lengths.max(initial=0), LONGEST_NGRAM) + 1):
        fits = starts + n <= ends
        starts, ends = starts[fits], ends[fits]
        # An n-gram is the number of its first n - 1 tags, and one more tag.
        codes = numbers[fits] * tag_count + tags[starts + n - 1]
        distinct, numbers = np.unique(codes, return_inverse=True)
        found.append(Ngrams(n, len(starts), len(distinct)))
    return found
