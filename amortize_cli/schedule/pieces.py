"""Programs that a stage has answered on a copy, in other classes than their own."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from amortize_cli.cache.context import Learn, Turn
from amortize_cli.cache.known import KnownClass
from amortize_cli.methods.table import SPECIALISTS
from amortize_cli.problem.limits import NO_LIMITS
from amortize_cli.problem.work import INFEASIBLE, Offers, Work
from amortize_cli.proof.masks import unsharpen
from amortize_cli.proof.verdict import LAST_WORD
from amortize_cli.schedule.funds import Allowance
from amortize_cli.schedule.scheduler import Scheduler
from amortize_cli.schedule.sources import source_names


def turn_with(
    piece: Work, work: Work, programs: np.ndarray, effort: float, learn: Learn | None = None
) -> Turn:
    """End the first few `programs` as `piece` has them."""
    facts, names, some = piece.facts, source_names(), programs[: len(piece.facts)]
    for program in some[work.facts["is_sharpened"][some] & ~facts["is_sharpened"]].tolist():
        unsharpen(work.objectives, work.sharpened, work.facts, program)
        work.facts["gap"][program] = np.inf
    gaps = np.where(facts["status"] == INFEASIBLE, -np.inf, facts["gap"])
    offers = Offers(piece.chosen, gaps, effort, is_accepted=facts["has_answer"])
    sources = [names[code] for code in facts["source"].tolist()]
    return Turn(some, programs[len(some) :], offers, sources, LAST_WORD, learn)


@dataclass
class LocksAsRows:
    """For a dear program whose specialist has forgone a bonus. It cannot ignore a row."""

    scheduler: Scheduler

    def applies(self, known: KnownClass) -> bool:
        return any(one.likely_cost(known.problem) for one in SPECIALISTS)

    def take_turn(
        self, known: KnownClass, work: Work, programs: np.ndarray, allowance: Allowance
    ) -> Turn:
        has_bonus = work.facts["has_bonus"][programs] & (len(work.limits.starts) > 0)
        if not has_bonus[0]:
            others = int(has_bonus.argmax()) or len(programs)
            return Turn(programs[:others], programs[others:])
        piece, locks = work.part(programs[:1]), work.limits.own(programs.item(0))
        own = known.constraints.within(locks).private(b"locked")
        effort = self.scheduler.solve(own, piece._replace(limits=NO_LIMITS), np.arange(1))
        self.scheduler.context.cache.forget(own)
        return turn_with(piece, work, programs, effort)
