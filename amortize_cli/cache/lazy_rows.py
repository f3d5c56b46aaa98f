"""The lazy rows that a class has met, and the assignments that its separators have accepted."""

from __future__ import annotations

from collections import Counter

import numpy as np

from amortize_cli.base.arrays import ByteMatrix, Ints
from amortize_cli.base.jit import kernel, unsigned
from amortize_cli.problem.constraints import Constraints, Rows, stacked
from amortize_cli.proof.feasibility import holds

# A row stands in every relaxation once it has been broken this often.
BREACHES_TO_STAND = 2
# The standing rows may have this many times the class's non-zeros, as each slows every solve.
STANDING_SHARE = 2
# They change only by this share or more, as their relaxation must then be made again.
STANDING_GROWTH = 0.125
# Checking more non-zeros than this would cost more than a separator. The least used then go.
MAX_NONZEROS = 1 << 15
MAX_ACCEPTED_BYTES, SET_ENTRY_BYTES = 1 << 20, 80


class LazyRows:
    def __init__(self, constraints: Constraints, counts: Counter[str]) -> None:
        self._constraints, self._counts = constraints, counts
        self._rows, self._breaches = Rows.none(), np.zeros(0, np.int64)
        self._accepted: set[bytes] = set()
        self._candidates = 0  # the rows that could have stood at the last review
        self.standing = self._relaxation(constraints.rows)

    @property
    def nbytes(self) -> int:
        accepted = len(self._accepted) * (self._constraints.variables // 8 + SET_ENTRY_BYTES)
        return accepted + sum(array.nbytes for array in self._rows) + self.standing.nbytes

    def broken_by(self, assignments: np.ndarray) -> tuple[np.ndarray, Rows | None]:
        """Tell which break a lazy row, and return such rows. They all meet the stated rows."""
        is_rejected, broken = _check(*self._rows, assignments, self._breaches)
        found = [self._rows.where(broken)] if is_rejected.any() else []
        new: dict[bytes, Rows] = {}
        for at in (~is_rejected).nonzero()[0].tolist():
            key = np.packbits(assignments[at]).tobytes()
            if key not in self._accepted and key not in new:
                if rows := self._separate(assignments[at]):
                    new[key] = rows
                elif len(self._accepted) * (len(key) + SET_ENTRY_BYTES) < MAX_ACCEPTED_BYTES:
                    self._accepted.add(key)
            is_rejected[at] = key in new
        if new:
            found += new.values()
            self._keep(stacked(*new.values()))
        return is_rejected, stacked(*found) if found else None

    def screen(self, assignments: np.ndarray) -> tuple[np.ndarray, Rows | None]:
        """Tell which the class admits. Only those that meet the stated rows go to a separator."""
        is_accepted = np.array([holds(self._constraints, chosen) for chosen in assignments], bool)
        is_rejected, rows = self.broken_by(assignments[is_accepted])
        is_accepted[is_accepted] = ~is_rejected
        return is_accepted, rows

    def tightened(self, relaxation: Constraints, rows: Rows) -> Constraints:
        return self._relaxation(stacked(relaxation.rows, rows))

    def review(self) -> None:
        """Let the rows that are broken most often stand, if enough new ones have come."""
        often = int(np.count_nonzero(self._breaches >= BREACHES_TO_STAND))
        if often > (1 + STANDING_GROWTH) * self._candidates:
            best = self._most_broken(BREACHES_TO_STAND, STANDING_SHARE * self._constraints.size)
            self.standing = self.tightened(self._constraints, self._rows.where(best))
            self._candidates = often

    def _relaxation(self, rows: Rows) -> Constraints:
        return Constraints(self._constraints.variables, rows).private(self._constraints.fingerprint)

    def _separate(self, chosen: np.ndarray) -> Rows | None:
        for separator in self._constraints.separators:
            self._counts["separations"] += 1
            if (rows := separator(chosen)) is not None:
                return rows
        return None

    def _keep(self, rows: Rows) -> None:
        most = max(MAX_NONZEROS, 2 * STANDING_SHARE * self._constraints.size)
        if len(self._rows.data) + len(self._breaches) > most:
            best = self._most_broken(1, most // 2)
            self._rows, self._breaches = self._rows.where(best), self._breaches[best]
            self._candidates = min(self._candidates, len(self._breaches) // 2)
        self._rows = stacked(self._rows, rows)
        self._breaches = np.append(self._breaches, np.ones(len(rows.lower), np.int64))

    def _most_broken(self, breaches: int, nonzeros: int) -> np.ndarray:
        """Mark the best of the rows with so many breaches, up to so many non-zeros."""
        sizes, stays = np.diff(self._rows.indptr) + 1, self._breaches >= breaches
        order = np.argsort(sizes / self._breaches, kind="stable")
        stays[order[(sizes * stays)[order].cumsum() > nonzeros]] = False
        return stays


@kernel
def _check(
    indptr: Ints,
    indices: Ints,
    data: Ints,
    lower: Ints,
    upper: Ints,
    assignments: ByteMatrix,
    breaches: Ints,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the assignments that break a row, and the rows that are broken."""
    is_rejected, is_broken = np.zeros(len(assignments), np.bool_), np.zeros(len(lower), np.bool_)
    for at in range(len(assignments)):
        chosen = assignments[at]
        for row in range(len(lower)):
            activity = 0
            for k in range(unsigned(indptr[row]), unsigned(indptr[row + 1])):
                activity += data[k] * chosen[unsigned(indices[k])]
            if not lower[row] <= activity <= upper[row]:
                is_rejected[at] = is_broken[row] = True
                breaches[row] += 1
    return is_rejected, is_broken
