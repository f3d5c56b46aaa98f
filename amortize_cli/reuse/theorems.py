"""Reuse a cached solution that a theorem vouches for: `thm1`, `thm2`, `thm3` and `margin`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from amortize_cli.cache.context import Context, Turn
from amortize_cli.cache.known import KnownClass
from amortize_cli.cache.proofs import Proofs
from amortize_cli.problem.work import Offers, Work
from amortize_cli.proof.masks import unsharpen
from amortize_cli.proof.regret import relaxation_gap
from amortize_cli.proof.verdict import APPROXIMATE, PASS_ON
from amortize_cli.reuse.cone import find_multipliers
from amortize_cli.reuse.learn import Learner
from amortize_cli.reuse.loss import MISS, anchors_of, combined_loss
from amortize_cli.reuse.scan import PLAIN, REPEAT, scan

SCORING_EFFORT = 20.0
PROGRAMS_AT_ONCE = 256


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
    effort = 15e3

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
    counts: Counter[str]
    shift: bool = False
    eps: float = 0.0
    derives = False
    effort = 100e3

    def __call__(self, query: Query) -> float:
        groups, objective, chosen, proofs, tolerance = query
        self.counts["lp_calls"] += 1
        anchors, equality = anchors_of(groups, chosen, self.shift), self.source == "thm2"
        stored = proofs.columns, proofs.scale, proofs.count
        holds, *combination = find_multipliers(
            objective, chosen, anchors, *stored, equality, self.eps, tolerance
        )
        if not holds:
            return MISS
        loss = combined_loss(groups, objective, chosen, proofs.columns, proofs.slack, *combination)
        return loss if loss <= tolerance or self.eps else MISS


class _Hit(NamedTuple):
    test: ScanTest | ConeTest
    query: Query
    solution: int
    loss: float


@dataclass
class Reuse:
    """Applies its tests in order, to the best-scoring cached solutions only."""

    context: Context
    tests: Sequence[ScanTest | ConeTest]
    learner: Learner | None = None

    def take_turn(self, known: KnownClass, work: Work, programs: np.ndarray, _: object) -> Turn:
        """Go on to the first miss, whose answer may help the next. So may a hit that is learned."""
        hits, effort, tried = [], 0.0, 0
        for program in programs[: 1 if self.learner else PROGRAMS_AT_ONCE].tolist():
            hit, spent = self._look_up(known, work, program)
            effort, tried = effort + spent, tried + 1
            if hit is None:
                break
            hits.append(hit)
        if not hits:
            return Turn(programs[:1], programs[1:], effort=effort)

        test, query, solution, loss = hits[0]
        gaps, ending = np.array([hit.loss for hit in hits]), PASS_ON
        if loss > query.tolerance:
            gaps[0] = min(loss, relaxation_gap(known.problem, query.objective, query.chosen))
            ending = APPROXIMATE

        def learn(known: KnownClass, work: Work, program: int) -> None:
            if self.learner and test.derives:
                self.learner.count(known, work, program, solution)
            elif self.learner:
                self.learner.learn_unless_implied(known, work, program, spare=True)

        offers = Offers(np.array([hit.query.chosen for hit in hits]), gaps, effort)
        sources = [hit.test.source for hit in hits]
        return Turn(
            programs[:tried],
            programs[tried:],
            offers,
            sources,
            ending,
            learn if self.learner else None,
        )

    def _look_up(self, known: KnownClass, work: Work, program: int) -> tuple[_Hit | None, float]:
        """Return the first test that holds, and the effort."""
        if not (evidence := known.evidence).proof_count:
            return None, 0.0
        facts, scope = work.facts, self.context.scope(work, program)
        tolerance, effort = (
            facts["tolerance"].item(program),
            SCORING_EFFORT * len(evidence.solutions),
        )
        # Once forbidden, a penalty no longer drowns the other scores in the tests' sums.
        for is_stated in (False, True) if facts["is_sharpened"].item(program) else (False,):
            objective = (work.objectives if is_stated else work.sharpened)[program]
            for solution in evidence.best(objective, tolerance, scope):
                chosen = evidence.solutions.assignment(solution)
                proofs = evidence.proofs(solution, scope)
                query = Query(known.problem.packed_groups, objective, chosen, proofs, tolerance)
                for test in self.tests if proofs.count else ():
                    effort += test.effort
                    if (loss := test(query)) != MISS:
                        if is_stated:
                            unsharpen(work.objectives, work.sharpened, facts, program)
                        return _Hit(test, query, solution, loss), effort
        return None, effort
