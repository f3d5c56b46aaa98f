"""Turning proven answers into evidence. Nothing else ever becomes evidence."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from amortize_cli.cache.context import Context
from amortize_cli.cache.known import KnownClass
from amortize_cli.cache.proofs import Proof
from amortize_cli.problem.work import OPTIMAL, Work
from amortize_cli.reuse.loss import relaxation_margin
from amortize_cli.reuse.scan import implied


def is_evidence(work: Work, program: int) -> bool:
    """A program with a smaller feasible set says nothing of its class."""
    facts = work.facts[program]
    return bool(facts["status"] == OPTIMAL and not facts["is_narrowed"])


@dataclass
class Learner:
    context: Context
    counts_support: bool = True

    def count(self, known: KnownClass, work: Work, program: int, solution: int) -> None:
        if self.counts_support and is_evidence(work, program):
            known.evidence.support.count(
                self.context.span, solution, work.facts["key"].item(program)
            )

    def _admit(self, known: KnownClass, work: Work, program: int) -> int | None:
        """Count a proven answer, and return its solution's number if there is room for a proof."""
        if not is_evidence(work, program):
            return None
        full = known.evidence.full
        solution = known.evidence.solutions.number(work.chosen[program], add=not full)
        if solution is not None:
            self.count(known, work, program, solution)
        return None if full else solution

    def learn(self, known: KnownClass, work: Work, program: int, margin: float = -np.inf) -> None:
        """Keep a program that the scheme's own test missed."""
        if (solution := self._admit(known, work, program)) is not None:
            known.evidence.add(
                solution, _proof(work, program, margin), self.context.scope(work, program)
            )

    def learn_unless_implied(
        self, known: KnownClass, work: Work, program: int, spare: bool = False
    ) -> None:
        """Keep a program unless Theorem 1 derives it. A `spare` proof is for other schemes only."""
        if (solution := self._admit(known, work, program)) is None:
            return
        evidence, scope = known.evidence, self.context.scope(work, program)
        objective, chosen = work.objectives[program], work.chosen[program]
        for shelf in {False, spare}:
            proofs = evidence.proofs(solution, scope, shelf)
            if proofs.count and implied(
                known.problem.packed_groups,
                objective,
                chosen,
                proofs,
                work.facts["tolerance"][program],
            ):
                return
        margin = relaxation_margin(known.problem.packed_groups, objective, chosen)
        proof = _proof(work, program, margin if margin >= 0 else -np.inf)
        evidence.add(solution, proof, scope, spare)


def _proof(work: Work, program: int, margin: float) -> Proof:
    facts = work.facts[program]
    slack = max(margin, -float(facts["gap"]))
    return Proof(work.objectives[program], slack, float(facts["scale"]), int(facts["key"]))
