"""What `Amortizer` returns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, overload

import numpy as np

from amortize_cli.problem.work import FEASIBLE, OPTIMAL, STATUSES, UNKNOWN
from amortize_cli.schedule.sources import source_names


class Solution(NamedTuple):
    """One answer. The fields mean what the columns of `solutions.parquet` do."""

    status: str
    active: np.ndarray | None
    value: float | None
    bound: float | None
    source: str
    variables: int

    @property
    def x(self) -> np.ndarray | None:
        """The 0-1 vector."""
        if self.active is None:
            return None
        x = np.zeros(self.variables, np.int64)
        x[self.active] = 1
        return x


def solution_at(chosen: np.ndarray, facts: np.ndarray, figures: np.ndarray, row: int) -> Solution:
    status, code = facts["status"].item(row), facts["source"].item(row)
    source, variables = source_names()[code], chosen.shape[1]
    bound = figures.item(1, row) if status in (OPTIMAL, FEASIBLE, UNKNOWN) else None
    if status not in (OPTIMAL, FEASIBLE):
        return Solution(STATUSES[status], None, None, bound, source, variables)
    active, value = chosen[row].nonzero()[0], figures.item(0, row)
    return Solution(STATUSES[status], active, value, bound, source, variables)


class _Outcomes:
    _facts: np.ndarray
    _figures: np.ndarray

    @property
    def values(self) -> np.ndarray:
        """NaN where there is no answer."""
        return self._figures[0]

    @property
    def bounds(self) -> np.ndarray:
        return self._figures[1]

    @property
    def statuses(self) -> np.ndarray:
        return np.array(STATUSES)[self._facts["status"]]

    @property
    def sources(self) -> np.ndarray:
        return np.array(source_names())[self._facts["source"]]


class Solutions(_Outcomes, Sequence[Solution]):
    """The answers to a matrix of objectives: a sequence of `Solution`, and whole arrays."""

    def __init__(
        self, chosen: np.ndarray, facts: np.ndarray, values_and_bounds: np.ndarray
    ) -> None:
        self._chosen, self._facts, self._figures = chosen, facts, values_and_bounds

    def __len__(self) -> int:
        return len(self._facts)

    @overload
    def __getitem__(self, row: int) -> Solution: ...
    @overload
    def __getitem__(self, row: slice) -> list[Solution]: ...
    def __getitem__(self, row: int | slice) -> Solution | list[Solution]:
        if isinstance(row, slice):
            return [self[at] for at in range(len(self))[row]]
        return solution_at(self._chosen, self._facts, self._figures, row)

    def __iter__(self) -> Iterator[Solution]:
        return (self[row] for row in range(len(self)))

    @cached_property
    def x(self) -> np.ndarray:
        """One 0-1 vector a row, all 0 where there is no answer."""
        return self._chosen.astype(np.int64)


class Decoded(_Outcomes):
    """The answers to a padded batch. `labels` is -1 in the padding, and without an answer."""

    def __init__(
        self, labels: np.ndarray, facts: np.ndarray, values_and_bounds: np.ndarray
    ) -> None:
        self.labels, self._facts, self._figures = labels, facts, values_and_bounds

    def __len__(self) -> int:
        return len(self._facts)

    def __repr__(self) -> str:
        return (
            f"Decoded(labels={self.labels!r}, values={self.values!r}, statuses={self.statuses!r})"
        )
