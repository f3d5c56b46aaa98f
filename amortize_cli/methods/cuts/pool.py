"""The cuts that a class keeps: those that have lately been tight in its programs' LPs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.problem.constraints import Rows, stacked

# A cut's merit fades by this factor with each program, and gains 1 where it is tight.
FADING, LEAST_MERIT = 0.95, 0.1


class Pool(NamedTuple):
    rows: Rows
    merits: np.ndarray

    @classmethod
    def empty(cls) -> Pool:
        none = np.zeros(0, np.int64)
        return cls(Rows(np.zeros(1, np.int64), none, none, none, none), np.zeros(0))

    def with_cuts(self, cuts: Rows) -> Pool:
        return Pool(stacked(self.rows, cuts), np.append(self.merits, np.zeros(len(cuts.lower))))

    def aged(self, are_tight: np.ndarray, most_entries: int) -> Pool:
        """Keep the tight cuts first, and then others by their merit."""
        rows, merits = self.rows, FADING * self.merits + are_tight
        lengths, order = rows.indptr[1:] - rows.indptr[:-1], np.lexsort((-merits, ~are_tight))
        stays = merits > LEAST_MERIT
        stays[order[lengths[order].cumsum() > most_entries]] = False
        own, indptr = stays.repeat(lengths), np.append(0, lengths[stays].cumsum())
        kept = Rows(indptr, rows.indices[own], rows.data[own], rows.lower[stays], rows.upper[stays])
        return Pool(kept, merits[stays])
