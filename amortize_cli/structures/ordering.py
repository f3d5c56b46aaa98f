"""One relation for each pair, under a composition table, as between events in time."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from amortize_cli.base.errors import InputError
from amortize_cli.problem.constraints import Rows
from amortize_cli.structures.blocks import one_for_each
from amortize_cli.structures.pairs import LEAST_TELLING_PAIRS, Pairwise, holds_scores, is_masked
from amortize_cli.structures.triangles import Pattern

MAX_RELATIONS = 32
UNUSED = -1
Composition = Mapping[tuple[str, str], str | Iterable[str]]
# By their numbers: the relations of ij and jk, and those that they allow for ik.
Table = tuple[tuple[int, int, tuple[int, ...]], ...]
TOTAL_ORDER: tuple[tuple[str, ...], Table] = ("before", "after"), ((0, 0, (0,)), (1, 1, (1,)))
_EXAMPLE = "give a mapping such as {('before', 'before'): 'before'}"


class Ordering(Pairwise):
    """One relation for each pair i < j. Variable `pair * len(relations) + relation` says which.

    Only scores above the diagonal count, as the table does not name a relation's inverse.

    Parameters
    ----------
    relations
        In the order of the scores.
    composition
        For all i < j < k, maps the relations of (i, j) and (j, k) to the one or more that (i, k)
        may then have. A pair that is not listed allows all. A list of `[first, second, allowed]`
        serves too. Without it there must be two relations, which make a total order.
    """

    def __init__(
        self, relations: Iterable[str] = TOTAL_ORDER[0], composition: Composition | None = None
    ) -> None:
        self.relations = _relations(relations)
        if composition is None and len(self.relations) != 2:
            raise InputError(f"composition: {len(self.relations)} relations need one; {_EXAMPLE}")
        self._table = TOTAL_ORDER[1] if composition is None else _table(self.relations, composition)
        self.pattern = _pattern(len(self.relations), self._table)
        self.layout = f"[members, members, {len(self.relations)} relations]"

    def arguments(self) -> dict[str, Any]:
        names = self.relations
        if (names, self._table) == TOTAL_ORDER:
            return {}
        table = [[names[a], names[b], [names[c] for c in allowed]] for a, b, allowed in self._table]
        return {"relations": list(names), "composition": table}

    def shape(self, length: int) -> tuple[int, ...]:
        return length, length, len(self.relations)

    def labels_shape(self, length: int) -> tuple[int, ...]:
        return length, length

    def pair_rows(self, pairs: int) -> list[Rows]:
        return [one_for_each(pairs, len(self.relations))]

    def states_of(self, chosen: np.ndarray) -> np.ndarray:
        width = len(self.relations)
        by_pair = chosen.reshape(*chosen.shape[:-1], chosen.shape[-1] // width, width)
        return by_pair.argmax(-1).astype(np.uint8)

    def pair_scores(self, scores: np.ndarray, is_pair: np.ndarray) -> np.ndarray:
        upper = scores[is_pair]
        is_unused = len(upper) >= LEAST_TELLING_PAIRS and (is_masked(upper) or not upper.any())
        if is_unused and holds_scores(scores.swapaxes(1, 2)[is_pair]):
            raise InputError(
                f"scores: all above the diagonal are {upper.item(0):g}, and those below do not "
                "count; put the scores of each pair i < j at [i, j]"
            )
        return upper

    def labels_of(self, chosen: np.ndarray, length: int) -> np.ndarray:
        labels, members = np.full((len(chosen), length, length), UNUSED), np.arange(length)
        labels[:, members[:, None] < members] = self.states_of(chosen)
        return labels


def _relations(given: Any) -> tuple[str, ...]:
    is_listed = np.iterable(given) and not isinstance(given, str | set | frozenset)
    names = tuple(given) if is_listed else ()
    if not is_listed or not all(isinstance(name, str) for name in names):
        raise InputError("relations: give a list of strings, in the order of the scores")
    if not 2 <= len(names) <= MAX_RELATIONS:
        raise InputError(f"relations: there are {len(names):,}; give 2 to {MAX_RELATIONS}")
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"relations: {twice[0]!r} is listed twice; give each score its own")
    return names


def _table(relations: tuple[str, ...], composition: Any) -> Table:
    """Equal rules give equal tables, however they were written."""

    def number(name: Any) -> int:
        if not isinstance(name, str) or name not in relations:
            known = ", ".join(map(repr, relations))
            raise InputError(f"composition: {name!r:.80} is not a relation; use one of {known}")
        return relations.index(name)

    if isinstance(composition, Mapping):
        composition = [
            (*key, value) if isinstance(key, tuple) else key for key, value in composition.items()
        ]
    table: dict[tuple[int, int], tuple[int, ...]] = {}
    for entry in composition if isinstance(composition, list | tuple) else [composition]:
        if not isinstance(entry, list | tuple) or len(entry) != 3:
            raise InputError(f"composition: holds {entry!r:.80}; {_EXAMPLE}")
        first, second, allowed = entry
        if (key := (number(first), number(second))) in table:
            raise InputError(f"composition: {(first, second)!r} is listed twice; give it once")
        is_several = isinstance(allowed, Iterable) and not isinstance(allowed, str)
        table[key] = tuple(sorted(set(map(number, allowed if is_several else [allowed]))))
    return tuple((*key, table[key]) for key in sorted(table) if len(table[key]) < len(relations))


@lru_cache(64)
def _pattern(width: int, table: Table) -> Pattern:
    """One row for each forbidden box: at most two sides have a relation of the box."""
    is_forbidden = np.zeros((width,) * 3, bool)
    for first, second, allowed in table:
        is_forbidden[first, second] = ~np.isin(np.arange(width), allowed)
    boxes = _boxes(is_forbidden)
    # A pair has one relation, so the fewer of those inside and outside can speak for a side.
    is_flipped = 2 * boxes.sum(2) - boxes[:, :, 0] >= width
    coefficients = boxes.astype(np.int64) - is_flipped[:, :, None]
    return Pattern.of(coefficients, 2 - is_flipped.sum(1), np.eye(width, dtype=np.int64))


def _boxes(is_forbidden: np.ndarray) -> np.ndarray:
    """Cover the forbidden triples by products of three sets that cannot grow: [boxes, 3, width].

    The larger a box, the tighter its row.
    """
    boxes, is_left = [], is_forbidden.copy()
    for triple in np.argwhere(is_forbidden).tolist():
        if is_left[*triple]:
            box = np.eye(len(is_forbidden), dtype=bool)[triple]
            for side, others in ((2, (0, 1)), (1, (0, 2)), (0, (1, 2))):
                box[side] = True
                box[side] = is_forbidden[np.ix_(*box)].all(others)
            is_left[np.ix_(*box)] = False
            boxes.append(box)
    return np.array(boxes, bool).reshape(-1, 3, len(is_forbidden))
