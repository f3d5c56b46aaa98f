"""Finding the class of every row in a batch, without a Python loop over the rows.

Rows whose constraint columns are equal byte for byte share a *layout*. Only one row of each
layout is validated and made canonical, and the result is remembered for later batches.
"""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import xxhash

from amortize_cli.base.arrays import Ints, Uint32s
from amortize_cli.base.jit import inlined, kernel, signed, subroutine, unsigned
from amortize_cli.base.vectors import are_equal
from amortize_cli.problem.constraints import Constraints

MEMO_BYTES = 16 << 20
COMPARED_AT_ONCE = 4096
_NO_WORDS = np.frombuffer(b"", np.uint32)


class Ragged(NamedTuple):
    """A list of numbers for each row. Each takes a multiple of 4 bytes."""

    values: np.ndarray
    offsets: np.ndarray
    present: np.ndarray | None = None  # False where the list is null; None if none is

    def row(self, index: int) -> np.ndarray | None:
        if self.present is not None and not self.present[index]:
            return None
        return self.values[self.offsets.item(index) : self.offsets.item(index + 1)]


class Layouts(NamedTuple):
    of_rows: np.ndarray
    firsts: np.ndarray  # the first row of each

    def refined(self, columns: list[Ragged], by_content: bool = True) -> Layouts:
        """Tell apart the rows whose lists differ, or only those whose lengths do."""
        layouts, found = self.of_rows.copy(), len(self.firsts)
        firsts = np.empty(len(layouts) + 1, np.int64)
        firsts[:found] = self.firsts
        for values, offsets, present in columns:
            if present is not None:
                counted = np.append(0, present.cumsum())
                found = refine_layouts(layouts, firsts, found, _NO_WORDS, counted, 0)
            words, width = (_words(values), values.itemsize // 4) if by_content else (_NO_WORDS, 0)
            found = refine_layouts(layouts, firsts, found, words, offsets, width)
        return Layouts(layouts, firsts[:found])


def group_layouts(offsets: np.ndarray, columns: list[Ragged]) -> Layouts:
    """Group the rows whose objectives, at these offsets, are as long and whose columns agree."""
    alike = Layouts(np.zeros(len(offsets) - 1, np.int64), np.zeros(1, np.int64))
    return alike.refined([Ragged(_NO_WORDS, offsets)], by_content=False).refined(columns)


def split_by(labels: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """Return the rows of each label that any has, in their order."""
    order = labels.argsort(kind="stable")
    return np.split(rows[order], np.diff(labels[order]).nonzero()[0] + 1) if len(rows) else []


def layout_keys(variables: np.ndarray, columns: dict[str, Ragged], rows: np.ndarray) -> list[bytes]:
    """For `rows` with so many variables, return a hash of the layout that holds in any batch."""
    types = " ".join(f"{name}{column.values.dtype.str}" for name, column in columns.items())
    seed, sizes = xxhash.xxh3_64_intdigest(types.encode()), [variables]
    pieces = []
    for values, offsets, present in columns.values():
        starts, stops = offsets[rows], offsets[rows + 1]
        sizes.append(
            stops - starts if present is None else np.where(present[rows], stops - starts, -1)
        )
        view = values.data
        pieces.append(
            [view[start:stop] for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)]
        )
    digest = xxhash.xxh3_128_digest
    return [
        digest(b"".join(map(digest, own)), seed)
        for own in zip(np.array(sizes, np.int64).T.copy(), *pieces, strict=True)
    ]


class LayoutMemo:
    """The canonical constraints of recently seen layouts."""

    def __init__(self) -> None:
        self._known: OrderedDict[Hashable, Constraints] = OrderedDict()
        self._nbytes = 0

    def find(self, key: Hashable) -> Constraints | None:
        known = self._known.get(key)
        if known is not None:
            self._known.move_to_end(key)
        return known

    def keep(self, key: Hashable, constraints: Constraints) -> Constraints:
        if (replaced := self._known.pop(key, None)) is not None:
            self._nbytes -= replaced.nbytes
        self._known[key] = constraints
        self._nbytes += constraints.nbytes
        while self._nbytes > MEMO_BYTES:
            self._nbytes -= self._known.popitem(last=False)[1].nbytes
        return constraints


def _words(values: np.ndarray) -> np.ndarray:
    return values.view(np.uint32)


@inlined
def _equal(words: np.ndarray, offsets: np.ndarray, width: int, a: int, b: int) -> bool:
    left, right = offsets[unsigned(a)], offsets[unsigned(b)]
    length = offsets[unsigned(a + 1)] - left
    if length != offsets[unsigned(b + 1)] - right:
        return False
    return are_equal(words, left * width, right * width, length * width)


@inlined
def _checksum(words: np.ndarray, first: int, count: int, seed: int) -> int:
    checksum = np.uint32(seed)
    for k in range(unsigned(count)):
        word = words[unsigned(first) + k]
        mixed = np.uint32(np.uint32(word ^ (word >> 19)) * np.uint32(0x9E3779B1))
        mixed = np.uint32(np.uint32(mixed ^ (mixed >> 15)) * np.uint32(2 * k + 1))
        checksum = np.uint32(checksum + mixed)
    return signed(checksum) * 0x61C88647 >> 16


@kernel
def refine_layouts(
    layouts: Ints,
    firsts: Ints,
    found: int,
    words: Uint32s,
    offsets: Ints,
    width: int,
) -> int:
    """Give a new layout to rows whose words are not those of their layout's first row."""
    if not len(layouts) or _is_uniform(words, offsets, width):
        return found
    row = _next_stray(layouts, firsts, words, offsets, width, 0)
    if row == len(layouts):
        return found
    size = 2
    while size < 2 * (len(layouts) - row):
        size *= 2
    table, parents = np.zeros(size, np.int32), np.empty(len(layouts), np.int32)
    while row < len(layouts):
        # The checksum only picks a slot; equality decides.
        parent, length = layouts[row], offsets[row + 1] - offsets[row]
        seed = parent + 1021 * length
        slot = _checksum(words, offsets[row] * width, length * width, seed) & (size - 1)
        while table[slot] and not (
            parents[table[slot]] == parent
            and _equal(words, offsets, width, firsts[table[slot]], row)
        ):
            slot = (slot + 1) & (size - 1)
        if not table[slot]:
            table[slot], parents[found], firsts[found] = found, parent, row
            found += 1
        layouts[row] = table[slot]
        row = _next_stray(layouts, firsts, words, offsets, width, row + 1)
    return found


@subroutine
def _is_uniform(words: np.ndarray, offsets: np.ndarray, width: int) -> bool:
    """Whether all rows are equal. Reading in four places at once doubles what memory delivers."""
    length, is_even = offsets[1] - offsets[0], True
    for row in range(len(offsets) - 1):
        is_even &= offsets[row + 1] - offsets[row] == length
    origin, period = offsets[0] * width, length * width
    count = offsets[-1] * width - origin - period
    if not is_even:
        return False
    quarter, difference = count // 4, np.uint32(0)
    for first in range(origin, origin + quarter, COMPARED_AT_ONCE):
        for k in range(unsigned(first), unsigned(min(first + COMPARED_AT_ONCE, origin + quarter))):
            for part in range(4):
                at = k + unsigned(part * quarter)
                difference = np.uint32(difference | (words[at] ^ words[at + unsigned(period)]))
        if difference:
            return False
    rest = origin + 4 * quarter
    return are_equal(words, rest, rest + period, count % 4)


@subroutine
def _next_stray(
    layouts: np.ndarray,
    firsts: np.ndarray,
    words: np.ndarray,
    offsets: np.ndarray,
    width: int,
    first: int,
) -> int:
    for row in range(first, len(layouts)):
        if not _equal(words, offsets, width, firsts[unsigned(layouts[unsigned(row)])], row):
            return row
    return len(layouts)
