"""Partitions, as in coreference and correlation clustering."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from amortize_cli.base.errors import InputError
from amortize_cli.problem.constraints import Rows
from amortize_cli.structures.pairs import LEAST_TELLING_PAIRS, Pairwise, holds_scores, is_masked
from amortize_cli.structures.triangles import Pattern

# What the sums of an item's two halves may lose in all, within the room that `optimal` leaves.
# Below this size they always keep to that.
MAX_LOST, ALWAYS_PRECISE = 2e-7, 100.0


class Clusters(Pairwise):
    """A partition. The variable of a pair i < j is 1 if both are in one cluster.

    In a square of scores, a pair earns the sum of `[i, j]` and `[j, i]`. So either half may hold
    the scores, with 0 in the other, or both may. The diagonal is ignored.
    """

    layout = "[members, members]"

    def __init__(self) -> None:
        self.pattern = _pattern()

    def arguments(self) -> dict[str, Any]:
        return {}

    def shape(self, length: int) -> tuple[int, ...]:
        return length, length

    def pair_rows(self, pairs: int) -> list[Rows]:
        return []

    def states_of(self, chosen: np.ndarray) -> np.ndarray:
        return chosen.astype(np.uint8)

    def pair_scores(self, scores: np.ndarray, is_pair: np.ndarray) -> np.ndarray:
        upper, lower = scores[is_pair], scores.swapaxes(1, 2)[is_pair]
        for side, half, other in (("above", upper, lower), ("below", lower, upper)):
            if len(half) >= LEAST_TELLING_PAIRS and is_masked(half) and holds_scores(other):
                raise InputError(
                    f"scores: all {side} the diagonal are {half[0]:g}, and a pair earns [i, j] + "
                    "[j, i]; fill the unused half with 0"
                )
        with np.errstate(over="ignore", invalid="ignore"):
            sums = np.add(upper, lower, dtype=np.float64)
        if (is_nan := np.isnan(sums)).any():
            item, i, j = np.argwhere(is_pair)[is_nan.argmax()].tolist()
            raise InputError(
                f"scores: entries {[item, i, j]} and {[item, j, i]} add up to NaN; "
                "use numbers, and 0 in an unused half"
            )
        if (np.abs(sums) > ALWAYS_PRECISE).any():
            _refuse_lost_digits(upper, lower, sums, np.argwhere(is_pair))
        return sums

    def labels_of(self, chosen: np.ndarray, length: int) -> np.ndarray:
        """Clusters are numbered from 0, in the order of their first members."""
        members = np.arange(length)
        is_linked = np.tile(members[:, None] == members, (len(chosen), 1, 1))
        is_linked[:, members[:, None] < members] = chosen
        first = is_linked.argmax(1)
        return np.take_along_axis((first == members).cumsum(1) - 1, first, 1)


def _refuse_lost_digits(
    upper: np.ndarray, lower: np.ndarray, sums: np.ndarray, places: np.ndarray
) -> None:
    """A bonus in one half must not swallow the score in the other."""
    sizes = np.abs([upper, lower])
    larger, smaller = np.where(sizes[0] >= sizes[1], [upper, lower], [lower, upper])
    with np.errstate(invalid="ignore"):
        lost = np.where(np.isfinite(sums), np.abs(larger - sums + smaller), 0.0)
    items, modest = places[:, 0], np.zeros(places[-1, 0] + 1)
    np.maximum.at(modest, items, np.where(np.abs(sums) <= ALWAYS_PRECISE, np.abs(sums), 0))
    allowed = MAX_LOST * np.where(modest > 0, np.minimum(modest, 1), 1)
    if (is_blurred := np.bincount(items, lost) > allowed).any():
        item, i, j = places[(lost * is_blurred[items]).argmax()].tolist()
        raise InputError(
            f"scores: entries {[item, i, j]} and {[item, j, i]} lose digits in their sum; "
            "put 0 beside a bonus or a mask, or mask with -inf"
        )


@cache
def _pattern() -> Pattern:
    """Any two sides of a triangle imply the third."""
    signs = 1 - 2 * np.eye(3, dtype=np.int64)
    return Pattern.of(signs[:, :, None], np.ones(3, np.int64), np.array([[0], [1]]))
