"""Every partition and ordering of a few members, in the form of `decode`'s labels."""

import itertools
from functools import cache

import numpy as np

from amortize_cli.structures import Ordering

RELATIONS = ["before", "after", "equal", "vague"]
COMPOSITION = {
    pair: known
    for known in RELATIONS[:3]
    for pair in [(known, known), (known, "equal"), ("equal", known)]
}
TEMPORAL = Ordering(RELATIONS, COMPOSITION)


@cache
def partitions(length):
    if not length:
        return [()]
    shorter = partitions(length - 1)
    return [(*one, last) for one in shorter for last in range(max(one, default=-1) + 2)]


@cache
def permutations(length):
    ranks = np.array([*itertools.permutations(range(length))])
    return np.where(np.tri(length), -1, ranks[:, :, None] > ranks[:, None])


@cache
def relatings(length):
    """All that TEMPORAL allows."""
    pairs, found = list(itertools.combinations(range(length), 2)), []
    for choice in itertools.product(RELATIONS, repeat=len(pairs)):
        of = dict(zip(pairs, choice, strict=True))
        triples = itertools.combinations(range(length), 3)
        if all(COMPOSITION.get((of[i, j], of[j, k]), of[i, k]) == of[i, k] for i, j, k in triples):
            found.append(labels := np.full((length, length), -1))
            labels[np.triu_indices(length, 1)] = [*map(RELATIONS.index, choice)]
    return np.array(found)
