"""What holds for single programs beside the rows of their class: locks, and bounds on rows."""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from amortize_cli.base.arrays import Ints
from amortize_cli.base.jit import inlined, kernel

LIMIT = np.dtype(
    [
        ("cell", "i8"),  # a variable, or `variables` plus the number of a row
        ("low", "i8"),
        ("high", "i8"),
        # The true bounds may be tighter by this. Methods need not care, but an answer stays clear.
        ("doubt", "i8"),
    ]
)
LimitList = Annotated[np.ndarray, LIMIT]
DROPPED = -1


class Limits(NamedTuple):
    """Program p has limits[starts[p]:starts[p + 1]]. Without any `starts`, none has any."""

    starts: Ints
    limits: LimitList

    @classmethod
    def of_locks(cls, variables: np.ndarray, offsets: np.ndarray) -> Limits:
        """Each program's stretch of `variables` must be 1."""
        if not len(variables):
            return NO_LIMITS
        limits = np.zeros(len(variables), LIMIT)
        limits["cell"], limits["low"], limits["high"] = variables, 1, 1
        return cls(offsets.astype(np.int64), limits)

    def between(self, first: int, stop: int) -> Limits:
        return Limits(self.starts[first : stop + 1], self.limits) if len(self.starts) else self

    def of(self, programs: np.ndarray, renumbered: np.ndarray | None = None) -> Limits:
        """`renumbered` gives each cell its new number, or DROPPED."""
        if not len(self.starts):
            return self
        own = Limits(*_select(*self, programs, programs[:0] if renumbered is None else renumbered))
        return own if len(own.limits) else NO_LIMITS

    def own(self, program: int) -> np.ndarray:
        return limits_of.py_func(*self, program)  # type: ignore[attr-defined]


NO_LIMITS = Limits(np.zeros(0, np.int64), np.zeros(0, LIMIT))


@inlined
def limits_of(starts: np.ndarray, limits: np.ndarray, program: int) -> np.ndarray:
    return limits[starts[program] : starts[program + 1]] if len(starts) else limits[:0]


@kernel
def _select(
    starts: Ints, limits: LimitList, programs: Ints, renumbered: Ints
) -> tuple[np.ndarray, np.ndarray]:
    most = 0
    for program in programs:
        most += starts[program + 1] - starts[program]
    new_starts, kept, count = np.zeros(len(programs) + 1, np.int64), np.empty(most, LIMIT), 0
    for at in range(len(programs)):
        for k in range(starts[programs[at]], starts[programs[at] + 1]):
            kept[count] = limits[k]
            if len(renumbered):
                kept[count].cell = renumbered[limits[k].cell]
            count += kept[count].cell != DROPPED
        new_starts[at + 1] = count
    return new_starts, kept[:count]
