"""`most-frequent` and `top-k`: the best of the solutions seen most often, without a proof."""

from __future__ import annotations

import heapq
from dataclasses import dataclass

import numpy as np

from amortize_cli.cache.context import Context, Turn
from amortize_cli.cache.known import KnownClass
from amortize_cli.problem.work import Offers, Work
from amortize_cli.proof.masks import MASK
from amortize_cli.proof.regret import relaxation_gap
from amortize_cli.proof.verdict import APPROXIMATE

# Its own answers change no support, so the programs after the first get the same shortlist.
PROGRAMS_AT_ONCE = 256


@dataclass
class Frequent:
    context: Context
    source: str
    shortlist_size: int

    def take_turn(self, known: KnownClass, work: Work, programs: np.ndarray, _: object) -> Turn:
        evidence, scope = known.evidence, self.context.scope(work, programs[0])
        counts, needed = evidence.support.counts(scope), self.context.settings.support
        ranked = ((-count, solution) for solution, count in counts.items() if count >= needed)
        shortlist = np.array([s for _, s in heapq.nsmallest(self.shortlist_size, ranked)], np.int64)
        offered, gaps = [], []
        for program in programs[: PROGRAMS_AT_ONCE if len(shortlist) else 0].tolist():
            objective = work.sharpened[program]
            best = evidence.solutions.best(objective, 0.0, shortlist)
            if scope != self.context.scope(work, program) or not best:
                break
            chosen = evidence.solutions.assignment(best[0])
            if work.facts["has_penalty"][program] and (objective[chosen == 1] <= MASK).any():
                break
            offered.append(chosen)
            gaps.append(relaxation_gap(known.problem, objective, chosen))
        if not gaps:
            return Turn(programs[:1], programs[1:])
        offers = Offers(np.array(offered), np.array(gaps))
        return Turn(programs[: len(gaps)], programs[len(gaps) :], offers, self.source, APPROXIMATE)
