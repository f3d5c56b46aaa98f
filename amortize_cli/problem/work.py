"""A matrix of objectives for one class, and the matrix of answers that grows beside it.

Every objective here is maximised, and `-inf` forbids a variable. A *program* is named by its
position in the matrix, and a *row* is always a constraint.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.jit import inlined

OPEN, OPTIMAL, FEASIBLE, INFEASIBLE, UNKNOWN, INVALID = range(6)
STATUSES = ("open", "optimal", "feasible", "infeasible", "unknown", "invalid")

FACTS = np.dtype(
    [
        ("scale", "f8"),  # the largest magnitude that is no mask
        ("tolerance", "f8"),  # the largest gap that still counts as optimal
        ("gap", "f8"),  # a proven limit on what any feasible assignment gains over `chosen`
        ("key", "i8"),  # the hash of the class_key, or 0
        ("status", "u1"),
        ("source", "u1"),
        ("has_answer", "?"),  # whether `chosen` has passed the check
        ("is_narrowed", "?"),  # by -inf or by limits, so that it says nothing of its class
        ("has_penalty", "?"),
        ("is_sharpened", "?"),
    ],
    align=True,
)
NO_LIMITS = np.zeros(0, np.int64)


class Limit(NamedTuple):
    """Tighter bounds for one program, on variable `cell` or on row `cell - variables`."""

    cell: int
    low: int
    high: int


class Work(NamedTuple):
    """Kernels take these fields as separate arguments: a named tuple is slow to pass."""

    objectives: np.ndarray  # programs x variables, float64
    sharpened: np.ndarray  # the same with dominant penalties forbidden: what methods optimise
    chosen: np.ndarray  # programs x variables, uint8
    facts: np.ndarray  # FACTS, by program
    limits: np.ndarray = NO_LIMITS  # where each program's limits start, then their three numbers

    @property
    def has_penalties(self) -> bool:
        return self.sharpened is not self.objectives

    def limited(self, limits: list[list[Limit]]) -> Work:
        """Return this work with some limits for each program. Its class's plans still serve."""
        lengths = [3 * len(own) for own in limits]
        self.facts["is_narrowed"] |= np.array(lengths, bool)
        numbers = [number for own in limits for limit in own for number in limit]
        starts = len(limits) + 1 + np.cumsum([0, *lengths])
        return self._replace(limits=np.append(starts, np.array(numbers, np.int64)))


class Offers(NamedTuple):
    """What a method has found for some programs. Each gap must be true; nothing else need be."""

    chosen: np.ndarray  # programs x variables, uint8. It may break the constraints
    gap: np.ndarray  # as in FACTS: inf if nothing is known, and -inf if nothing is feasible
    effort: float = 0.0  # counted, in about nanoseconds
    lp_calls: int = 0
    is_accepted: np.ndarray | None = None  # by the class's separators, if they have been asked

    @classmethod
    def single(cls, chosen: np.ndarray, gap: float, effort: float = 0.0) -> Offers:
        return cls(chosen[None], np.array([gap], np.float64), effort)


@inlined
def limits_of(limits: np.ndarray, program: int) -> np.ndarray:
    """Return the cell, low and high of each of a program's limits, end to end."""
    return limits[limits[program] : limits[program + 1]] if len(limits) else limits


def own_limits(work: Work, program: int) -> np.ndarray:
    return limits_of.py_func(work.limits, program)  # type: ignore[attr-defined]
