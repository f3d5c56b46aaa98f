"""After a solve, find the margin: how much worse the second-best solution is (Kundu et al.)."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from amortize_cli.base import clock
from amortize_cli.cache.context import Context
from amortize_cli.cache.known import KnownClass
from amortize_cli.methods.solver.calls import SolverCalls
from amortize_cli.methods.table import SEARCHES
from amortize_cli.problem.work import Work
from amortize_cli.proof.rounding import lead, sum_above
from amortize_cli.reuse.learn import Learner, is_evidence
from amortize_cli.reuse.loss import ONLY_SOLUTION
from amortize_cli.schedule.listing import listings
from amortize_cli.schedule.solver import aim_of


@dataclass
class MarginLearner:
    """Without some lazy rows the second best can only be better, so the margin stays true."""

    context: Context
    calls: SolverCalls
    learner: Learner

    def learn(self, known: KnownClass, work: Work, program: int) -> None:
        margin = None
        if is_evidence(work, program) and not known.evidence.full:
            margin = self._by_list(known, work, program)
            margin = self._by_solver(known, work, program) if margin is None else margin
        self.learner.learn(known, work, program, -np.inf if margin is None else margin)

    def _by_list(self, known: KnownClass, work: Work, program: int) -> float | None:
        objective, chosen, facts = (
            work.sharpened[program],
            work.chosen[program],
            work.facts[program],
        )
        for listing in listings(self.context, known):
            if listing.name in SEARCHES and not getattr(known.constraints, "is_bare", False):
                continue  # It would miss the user's rows, and so find too small a margin.
            (listed,), (count,), (gap,), _ = listing.lists(work, np.array([program]), 2)
            others = [own for own in listed[:count] if not np.array_equal(own, chosen)]
            if others and gap <= facts["tolerance"]:
                return min(_margin(objective, chosen, own, max(gap, 0.0)) for own in others)
            if gap == -np.inf and not facts["is_sharpened"]:
                return ONLY_SOLUTION
        return None

    def _by_solver(self, known: KnownClass, work: Work, program: int) -> float | None:
        objective, chosen = work.objectives[program], work.chosen[program]
        pool, aim = known.kept("lazy rows"), aim_of(self.context, work, program)
        if aim.deadline <= clock.now():
            return None
        others = (pool.standing if pool else known.constraints).away_from(chosen[None])
        model = self.calls.build(others)
        second = self.calls.solve(model, others, work.sharpened[program], aim)
        if second.status == "infeasible" and work.facts["is_sharpened"][program]:
            second = self.calls.solve(model, others, objective, aim)
        if second.status == "infeasible":
            return ONLY_SOLUTION
        if second.assignment is None or second.gap is None or second.gap == math.inf:
            return None
        return _margin(objective, chosen, second.assignment, second.gap)


def _margin(objective: np.ndarray, chosen: np.ndarray, second: np.ndarray, gap: float) -> float:
    return min(-sum_above(float(gap), -lead(objective, chosen, second)[0]), ONLY_SOLUTION)
