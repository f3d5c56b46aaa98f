"""The things that a conflict may consist of, in one numbering: rows, then locks, then masks."""

from __future__ import annotations

import numpy as np

from amortize_cli.api.explaining.rules import Rules
from amortize_cli.problem.constraints import Rows, stacked


class Members:
    """A subset of them is a Boolean for each."""

    def __init__(self, rules: Rules, locks: np.ndarray, masks: np.ndarray) -> None:
        self.rules, self._height = rules, rules.stated.height
        self._fixed = np.concatenate([np.sort(locks), masks])
        self._values = (np.arange(len(self._fixed)) < len(locks)).astype(np.int64)
        count, ones = len(self._fixed), np.ones(len(self._fixed), np.int64)
        fixings = Rows(np.arange(count + 1), self._fixed, ones, self._values, self._values)
        self.rows = stacked(rules.rows, fixings)
        self.owners = np.append(rules.owners, self._height + np.arange(count))

    def everything(self) -> np.ndarray:
        """All but the rows that always hold."""
        return self.subset(self.owners)

    def subset(self, members: np.ndarray) -> np.ndarray:
        marks = np.zeros(self._height + len(self._fixed), bool)
        marks[members] = True
        return marks

    def rows_of(self, subset: np.ndarray) -> Rows:
        return self.rows.where(subset[self.owners])

    def split(self, subset: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the numbers of its rows, and the variables of its locks and of its masks."""
        own, is_lock = subset[self._height :], self._values == 1
        rows = subset[: self._height].nonzero()[0]
        return rows, self._fixed[own & is_lock], self._fixed[own & ~is_lock]

    def without_rows(self, subset: np.ndarray) -> np.ndarray:
        return subset & (np.arange(len(subset)) >= self._height)

    def has_witness(self, subset: np.ndarray) -> bool:
        own = subset[self._height :]
        fixed, values = self._fixed[own], self._values[own]
        return any(
            not subset[broken].any() and (chosen[fixed] == values).all()
            for chosen, broken in self.rules.witnesses
        )
