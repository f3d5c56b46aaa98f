"""What `Amortizer` returns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, overload

import numpy as np

from amortize_cli.problem.work import FEASIBLE, OPTIMAL, STATUSES, UNKNOWN
from amortize_cli.schedule.sources import source_names

# The assignments, the facts, and the values and bounds.
Found = tuple[np.ndarray, np.ndarray, np.ndarray]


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

    @property
    def active_names(self) -> list[str] | None:
        """The names of the variables at 1, under a prepared model."""
        names = getattr(self, "names", None)
        return None if names is None or self.active is None else [names[k] for k in self.active]


class _NamedSolution(Solution):
    """The names are no field, so that it unpacks as any `Solution` does."""

    names: Sequence[str]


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
        self,
        chosen: np.ndarray,
        facts: np.ndarray,
        values_and_bounds: np.ndarray,
        names: Sequence[Sequence[str] | None] = (),
        sizes: np.ndarray | None = None,
    ) -> None:
        """`names` and `sizes` are those of each program's variables."""
        self._chosen, self._facts, self._figures = chosen, facts, values_and_bounds
        self._names, self._sizes = names, sizes

    def __len__(self) -> int:
        return len(self._facts)

    @overload
    def __getitem__(self, row: int) -> Solution: ...
    @overload
    def __getitem__(self, row: slice) -> list[Solution]: ...
    def __getitem__(self, row: int | slice) -> Solution | list[Solution]:
        if isinstance(row, slice):
            return [self[at] for at in range(len(self))[row]]
        found = solution_at(self._chosen, self._facts, self._figures, row)
        if self._sizes is not None:
            found = found._replace(variables=self._sizes.item(row))
        if self._names and (names := self._names[row]) is not None:
            found = _NamedSolution(*found)
            found.names = names
        return found

    def __iter__(self) -> Iterator[Solution]:
        return (self[row] for row in range(len(self)))

    @cached_property
    def x(self) -> np.ndarray:
        """One 0-1 vector a row, all 0 where there is no answer. Shorter ones are padded with 0."""
        return self._chosen.astype(np.int64)

    @property
    def active_names(self) -> list[list[str] | None]:
        return [answer.active_names for answer in self]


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
