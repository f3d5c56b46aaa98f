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
        return cls(Rows.none(), np.zeros(0))

    def with_cuts(self, cuts: Rows) -> Pool:
        return Pool(stacked(self.rows, cuts), np.append(self.merits, np.zeros(len(cuts.lower))))

    def aged(self, are_tight: np.ndarray, most_entries: int) -> Pool:
        """Keep the tight cuts first, and then others by their merit."""
        rows, merits = self.rows, FADING * self.merits + are_tight
        lengths, order = rows.indptr[1:] - rows.indptr[:-1], np.lexsort((-merits, ~are_tight))
        stays = merits > LEAST_MERIT
        stays[order[lengths[order].cumsum() > most_entries]] = False
        return Pool(rows.where(stays), merits[stays])
