"""Rows that repeat over each triangle i < j < k, whose sides are ij, jk and ik in that order."""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from amortize_cli.base.arrays import BoolCube, Bytes, IntMatrix, Ints
from amortize_cli.base.jit import inlined, kernel
from amortize_cli.problem.constraints import Constraints, Rows
from amortize_cli.structures.blocks import Term, block


class Pattern(NamedTuple):
    """The rows of one triangle. Each pair is in one *state*, and has `width` variables."""

    rows: Rows  # over the variables `side * width + v`
    width: int
    is_broken: np.ndarray  # by the states of the three sides, and the row
    is_any_broken: np.ndarray

    @classmethod
    def of(cls, coefficients: np.ndarray, upper: np.ndarray, states: np.ndarray) -> Pattern:
        """`coefficients` is [rows, sides, width]. `states` gives the variables of each state."""
        count, _, width = coefficients.shape
        flat, first = coefficients.reshape(count, 3 * width), np.zeros(1, np.int64)
        given = block(1, [Term(first, first, flat)], 0)._replace(upper=upper)
        # This joins opposite rows, such as the two of a total order.
        rows = Constraints(3 * width, given).rows
        count = len(rows.upper)
        dense = np.zeros((count, 3 * width), np.int8)
        dense[np.arange(count).repeat(np.diff(rows.indptr)), rows.indices] = rows.data
        ij, jk, ik = np.einsum("rsv,av->sar", dense.reshape(count, 3, width), np.int8(states))
        activity = ij[:, None, None] + jk[:, None] + ik
        is_broken = (activity < rows.lower) | (activity > rows.upper)
        return cls(rows, width, is_broken, is_broken.any(3))

    def all_rows(self, length: int) -> Rows:
        return Rows(*_placed(*self.rows, self.width, _all_places(length, len(self.rows.upper))))

    def broken_rows(self, states: np.ndarray, length: int, limit: int) -> Rows | None:
        """`states` has one for each pair. No pair gets into more than `limit` rows."""
        places = _broken_places(states, length, self.is_broken, self.is_any_broken, limit)
        return Rows(*_placed(*self.rows, self.width, places)) if len(places) else None


@inlined
def _pair(i: int, j: int, length: int) -> int:
    return i * (2 * length - i - 3) // 2 + j - 1


@inlined
def _note(places: np.ndarray, at: int, ij: int, jk: int, ik: int, row: int) -> int:
    """A *place* is the three sides of a triangle, and a row of the pattern."""
    places[at, 0], places[at, 1], places[at, 2], places[at, 3] = ij, jk, ik, row
    return at + 1


@kernel
def _all_places(length: int, rows: int) -> np.ndarray:
    places, count = np.empty((length * (length - 1) * (length - 2) // 6 * rows, 4), np.int64), 0
    for i in range(length):
        for j in range(i + 1, length):
            for k in range(j + 1, length):
                ij, jk, ik = _pair(i, j, length), _pair(j, k, length), _pair(i, k, length)
                for row in range(rows):
                    count = _note(places, count, ij, jk, ik, row)
    return places


@kernel
def _broken_places(
    states: Bytes,
    length: int,
    is_broken: Annotated[np.ndarray, np.bool_, 4],
    is_any_broken: BoolCube,
    limit: int,
) -> np.ndarray:
    places, count = np.empty((limit * len(states) // 3, 4), np.int64), 0
    uses = np.zeros(len(states), np.int32)
    for i in range(length):
        for j in range(i + 1, length):
            ij, from_i, from_j = _pair(i, j, length), _pair(i, 0, length), _pair(j, 0, length)
            suspects = is_any_broken[states[ij]]
            for k in range(j + 1, length):
                jk, ik = from_j + k, from_i + k
                if suspects[states[jk], states[ik]]:
                    for row in range(is_broken.shape[3]):
                        has_room = max(uses[ij], uses[jk], uses[ik]) < limit
                        if has_room and is_broken[states[ij], states[jk], states[ik], row]:
                            count = _note(places, count, ij, jk, ik, row)
                            uses[ij], uses[jk], uses[ik] = uses[ij] + 1, uses[jk] + 1, uses[ik] + 1
    return places[:count]


@kernel
def _placed(
    indptr: Ints,
    indices: Ints,
    data: Ints,
    lower: Ints,
    upper: Ints,
    width: int,
    places: IntMatrix,
) -> tuple[np.ndarray, ...]:
    count = len(places)
    starts = np.zeros(count + 1, np.int64)
    lows, highs = np.empty(count, np.int64), np.empty(count, np.int64)
    for at in range(count):
        row = places[at, 3]
        starts[at + 1] = starts[at] + indptr[row + 1] - indptr[row]
        lows[at], highs[at] = lower[row], upper[row]
    columns, values = np.empty(starts[count], np.int64), np.empty(starts[count], np.int64)
    for at in range(count):
        for to in range(starts[at], starts[at + 1]):
            entry = indptr[places[at, 3]] + to - starts[at]
            side, variable = divmod(indices[entry], width)
            columns[to], values[to] = places[at, side] * width + variable, data[entry]
    return starts, columns, values, lows, highs
