"""The canonical form of `lower <= A y <= upper`, whose fingerprint names a class.

Rows are exact integers in lowest terms, with a positive first coefficient and bounds clipped to
what the row can reach. They are sorted, merged where their coefficients are equal, and dropped
where they always hold. Stored caches depend on this form: a change needs a new FINGERPRINT_SEED.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import xxhash

from amortize_cli.base.arrays import Ints
from amortize_cli.base.jit import inlined, kernel
from amortize_cli.problem.columns import pack_columns

if TYPE_CHECKING:
    from amortize_cli.problem.stated import Stated

FINGERPRINT_SEED = 1
# Stands for "no bound". The magnitudes in a row sum to a quarter of it at most.
UNBOUNDED = 1 << 62


class Rows(NamedTuple):
    """A CSR matrix with two bounds a row, all int64."""

    indptr: Ints
    indices: Ints
    data: Ints
    lower: Ints
    upper: Ints

    @classmethod
    def none(cls) -> Rows:
        empty = np.zeros(0, np.int64)
        return cls(np.zeros(1, np.int64), empty, empty, empty, empty)

    def where(self, stays: np.ndarray) -> Rows:
        lengths = self.indptr[1:] - self.indptr[:-1]
        own, indptr = stays.repeat(lengths), np.append(0, lengths[stays].cumsum())
        return Rows(indptr, self.indices[own], self.data[own], self.lower[stays], self.upper[stays])


# Gets an assignment that meets the stated rows. Returns rows of the class that it breaks, if any.
Separator = Callable[[np.ndarray], Rows | None]


class Constraints:
    """The feasible set of a class: `variables` 0-1 variables under canonical `rows`."""

    separators: tuple[Separator, ...] = ()  # the sources of lazy rows, which `rows` leaves out
    is_stored = True  # whether the fingerprint means the same to another process
    open_rows = 0  # so many of the last rows are bounded by each program: see `Envelope`
    stated: Stated | None = None  # the user's own rows, if `prepare` has kept them

    def __init__(self, variables: int, rows: Rows) -> None:
        self.variables = variables
        # One array, as each array adds to the cost of calling a compiled loop.
        self.packed = canonical_form(variables, *rows)
        self.fingerprint = xxhash.xxh3_128_digest(self.packed.data, FINGERPRINT_SEED)
        self.nbytes = self.packed.nbytes + 1000

    @property
    def rows(self) -> Rows:
        return unpack_rows.py_func(self.packed)  # type: ignore[attr-defined]

    @property
    def size(self) -> int:
        """Variables plus non-zeros: what the cost of a solve grows with."""
        return self.variables + self.packed.item(2 + self.packed.item(1))

    @cached_property
    def packed_columns(self) -> np.ndarray:
        return columns_of(self.packed)

    def with_rows(self, more: Rows) -> Constraints:
        """Lazy rows are left out, here and in the methods below."""
        return Constraints(self.variables, stacked(self.rows, more))

    def private(self, name: bytes, *separators: Separator) -> Constraints:
        """Return a class of this process alone, which shares nothing with one of another name."""
        own = copy.copy(self)
        own.fingerprint = xxhash.xxh3_128_digest(self.fingerprint + name)
        own.separators, own.is_stored = (*self.separators, *separators), False
        return own

    def away_from(self, chosen: np.ndarray, distance: int = 1) -> Constraints:
        """Return what differs from each row of `chosen` in at least so many variables."""
        count, variables = chosen.shape
        indptr, indices = np.arange(count + 1) * variables, np.tile(np.arange(variables), count)
        upper = chosen.sum(1, np.int64) - min(distance, variables + 1)
        signs = 2 * chosen.astype(np.int64).ravel() - 1
        return self.with_rows(Rows(indptr, indices, signs, np.full(count, -UNBOUNDED), upper))

    def within(self, locks: np.ndarray) -> Constraints:
        """Return the feasible set of a program that has these limits on its variables."""
        cells, lower, upper = (locks[name].copy() for name in ("cell", "low", "high"))
        return self.with_rows(Rows(np.arange(len(cells) + 1), cells, 0 * cells + 1, lower, upper))


def stacked(*blocks: Rows) -> Rows:
    if len(blocks) == 1:
        return blocks[0]
    indptr, entries = [blocks[0].indptr], len(blocks[0].data)
    for block in blocks[1:]:
        indptr.append(entries + block.indptr[1:])
        entries += len(block.data)
    _, *others = zip(*blocks, strict=True)
    return Rows(*map(np.concatenate, (indptr, *others)))


def pack_rows(variables: int, rows: Rows) -> np.ndarray:
    """Pack the rows as they are, in their order."""
    head = variables, len(rows.lower)
    return np.concatenate([head, rows.indptr, rows.lower, rows.upper, rows.indices, rows.data])


@inlined
def unpack_rows(packed: np.ndarray) -> Rows:
    lower, upper, indices = 3 + packed[1], 3 + 2 * packed[1], 3 + 3 * packed[1]
    data = (indices + len(packed)) // 2
    return Rows(
        packed[2:lower],
        packed[indices:data],
        packed[data:],
        packed[lower:upper],
        packed[upper:indices],
    )


@kernel
def columns_of(packed: Ints) -> np.ndarray:
    return pack_columns(packed[0], unpack_rows(packed), np.arange(packed[1]))


@kernel
def canonical_form(
    variables: int,
    indptr: Ints,
    indices: Ints,
    data: Ints,
    lower: Ints,
    upper: Ints,
) -> np.ndarray:
    """Return [variables, rows, indptr, lower, upper, indices, data] as one array."""
    count = len(lower)
    starts = np.zeros(count + 1, np.int64)
    columns, values = np.empty(len(data), np.int64), np.empty(len(data), np.int64)
    lows, highs = np.empty(count, np.int64), np.empty(count, np.int64)
    _sort_entries(variables, indptr, indices, data, columns, values)
    kept = 0
    for row in range(count):
        start = starts[kept]
        stop = _add_up_repeats(columns, values, indptr[row], indptr[row + 1], start)
        low, high, least, most = _lowest_terms(values, start, stop, lower[row], upper[row])
        if low > high:
            return _impossible(variables)
        if low > least or high < most:
            lows[kept], highs[kept] = low, high
            kept += 1
            starts[kept] = stop

    order = _sorted_rows(starts, columns, values, kept)
    distinct = entries = 0
    for row in order:
        last = order[max(distinct - 1, 0)]
        if distinct and _compare(starts, columns, values, last, row) == 0:
            lows[last], highs[last] = max(lows[last], lows[row]), min(highs[last], highs[row])
            if lows[last] > highs[last]:
                return _impossible(variables)
        else:
            order[distinct] = row
            distinct += 1
            entries += starts[row + 1] - starts[row]

    packed = np.zeros(3 + 3 * distinct + 2 * entries, np.int64)
    packed[0], packed[1] = variables, distinct
    at = 3 + 3 * distinct
    for position in range(distinct):
        row = order[position]
        packed[3 + position] = packed[2 + position] + starts[row + 1] - starts[row]
        packed[3 + distinct + position] = lows[row]
        packed[3 + 2 * distinct + position] = highs[row]
        for k in range(starts[row], starts[row + 1]):
            packed[at], packed[at + entries] = columns[k], values[k]
            at += 1
    return packed


@inlined
def _impossible(variables: int) -> np.ndarray:
    """The one form of every class with a row that cannot hold: 1 <= 0 <= 1."""
    packed = np.zeros(6, np.int64)
    packed[0], packed[1], packed[4], packed[5] = variables, 1, 1, 1
    return packed


@inlined
def _sort_entries(
    variables: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
) -> None:
    """Copy the entries with each row sorted by column, by a counting sort over all rows."""
    slot = np.zeros(variables + 1, np.int64)
    for column in indices:
        slot[column + 1] += 1
    for column in range(variables):
        slot[column + 1] += slot[column]
    entry_at, row_at = np.empty(len(data), np.int64), np.empty(len(data), np.int64)
    cursor = np.empty(len(indptr), np.int64)
    for row in range(len(indptr) - 1):
        cursor[row] = indptr[row]
        for k in range(indptr[row], indptr[row + 1]):
            entry_at[slot[indices[k]]], row_at[slot[indices[k]]] = k, row
            slot[indices[k]] += 1
    for position in range(len(data)):
        k, row = entry_at[position], row_at[position]
        columns[cursor[row]], values[cursor[row]] = indices[k], data[k]
        cursor[row] += 1


@inlined
def _add_up_repeats(columns: np.ndarray, values: np.ndarray, k: int, stop: int, to: int) -> int:
    """Move a sorted row down to `to`, summing repeated columns and dropping zeros."""
    while k < stop:
        column, total = columns[k], 0
        while k < stop and columns[k] == column:
            total += values[k]
            k += 1
        if total:
            columns[to], values[to] = column, total
            to += 1
    return to


@inlined
def _lowest_terms(
    values: np.ndarray, start: int, stop: int, low: int, high: int
) -> tuple[int, int, int, int]:
    """Divide a row in place; return its new bounds, and its least and greatest activity."""
    divisor = 0
    for k in range(start, stop):
        other = abs(values[k])
        while other and divisor != 1:
            divisor, other = other, divisor % other
    if divisor > 1:
        low, high = -(-low // divisor), high // divisor
        for k in range(start, stop):
            values[k] //= divisor
    sign = -1 if stop > start and values[start] < 0 else 1
    if sign < 0:
        low, high = -high, -low
    least = most = 0
    for k in range(start, stop):
        values[k] *= sign
        least += min(values[k], 0)
        most += max(values[k], 0)
    return max(low, least), min(high, most), least, most


@inlined
def _compare(starts: np.ndarray, columns: np.ndarray, values: np.ndarray, a: int, b: int) -> int:
    """Order rows by length, longest first, then by their entries."""
    length = starts[a + 1] - starts[a]
    difference = starts[b + 1] - starts[b] - length
    k = 0
    while not difference and k < length:
        difference = columns[starts[a] + k] - columns[starts[b] + k]
        if not difference:
            difference = values[starts[a] + k] - values[starts[b] + k]
        k += 1
    return difference


@inlined
def _sorted_rows(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, count: int
) -> np.ndarray:
    order, merged = np.empty(count, np.int64), np.empty(count, np.int64)
    for row in range(count):
        order[row] = row
    width = 1
    while width < count:
        for first in range(0, count, 2 * width):
            middle, stop = min(first + width, count), min(first + 2 * width, count)
            left, right = first, middle
            for to in range(first, stop):
                if right == stop or (
                    left < middle
                    and _compare(starts, columns, values, order[left], order[right]) <= 0
                ):
                    merged[to] = order[left]
                    left += 1
                else:
                    merged[to] = order[right]
                    right += 1
        order, merged = merged, order
        width *= 2
    return order
