"""Partitions, as in coreference and correlation clustering."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from amortize_cli.base.errors import InputError
from amortize_cli.problem.constraints import Rows
from amortize_cli.structures.pairs import Pairwise, holds_scores, is_masked
from amortize_cli.structures.triangles import Pattern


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
            if is_masked(half) and holds_scores(other):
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
        return sums

    def labels_of(self, chosen: np.ndarray, length: int) -> np.ndarray:
        """Clusters are numbered from 0, in the order of their first members."""
        members = np.arange(length)
        is_linked = np.tile(members[:, None] == members, (len(chosen), 1, 1))
        is_linked[:, members[:, None] < members] = chosen
        first = is_linked.argmax(1)
        return np.take_along_axis((first == members).cumsum(1) - 1, first, 1)


@cache
def _pattern() -> Pattern:
    """Any two sides of a triangle imply the third."""
    signs = 1 - 2 * np.eye(3, dtype=np.int64)
    return Pattern.of(signs[:, :, None], np.ones(3, np.int64), np.array([[0], [1]]))
