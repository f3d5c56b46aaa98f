"""After a solve, find the margin: how much worse the second-best solution is (Kundu et al.)."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from amortize_cli.cache.known import KnownClass
from amortize_cli.methods.solver.calls import SolverCalls
from amortize_cli.problem.work import Work
from amortize_cli.proof.rounding import ROUNDOFF
from amortize_cli.reuse.learn import Learner, is_evidence
from amortize_cli.reuse.loss import ONLY_SOLUTION


@dataclass
class MarginLearner:
    calls: SolverCalls
    learner: Learner

    def learn(self, known: KnownClass, work: Work, program: int) -> None:
        wanted = is_evidence(work, program) and not known.evidence.full
        self.learner.learn(
            known, work, program, self._margin(known, work, program) if wanted else -np.inf
        )

    def _margin(self, known: KnownClass, work: Work, program: int) -> float:
        objective, chosen = work.objectives[program], work.chosen[program]
        # Without some lazy rows the second best can only be better, so the margin stays true.
        pool = known.kept("lazy rows")
        others = (pool.standing if pool else known.constraints).excluding(chosen)
        model, facts = self.calls.build(others), work.facts[program]
        second = self.calls.solve(model, others, work.sharpened[program], float(facts["tolerance"]))
        if second.status == "infeasible" and facts["is_sharpened"]:
            second = self.calls.solve(model, others, objective, float(facts["tolerance"]))
        if second.status == "infeasible":
            return ONLY_SOLUTION
        if second.assignment is None or second.gap is None or second.gap == math.inf:
            return -np.inf
        signs = chosen.astype(np.float64) - second.assignment
        try:
            lead = math.fsum(objective * signs)
        except OverflowError:
            return -np.inf
        return min(lead - second.gap - 4 * ROUNDOFF * (abs(lead) + second.gap), ONLY_SOLUTION)
