"""Dependency trees: every word has one head, and following heads leads to the root."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from amortize_cli.base.arrays import AnyFloats, Ints
from amortize_cli.base.errors import SettingsError
from amortize_cli.base.jit import inlined, kernel
from amortize_cli.base.vectors import copy
from amortize_cli.problem.constraints import Rows, Separator, stacked
from amortize_cli.structures.base import Structure
from amortize_cli.structures.blocks import one_for_each, sum_of

ROOT = 0


class Tree(Structure):
    """A spanning arborescence. Of n words, word `w` from 0 has the variables from `w * (n + 1)` on.

    They stand for its head: the root, then each word. A word's score for itself is ignored.
    Exactly one word takes the root, or with `many_roots` any number.
    """

    layout = "[words, words + 1], the root first"

    def __init__(self, many_roots: bool = False) -> None:
        if not isinstance(many_roots, bool | np.bool_):
            raise SettingsError(f"many_roots is {many_roots!r:.80}: use True or False")
        self.many_roots = bool(many_roots)

    def arguments(self) -> dict[str, Any]:
        return {"many_roots": True} if self.many_roots else {}

    def shape(self, length: int) -> tuple[int, ...]:
        return length, length + 1

    def variables(self, length: int) -> int:
        return length * (length + 1)

    def length_of(self, variables: int) -> int | None:
        length = math.isqrt(variables)
        return length if self.variables(length) == variables else None

    def rows(self, length: int) -> Rows:
        words = np.arange(length)
        roots = sum_of(words * (length + 1), length if self.many_roots else 1, min(length, 1))
        return stacked(one_for_each(length, length + 1), sum_of(words * (length + 2) + 1, 0), roots)

    def separator(self, length: int) -> Separator:
        return partial(_break_cycles, length)

    def objectives(self, scores: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return _without_padding(scores.reshape(-1), scores.shape[1], lengths)


@inlined
def is_tree(heads: np.ndarray, many_roots: bool, visits: np.ndarray) -> bool:
    """`visits` is room for a number for the root and for each word."""
    roots = 0
    for word in range(len(heads)):
        visits[word + 1], roots = 0, roots + (heads[word] == ROOT)
    visits[ROOT], holds = -1, many_roots or roots <= 1
    for start in range(1, len(heads) + 1):
        node = start
        while not visits[node]:
            visits[node], node = start, heads[node - 1]
        holds &= visits[node] != start
    return holds


def _break_cycles(length: int, chosen: np.ndarray) -> Rows | None:
    """Some word of each cycle must have its head elsewhere."""
    heads, visits, rows = [ROOT, *(chosen.nonzero()[0] % (length + 1)).tolist()], {ROOT: -1}, []
    for start in range(1, length + 1):
        node, path = start, []
        while node not in visits:
            path.append(node)
            visits[node], node = start, heads[node]
        if path and visits[node] == start:
            cycle = np.sort(path[path.index(node) :])
            rows.append(
                sum_of(((cycle[:, None] - 1) * (length + 1) + cycle).ravel(), len(cycle) - 1)
            )
    return stacked(*rows) if rows else None


@kernel
def _without_padding(
    scores: AnyFloats, longest: int, lengths: Ints
) -> tuple[np.ndarray, np.ndarray]:
    starts, total = np.empty(len(lengths), np.int64), 0
    for item in range(len(lengths)):
        starts[item], total = total, total + lengths[item] * (lengths[item] + 1)
    values = np.empty(total, scores.dtype)
    for item in range(len(lengths)):
        width = lengths[item] + 1
        for word in range(lengths[item]):
            to = starts[item] + word * width
            copy(scores, (item * longest + word) * (longest + 1), values, to, width)
            values[to + word + 1] = 0
    return values, starts
