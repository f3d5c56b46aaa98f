"""Solving a class that has lazy rows: relaxations, each with the rows that the last one broke.

Every relaxation admits all that the class does. So its bounds hold for the class, and an answer
that is optimal for it is optimal for the class once the separators accept it.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from amortize_cli.cache.context import Learn, Turn
from amortize_cli.cache.known import KnownClass, Preparation
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.work import INFEASIBLE, OPEN, OPTIMAL, Offers, Work
from amortize_cli.proof.masks import unsharpen
from amortize_cli.proof.verdict import LAST_WORD
from amortize_cli.schedule.constants import LAZY_PROGRAMS_AT_ONCE
from amortize_cli.schedule.funds import Allowance
from amortize_cli.schedule.scheduler import Scheduler
from amortize_cli.schedule.sources import source_names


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
        some, stated = programs[: self.at_once], work.objectives[programs[: self.at_once]]
        own = work.sharpened[some] if work.has_penalties else stated
        piece = Work(stated, own, work.chosen[some], work.facts[some])
        effort = self._solve(known, work, some, piece)
        facts, names = piece.facts, source_names()
        for program in some[work.facts["is_sharpened"][some] & ~facts["is_sharpened"]].tolist():
            unsharpen(work.objectives, work.sharpened, work.facts, program)
            work.facts["gap"][program] = np.inf
        gaps = np.where(facts["status"] == INFEASIBLE, -np.inf, facts["gap"])
        offers = Offers(piece.chosen, gaps, effort, is_accepted=facts["has_answer"])
        sources = [names[code] for code in facts["source"].tolist()]
        return Turn(some, programs[len(some) :], offers, sources, LAST_WORD, self.learn)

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
                left = left[facts["has_answer"][left]]
                is_rejected, rows = pool.broken_by(piece.chosen[left])
                left = left[is_rejected]
                facts["has_answer"][left] = False
                if context.settings.time_limit is not None:
                    left = left[facts["status"][left] == OPTIMAL]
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
