"""After a solve, find the margin: how much worse the second-best solution is (Kundu et al.)."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from amortize_cli.cache.known import KnownClass
from amortize_cli.problem.work import ROUNDOFF, Work
from amortize_cli.reuse.loss import ONLY_SOLUTION
from amortize_cli.stages.learn import Learner, is_evidence
from amortize_cli.stages.solver import SolverCalls


@dataclass
class MarginLearner:
    calls: SolverCalls
    learner: Learner

    def learn(self, known: KnownClass, work: Work, row: int) -> None:
        wanted = is_evidence(work, row) and not known.evidence.full
        self.learner.learn(known, work, row, self._margin(known, work, row) if wanted else -np.inf)

    def _margin(self, known: KnownClass, work: Work, row: int) -> float:
        objective, chosen = work.objectives[row], work.chosen[row]
        others = known.constraints.excluding(chosen)
        second = self.calls.solve(self.calls.build(others), others, objective, work.tolerance[row])
        if second.status == "infeasible":
            return ONLY_SOLUTION
        if second.assignment is None or second.gap is None:
            return -np.inf
        signs = chosen.astype(np.float64) - second.assignment
        try:
            lead = math.fsum(objective * signs)
        except OverflowError:
            return -np.inf
        return min(lead - second.gap - 4 * ROUNDOFF * (abs(lead) + second.gap), ONLY_SOLUTION)
