"""Programs that share a matrix and differ in bounds: one class that leaves those rows open."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import xxhash

from amortize_cli.base.jit import kernel
from amortize_cli.problem.constraints import UNBOUNDED, Constraints, Rows, pack_rows, stacked
from amortize_cli.problem.limits import LIMIT, Limits, limits_of
from amortize_cli.problem.numbers.sliding_rows import SLIDING, sliding_row, upper_bound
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
    is_open = _differs(lower, own_lower) | _differs(upper, own_upper)
    if earlier is not None:
        is_open[earlier.numbers] = True
        if np.count_nonzero(is_open) == earlier.open_rows:
            return earlier
    numbers, blocks, how = is_open.nonzero()[0], [], []
    for row in numbers.tolist():
        entries = slice(*origin.indptr[row : row + 2])
        if (sliding := sliding_row(origin.data[entries])) is None:
            return None
        blocks.append(_open_row(origin.indices[entries], sliding[0]))
        how.append(sliding[1])
    closed = _without(origin, is_open).as_class()
    closed = complete(closed) if complete else closed
    return Envelope(origin, numbers, closed, stacked(Rows.none(), *blocks), np.array(how, SLIDING))


def _differs(bounds: np.ndarray, own: np.ndarray) -> np.ndarray:
    """One value may be read otherwise in another type, or be another integer in a float."""
    is_alike = bounds.dtype == own.dtype or (own == np.rint(own)) & (abs(own) < 2**24)
    return (bounds != own).any(0) | ~(is_alike | np.isinf(own))


def _without(origin: Stated, is_dropped: np.ndarray) -> Stated:
    given = (
        origin.indptr,
        origin.indices,
        origin.data,
        origin.bounds("lower"),
        origin.bounds("upper"),
    )
    return Stated(origin.variables, *Rows(*given).where(~is_dropped))


def _open_row(columns: np.ndarray, weights: np.ndarray) -> Rows:
    variables, places = np.unique(columns, return_inverse=True)
    summed = np.zeros(len(variables), np.int64)
    np.add.at(summed, places, weights)
    variables, summed = variables[summed != 0].astype(np.int64), summed[summed != 0]
    reach = summed[summed < 0].sum(keepdims=True), summed[summed > 0].sum(keepdims=True)
    return Rows(np.array([0, len(summed)]), variables, summed, *reach)


@kernel
def _limits(
    first_cell: int,
    how: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    are_single: np.ndarray,
    lock_starts: np.ndarray,
    locks: np.ndarray,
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
