"""Programs that share a matrix and differ in bounds: one class that leaves those rows open."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated

import numpy as np
import xxhash

from amortize_cli.base.arrays import Bools, FloatMatrix, Ints
from amortize_cli.base.jit import kernel
from amortize_cli.problem.constraints import UNBOUNDED, Constraints, Rows, pack_rows, stacked
from amortize_cli.problem.limits import LIMIT, LimitList, Limits, limits_of
from amortize_cli.problem.numbers.sliding_rows import (
    MAX_WHOLE_SINGLE,
    SLIDING,
    are_whole,
    sliding_rows,
    upper_bound,
)
from amortize_cli.problem.stated import Stated

# Adds a structure's rows to a class of the user's.
Completion = Callable[[Constraints], Constraints]


class Envelope(Constraints):
    """It admits all that any bounds on its open rows do. Each program brings its own as limits.

    Those rows follow the canonical others. Nothing that is proven here is kept.
    """

    is_stored = False

    def __init__(
        self, origin: Stated, numbers: np.ndarray, closed: Constraints, open_: Rows, how: np.ndarray
    ) -> None:
        self.origin, self.numbers, self._how = origin, numbers, how
        self.variables, self.open_rows = closed.variables, len(numbers)
        self.separators = closed.separators
        self.packed = pack_rows(closed.variables, stacked(closed.rows, open_))
        self.fingerprint = xxhash.xxh3_128_digest(closed.fingerprint + self.packed.tobytes())
        self.nbytes = 2 * self.packed.nbytes + 1000

    def limits_for(self, lower: np.ndarray, upper: np.ndarray, locks: Limits) -> Limits:
        """Take the bounds of all the user's rows, by program. The limits include the `locks`."""
        first_cell = self.variables + self.packed.item(1) - self.open_rows
        low, high = (
            np.array(side[:, self.numbers], np.float64, order="C") for side in (lower, upper)
        )
        are_single = np.array([lower.dtype == np.float32, upper.dtype == np.float32])
        return Limits(*_limits(first_cell, self._how, low, high, are_single, *locks))


def envelope_of(
    origin: Stated,
    lower: np.ndarray,
    upper: np.ndarray,
    earlier: Envelope | None = None,
    complete: Completion | None = None,
) -> Envelope | None:
    """Open the rows on which any program differs from `origin`, if they can be read apart."""
    own_lower, own_upper = origin.bounds("lower"), origin.bounds("upper")
    if any(side.dtype.kind not in "fiu" for side in (lower, upper, own_lower, own_upper)):
        return None
    is_open = _differs(origin, lower, own_lower) | _differs(origin, upper, own_upper)
    if earlier is not None:
        is_open[earlier.numbers] = True
        if np.count_nonzero(is_open) == earlier.open_rows:
            return earlier
    rows = Rows(origin.indptr, origin.indices, origin.data, own_lower, own_upper)
    indptr, indices, data, _, _ = rows.where(is_open)
    if (sliding := sliding_rows(indptr, data)) is None:
        return None
    closed = Stated(origin.variables, *rows.where(~is_open)).as_class()
    closed = complete(closed) if complete else closed
    open_ = _unbounded(origin.variables, indptr, indices, sliding[0])
    return Envelope(origin, is_open.nonzero()[0], closed, open_, sliding[1])


def _differs(origin: Stated, bounds: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Unless it is all whole, a row may be read otherwise under a bound of another type."""
    differs = (bounds != own).any(0)
    if bounds.dtype != own.dtype:
        is_plain = (own == np.rint(own)) & (abs(own) < MAX_WHOLE_SINGLE)
        is_plain[
            origin.indptr.searchsorted((~are_whole(origin.data)).nonzero()[0], "right") - 1
        ] = False
        differs |= ~is_plain & np.isfinite(own)
    return differs


def _unbounded(
    variables: int, indptr: np.ndarray, columns: np.ndarray, weights: np.ndarray
) -> Rows:
    """Sort and add up the entries of each row, and bound it by what it can reach."""
    height = len(indptr) - 1
    cells = np.arange(height).repeat(np.diff(indptr)) * variables + columns.astype(np.int64)
    cells, places = np.unique(cells, return_inverse=True)
    summed = np.bincount(places, weights).astype(np.int64)  # exact, as the sums are small
    (owners, columns), summed = np.divmod(cells[summed != 0], variables or 1), summed[summed != 0]
    least, most = (
        np.bincount(owners, side(summed, 0), height).astype(np.int64)
        for side in (np.minimum, np.maximum)
    )
    return Rows(owners.searchsorted(np.arange(height + 1)), columns, summed, least, most)


@kernel
def _limits(
    first_cell: int,
    how: Annotated[np.ndarray, SLIDING],
    lower: FloatMatrix,
    upper: FloatMatrix,
    are_single: Bools,
    lock_starts: Ints,
    locks: LimitList,
) -> tuple[np.ndarray, np.ndarray]:
    """Each side is a limit of its own, as it has its own doubt."""
    room = lock_starts[-1] - lock_starts[0] if len(lock_starts) else 0
    starts, limits = np.zeros(len(lower) + 1, np.int64), np.empty(room + 2 * lower.size, LIMIT)
    count = 0
    for program in range(len(lower)):
        own = limits_of(lock_starts, locks, program)
        for at in range(len(own)):
            limits[count], count = own[at], count + 1
        for row in range(len(how)):
            for side in range(2):
                bound = upper[program, row] if side else -lower[program, row]
                if bound < np.inf:
                    limit, count = limits[count], count + 1
                    most, limit.doubt = upper_bound(how[row], bound, are_single[side])
                    limit.cell = first_cell + row
                    limit.low, limit.high = (-UNBOUNDED, most) if side else (-most, UNBOUNDED)
        starts[program + 1] = count
    return starts, limits[:count]
