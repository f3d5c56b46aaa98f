"""`most-frequent` and `top-k`: the best of the solutions seen most often, without a proof."""

from __future__ import annotations

import heapq
from dataclasses import dataclass

import numpy as np

from amortize_cli.cache.known import KnownClass
from amortize_cli.problem.work import FEASIBLE, MASK, SOURCES, Work
from amortize_cli.stages.cascade import Context
from amortize_cli.stages.solver import relaxation_gap

# Its own answers change no support, so the rows after the first get the same shortlist.
ROWS_AT_ONCE = 256


@dataclass
class Frequent:
    context: Context
    source: str
    shortlist_size: int

    def answer(self, known: KnownClass, work: Work, rows: np.ndarray) -> np.ndarray:
        evidence, scope = known.evidence, self.context.scope(work, rows[0])
        counts, needed = evidence.support.counts(scope), self.context.settings.support
        ranked = ((-count, solution) for solution, count in counts.items() if count >= needed)
        shortlist = np.array([s for _, s in heapq.nsmallest(self.shortlist_size, ranked)], np.int64)
        answered = 0
        for row in rows[: ROWS_AT_ONCE if len(shortlist) else 0].tolist():
            objective = work.objectives[row]
            best = evidence.solutions.best(objective, 0.0, shortlist)
            if scope != self.context.scope(work, row) or not best:
                break
            chosen = evidence.solutions.assignment(best[0])
            if work.masks[row] and (objective[chosen == 1] <= MASK).any():
                break
            gap = relaxation_gap(known, objective, chosen)
            work.settle(row, FEASIBLE, SOURCES.index(self.source), gap, chosen)
            answered += 1
        return rows[answered:]
