"""Turning proven answers into evidence. Nothing else ever becomes evidence."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from amortize_cli.cache.known import KnownClass
from amortize_cli.cache.proofs import Proof
from amortize_cli.problem.work import HAS_FORBIDDEN, OPTIMAL, Work
from amortize_cli.reuse.loss import relaxation_margin
from amortize_cli.reuse.scan import implied
from amortize_cli.stages.cascade import Cascade, Context


def is_evidence(work: Work, row: int) -> bool:
    """A row that forbids variables has a smaller feasible set, so it says nothing of its class."""
    return work.status.item(row) == OPTIMAL and not work.masks.item(row) & HAS_FORBIDDEN


@dataclass
class Learner:
    context: Context
    counts_support: bool = True

    def count(self, known: KnownClass, work: Work, row: int, solution: int) -> None:
        if self.counts_support and is_evidence(work, row):
            known.evidence.support.count(self.context.span, solution, work.keys.item(row))

    def _admit(self, known: KnownClass, work: Work, row: int) -> int | None:
        """Count a proven answer, and return its solution's number if there is room for a proof."""
        if not is_evidence(work, row):
            return None
        full = known.evidence.full
        solution = known.evidence.solutions.number(work.chosen[row], add=not full)
        if solution is not None:
            self.count(known, work, row, solution)
        return None if full else solution

    def learn(self, known: KnownClass, work: Work, row: int, margin: float = -np.inf) -> None:
        """Keep a row that the scheme's own test missed."""
        if (solution := self._admit(known, work, row)) is not None:
            known.evidence.add(solution, _proof(work, row, margin), self.context.scope(work, row))

    def learn_unless_implied(
        self, known: KnownClass, work: Work, row: int, spare: bool = False
    ) -> None:
        """Keep a row unless Theorem 1 derives it. A `spare` proof is for other schemes only."""
        if (solution := self._admit(known, work, row)) is None:
            return
        evidence, scope = known.evidence, self.context.scope(work, row)
        objective, chosen = work.objectives[row], work.chosen[row]
        for shelf in {False, spare}:
            proofs = evidence.proofs(solution, scope, shelf)
            if proofs.count and implied(
                known.packed_groups, objective, chosen, proofs, work.tolerance[row]
            ):
                return
        margin = relaxation_margin(known.packed_groups, objective, chosen)
        proof = _proof(work, row, margin if margin >= 0 else -np.inf)
        evidence.add(solution, proof, scope, spare)


def _proof(work: Work, row: int, margin: float) -> Proof:
    slack = max(margin, -float(work.gap[row]))
    return Proof(work.objectives[row], slack, float(work.scale[row]), int(work.keys[row]))


@dataclass
class Warm:
    """Answer by an exact cascade, then keep every answer as evidence for the other schemes."""

    cascade: Cascade
    learner: Learner

    def answer(self, known: KnownClass, work: Work, rows: np.ndarray) -> np.ndarray:
        self.cascade.solve(known.constraints, work, rows)
        for row in rows.tolist():
            self.learner.learn_unless_implied(known, work, row)
        return rows[:0]
