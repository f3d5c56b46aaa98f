"""What the programs of one class share in an explanation: their rows, read into integers once."""

from __future__ import annotations

from collections import deque
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from amortize_cli.api.classes import Callback
from amortize_cli.problem.constraints import Rows, stacked
from amortize_cli.problem.stated import Stated
from amortize_cli.structures.base import Structured

MAX_WITNESSES = 16


class Witness(NamedTuple):
    """An assignment that the structure and the callback accept."""

    chosen: np.ndarray
    broken: np.ndarray  # the numbers of the user's rows that it breaks


class Rules:
    """`stated` must be valid. `structure` is bare. Its rules and the lazy rows always hold."""

    def __init__(
        self, stated: Stated, structure: Structured | None = None, lazy: Callback | None = None
    ) -> None:
        self.stated, self.structure, self.lazy = stated, structure, lazy
        self.variables = stated.variables
        # One of the user's rows may be no integer row, or several.
        self.rows, self.owners = _integer_rows(stated)
        self.lazy_rows = Rows.none()  # those that the callback has returned
        self.witnesses: deque[Witness] = deque(maxlen=MAX_WITNESSES)

    @cached_property
    def structure_rows(self) -> Rows:
        """Those that it states, and then those that its separator has returned."""
        return Rows.none() if self.structure is None else self.structure.rows

    def has_solution(self, locks: np.ndarray, masks: np.ndarray) -> bool:
        """Whether an assignment found earlier meets all rows under these locks and masks."""
        return any(
            not len(broken) and chosen[locks].all() and not chosen[masks].any()
            for chosen, broken in self.witnesses
        )

    def accepts(self, chosen: np.ndarray, asks_lazy: bool = True) -> bool:
        """Put an assignment that meets the rows known so far to the sources of further ones."""
        for separator in self.structure.separators if self.structure else ():
            if (rows := separator(chosen)) is not None:
                self.structure_rows = stacked(self.structure_rows, rows)
                return False
        if self.lazy is not None and not asks_lazy:
            return True
        broken = self.owners[are_broken(self.rows, chosen)]
        if self.lazy is not None and (rows := _ask(self.lazy, chosen, broken)) is not None:
            self.lazy_rows = stacked(self.lazy_rows, rows)
            return False
        self.witnesses.appendleft(Witness(chosen, broken))
        return True


def are_broken(rows: Rows, chosen: np.ndarray) -> np.ndarray:
    # The running sum may wrap around, but the differences are exact.
    activity = np.diff(np.append(0, (rows.data * chosen[rows.indices]).cumsum())[rows.indptr])
    return (activity < rows.lower) | (activity > rows.upper)


def _ask(lazy: Callback, chosen: np.ndarray, broken: np.ndarray) -> Rows | None:
    try:
        return lazy(chosen, meets_rows=not len(broken))
    except Exception as error:
        if len(broken):
            error.add_note(f"explain leaves rows out: this x breaks constraint {broken[0]}")
        raise


def _integer_rows(stated: Stated) -> tuple[Rows, np.ndarray]:
    """Give each row variables of its own, so that its canonical form still tells which it is."""
    width = max(stated.variables, 1)
    owners = np.repeat(np.arange(stated.height), np.diff(stated.indptr))
    cells, indices = np.unique(owners * width + stated.indices, return_inverse=True)
    apart = replace(stated, variables=len(cells), indices=indices)
    rows = apart.as_class().rows
    if _cannot_hold(rows):
        return rows, np.array([_first_impossible(apart)])
    own = cells[rows.indices]
    return rows._replace(indices=own % width), own[rows.indptr[:-1]] // width


def _cannot_hold(rows: Rows) -> bool:
    return len(rows.lower) > 0 and not len(rows.data)


def _first_impossible(apart: Stated) -> int:
    first, stop = 0, apart.height
    while stop - first > 1:
        middle = (first + stop) // 2
        entries, indptr = slice(*apart.indptr[[first, middle]]), apart.indptr[first : middle + 1]
        matrix = indptr - indptr[0], apart.indices[entries], apart.data[entries]
        lower, upper = apart.bounds("lower")[first:middle], apart.bounds("upper")[first:middle]
        half = Stated(apart.variables, *matrix, lower, upper)
        first, stop = (first, middle) if _cannot_hold(half.as_class().rows) else (middle, stop)
    return first
