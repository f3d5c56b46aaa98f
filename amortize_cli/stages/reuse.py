"""Reuse a cached solution that a theorem vouches for: `thm1`, `thm2`, `thm3` and `margin`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from amortize_cli.cache.known import KnownClass
from amortize_cli.cache.proofs import Proofs
from amortize_cli.problem.work import (
    FEASIBLE,
    HAS_PENALTY,
    OPTIMAL,
    SOURCES,
    Work,
    forbid_dominant_penalties,
)
from amortize_cli.reuse.cone import find_multipliers
from amortize_cli.reuse.loss import MISS, anchors_of, combined_loss
from amortize_cli.reuse.scan import PLAIN, REPEAT, scan
from amortize_cli.stages.cascade import Context
from amortize_cli.stages.learn import Learner
from amortize_cli.stages.prices import purse
from amortize_cli.stages.solver import relaxation_gap

SCORING_EFFORT = 20


class Query(NamedTuple):
    groups: np.ndarray  # packed
    objective: np.ndarray
    chosen: np.ndarray
    proofs: Proofs
    tolerance: float


@dataclass(frozen=True)
class ScanTest:
    source: str
    mode: int = PLAIN
    shift: bool = False
    eps: float = 0.0

    def __call__(self, query: Query) -> float:
        groups, objective, chosen, proofs, tolerance = query
        stored = proofs.columns, proofs.slack, proofs.count
        return scan(groups, objective, chosen, self.shift, *stored, self.mode, self.eps, tolerance)

    @property
    def derives(self) -> bool:
        """Whether a hit adds nothing to the cache for any scheme."""
        return self.mode in (PLAIN, REPEAT) and not self.shift


@dataclass(frozen=True)
class ConeTest:
    source: str
    count_lp: Callable[[], None]
    shift: bool = False
    eps: float = 0.0
    derives = False

    def __call__(self, query: Query) -> float:
        groups, objective, chosen, proofs, tolerance = query
        self.count_lp()
        anchors, equality = anchors_of(groups, chosen, self.shift), self.source == "thm2"
        stored = proofs.columns, proofs.scale, proofs.count
        holds, *combination = find_multipliers(
            objective, chosen, anchors, *stored, equality, self.eps, tolerance
        )
        if not holds:
            return MISS
        loss = combined_loss(groups, objective, chosen, proofs.columns, proofs.slack, *combination)
        return loss if loss <= tolerance or self.eps else MISS


@dataclass
class Reuse:
    """Applies its tests in order, to the best-scoring cached solutions only."""

    context: Context
    tests: list[ScanTest | ConeTest]
    learner: Learner | None = None

    def answer(self, known: KnownClass, work: Work, rows: np.ndarray) -> np.ndarray:
        row, evidence = rows.item(0), known.evidence
        if not evidence.proof_count:
            return rows
        objective, tolerance = work.objectives[row], work.tolerance.item(row)
        scope, readings = self.context.scope(work, row), [objective]
        if work.masks.item(row) & HAS_PENALTY:
            # Once forbidden, a penalty no longer drowns the other scores in the tests' sums.
            avoiding = forbid_dominant_penalties(objective)
            readings = readings if avoiding is objective else [avoiding, objective]
        for reading in readings:
            for solution in evidence.best(reading, tolerance, scope):
                chosen, proofs = (
                    evidence.solutions.assignment(solution),
                    evidence.proofs(solution, scope),
                )
                query = Query(known.packed_groups, reading, chosen, proofs, tolerance)
                for test in self.tests if proofs.count else ():
                    if (loss := test(query)) != MISS:
                        self._settle(known, work, row, solution, chosen, loss, test)
                        return rows[1:]
        return rows

    def _settle(
        self,
        known: KnownClass,
        work: Work,
        row: int,
        solution: int,
        chosen: np.ndarray,
        loss: float,
        test: ScanTest | ConeTest,
    ) -> None:
        source = SOURCES.index(test.source)
        if loss > work.tolerance.item(row):
            gap = min(loss, relaxation_gap(known, work.objectives[row], chosen))
            work.settle(row, FEASIBLE, source, gap, chosen)
            return
        work.settle(row, OPTIMAL, source, loss, chosen)
        if self.learner and test.derives:
            self.learner.count(known, work, row, solution)
        elif self.learner:
            self.learner.learn_unless_implied(known, work, row, spare=True)


@dataclass
class WhileItPays:
    """Runs a row-by-row stage only on classes where it saves more than it costs."""

    stage: Reuse
    name: str
    effort: float

    def answer(self, known: KnownClass, work: Work, rows: np.ndarray) -> np.ndarray:
        effort = self.effort + SCORING_EFFORT * len(known.evidence.solutions)
        if not known.evidence.proof_count or purse(known, self.name, trial=1.0) < effort:
            return rows
        left = self.stage.answer(known, work, rows)
        known.accounts[self.name].charge(1, len(rows) - len(left), effort)
        return left
