"""A matrix of objectives for one class, and the matrix of answers that grows beside it.

Every objective here is maximised, and `-inf` forbids a variable. A *program* is named by its
position in the matrix, and a *row* is always a constraint.
"""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from amortize_cli.base.arrays import ByteMatrix, FloatMatrix, Ints
from amortize_cli.problem.limits import NO_LIMITS, LimitList, Limits

OPEN, OPTIMAL, FEASIBLE, INFEASIBLE, UNKNOWN, INVALID = range(6)
STATUSES = ("open", "optimal", "feasible", "infeasible", "unknown", "invalid")

FACTS = np.dtype(
    [
        ("scale", "f8"),  # the largest magnitude that is no mask
        ("tolerance", "f8"),  # the largest gap that still counts as optimal
        ("gap", "f8"),  # a proven limit on what any feasible assignment gains over `chosen`
        ("key", "i8"),  # the hash of the class_key, or 0
        ("constant", "f8"),  # what the value has beside the scores
        ("gap_share", "f4"),  # a gap of this share of the value is small enough to stop at
        ("seconds", "f4"),  # spent so far, if there is a time limit
        ("status", "u1"),
        ("source", "u1"),
        ("has_answer", "?"),  # whether `chosen` has passed the check
        ("is_narrowed", "?"),  # by -inf or by limits, so that it says nothing of its class
        ("has_penalty", "?"),
        ("is_sharpened", "?"),
        ("has_bonus", "?"),  # for a lock. The scale is then that of the bonus
        ("is_begun", "?"),  # whether it has had a stage for dear programs to itself
    ],
    align=True,
)
Facts = Annotated[np.ndarray, FACTS]
WorkArrays = tuple[FloatMatrix, FloatMatrix, ByteMatrix, Facts, Ints, LimitList]


class Work(NamedTuple):
    objectives: FloatMatrix  # programs x variables
    sharpened: FloatMatrix  # the same with dominant penalties forbidden: what methods optimise
    chosen: ByteMatrix
    facts: Facts  # by program
    limits: Limits = NO_LIMITS

    @property
    def has_penalties(self) -> bool:
        return self.sharpened is not self.objectives

    @property
    def arrays(self) -> WorkArrays:
        """Kernels take them as separate arguments, as a named tuple is slow to pass."""
        return *self[:4], *self.limits

    def part(self, programs: np.ndarray) -> Work:
        """Return a copy of some programs."""
        stated = self.objectives[programs]
        own = self.sharpened[programs] if self.has_penalties else stated
        return Work(
            stated, own, self.chosen[programs], self.facts[programs], self.limits.of(programs)
        )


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


class Lists(NamedTuple):
    """The best few assignments that a method has found for some programs, in any order.

    A gap limits what any feasible assignment that is not listed gains over the worst that is. It is
    -inf if there is no such assignment. As in `Offers`, nothing else need be true.
    """

    chosen: np.ndarray  # programs x places x variables, uint8
    counts: np.ndarray  # of the places that are filled
    gap: np.ndarray
    effort: float = 0.0

    @classmethod
    def blank(cls, programs: int, places: int, variables: int) -> Lists:
        chosen = np.zeros((programs, places, variables), np.uint8)
        return cls(chosen, np.zeros(programs, np.int64), np.full(programs, np.inf))
