"""Solving a class that has lazy rows: relaxations, each with the rows that the last one broke.

Every relaxation admits all that the class does. So its bounds hold for the class, and an answer
that is optimal for it is optimal for the class once the separators accept it.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from amortize_cli.base import clock
from amortize_cli.cache.context import Context, Learn, Turn
from amortize_cli.cache.known import KnownClass, Preparation
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.dive import easy_answer
from amortize_cli.problem.structure import Problem
from amortize_cli.problem.work import INFEASIBLE, OPEN, Work
from amortize_cli.proof.rounding import lead, sum_above
from amortize_cli.schedule.constants import EASY_ROUNDS, LAZY_PROGRAMS_AT_ONCE, OVERTIME_SHARE
from amortize_cli.schedule.deadlines import charge, overtime, seconds_left
from amortize_cli.schedule.funds import Allowance
from amortize_cli.schedule.pieces import turn_with
from amortize_cli.schedule.scheduler import Scheduler


def has_lazy_rows(known: KnownClass) -> bool:
    return bool(known.constraints.separators)


@dataclass
class Lazy:
    inner: Scheduler  # for the relaxations
    learn: Learn | None = None
    at_once: int = LAZY_PROGRAMS_AT_ONCE

    def take_turn(
        self, known: KnownClass, work: Work, programs: np.ndarray, allowance: Allowance
    ) -> Turn:
        piece = work.part(some := programs[: self.at_once])
        if limit := self.inner.context.settings.time_limit:
            piece.facts["seconds"] += OVERTIME_SHARE * limit  # kept back for an easy answer
        effort = self._solve(known, work, some, piece)
        _offer_easy_answers(known, piece, self.inner.context)
        return turn_with(piece, work, programs, effort, self.learn)

    def _solve(self, known: KnownClass, work: Work, some: np.ndarray, piece: Work) -> float:
        """Afterwards `has_answer` says whether the class itself admits what is chosen."""
        context, facts, effort = self.inner.context, piece.facts, 0.0
        pool, left = known.lazy_rows(context.counts), np.arange(len(some))
        standing = pool.standing
        relaxation = self._adopt(known, standing)
        try:
            while True:
                # An earlier answer still serves as a start. A bound may rest on other rows.
                facts["status"][left], facts["gap"][left] = OPEN, np.inf
                effort += self.inner.solve(relaxation, piece, left)
                context.pulse()
                began, left = clock.now(), left[facts["has_answer"][left]]
                is_rejected, rows = pool.broken_by(piece.chosen[left])
                left = left[is_rejected]
                facts["has_answer"][left] = False
                if context.settings.time_limit is not None:
                    left = left[seconds_left(context.settings, piece, left) > 0]
                if rows is None or not len(left):
                    return effort
                # A callback with a tolerance may have accepted what its later rows cut off.
                if len(held := left[work.facts["has_answer"][some[left]]]):
                    piece.chosen[held] = work.chosen[some[held]]
                    facts["has_answer"][held] = ~pool.broken_by(piece.chosen[held])[0]
                earlier, relaxation = (
                    relaxation,
                    self._adopt(known, pool.tightened(relaxation, rows)),
                )
                if earlier is not standing:
                    context.cache.forget(earlier)
                if context.settings.time_limit is not None:
                    charge(piece, left, clock.now() - began)
        finally:
            pool.review()
            for spent in {relaxation, standing} - {pool.standing}:
                context.cache.forget(spent)

    def _adopt(self, known: KnownClass, relaxation: Constraints) -> Constraints:
        """All relaxations of a class share their accounts, and what the simplex has learned."""
        cache = self.inner.context.cache
        if relaxation not in cache:
            own = cache.acquire(relaxation, 2)
            shared = known.kept("of relaxations") or known.keep(
                "of relaxations", (own.ledger, []), 0
            )
            own.ledger, own.preparations["simplex"] = shared[0], Preparation(scratches=shared[1])
            cache.release(own)
        return relaxation


def _offer_easy_answers(known: KnownClass, piece: Work, context: Context) -> None:
    """Where time ran out, dive instead of solving. Taking little breaks the fewest rows."""
    facts = piece.facts
    for program in (~facts["has_answer"] & (facts["status"] != INFEASIBLE)).nonzero()[0].tolist():
        pool, objective = known.lazy_rows(context.counts), piece.sharpened[program]
        relaxation = pool.standing.within(piece.limits.own(program))
        began, plain = clock.now(), np.where(objective > -np.inf, -1.0, -np.inf)
        for scores in (objective, plain) * EASY_ROUNDS:
            if (easy := easy_answer(Problem(relaxation), scores)) is None:
                break
            if (rows := pool.broken_by(easy[None])[1]) is None:
                loss = -lead(objective, easy, piece.chosen[program])[0]
                facts["gap"][program] = sum_above(facts["gap"].item(program), loss)
                piece.chosen[program], facts["has_answer"][program] = easy, True
                break
            if scores is plain and clock.now() - began > overtime(context.settings):
                break
            relaxation = relaxation.with_rows(rows)
