"""Programs that share a matrix and bring their own bounds.

Under `auto` they first go to the matrix's envelope, which costs no set-up for each. What is dear
there, and bounds that many programs have, get a class of their own like any other.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.envelope import Completion, Envelope, envelope_of
from amortize_cli.problem.layouts import LayoutMemo, Ragged, group_layouts, split_by
from amortize_cli.problem.limits import Limits
from amortize_cli.problem.stated import Stated
from amortize_cli.problem.work import FACTS, OPEN
from amortize_cli.schedule.constants import ENOUGH_FOR_OWN_CLASS
from amortize_cli.schedule.engine import Engine
from amortize_cli.schedule.matrix import solve_matrix
from amortize_cli.schedule.sentences import solve_with_search
from amortize_cli.schedule.sharing import threads_for, work_through


@dataclass
class Bounded:
    origin: Stated  # the matrix, with valid bounds of its own
    lower: np.ndarray  # programs x rows; none is NaN, or infinite on the wrong side
    upper: np.ndarray
    memo: LayoutMemo
    key: Hashable  # of the matrix and what completes it, in the memo
    complete: Completion | None = None
    may_share: bool = True  # not under a callback, whose rows may rest on the bounds

    def part(self, programs: np.ndarray) -> Bounded:
        return replace(self, lower=self.lower[programs], upper=self.upper[programs])

    def envelope(self) -> Envelope | None:
        earlier = self.memo.find(key := ("envelope", self.key))
        earlier = earlier if isinstance(earlier, Envelope) else None
        origin = earlier.origin if earlier else self.origin
        envelope = envelope_of(origin, self.lower, self.upper, earlier, self.complete)
        if envelope is not None and envelope is not earlier:
            self.memo.keep(key, envelope)
        return envelope

    def own_class(self, program: int) -> Constraints:
        bounds = self.lower[program], self.upper[program]
        key = self.key, *((side.dtype, side.tobytes()) for side in bounds)
        own = self.memo.find(key) or self.memo.keep(key, self.origin.within(*bounds).as_class())
        return self.complete(own) if self.complete else own

    def kinds(self) -> np.ndarray:
        """Number the programs so that those with equal bounds are alike."""
        if len(self.lower) < 2:
            return np.zeros(len(self.lower), np.int64)
        offsets = np.arange(len(self.lower) + 1) * self.lower.shape[1]
        sides = (side for side in (self.lower, self.upper) if side.strides[0])
        return group_layouts(offsets, [Ragged(side.ravel(), offsets) for side in sides]).of_rows

    def own_classes(self, programs: np.ndarray) -> Iterator[tuple[Constraints, np.ndarray]]:
        """Yield the class of each of their kinds of bounds, with its programs."""
        for own in split_by(self.part(programs).kinds(), programs):
            yield self.own_class(own.item(0)), own


def solve_bounded(
    engine: Engine,
    bounded: Bounded,
    matrix: np.ndarray,
    sign: float,
    locks: Limits,
    constant: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As `solve_matrix`, for objectives that are valid."""
    count, jobs, kinds = len(matrix), engine.context.jobs, bounded.kinds()
    rare = (np.bincount(kinds)[kinds] < ENOUGH_FOR_OWN_CLASS).nonzero()[0]
    found = np.zeros(matrix.shape, np.uint8), np.zeros(count, FACTS), np.empty((2, count))

    def note(programs: np.ndarray, answers: tuple[np.ndarray, ...]) -> None:
        found[0][programs], found[1][programs], found[2][:, programs] = answers

    some = bounded if len(rare) == count else bounded.part(rare)
    if (
        bounded.may_share
        and engine.takes_short_cuts
        and len(rare)
        and (envelope := some.envelope())
    ):
        limits = envelope.limits_for(some.lower, some.upper, locks.of(rare))
        if some is bounded:
            found = solve_matrix(engine, envelope, matrix, sign, limits, constant)
        else:
            note(rare, solve_matrix(engine, envelope, matrix[rare], sign, limits, constant))
    if not len(left := (found[1]["status"] == OPEN).nonzero()[0]):
        return found
    groups = split_by(kinds[left], left)

    def solve_group(at: int, stop: int) -> tuple[int, int]:
        programs, before = groups[at], engine.effort
        own, limits = bounded.own_class(programs.item(0)), locks.of(programs)
        note(programs, solve_with_search(engine, own, matrix[programs], sign, limits, constant))
        return at + 1, threads_for(jobs, engine.effort - before, 1, stop - at - 1, 0)

    work_through(jobs, solve_group, 0, len(groups))
    return found
