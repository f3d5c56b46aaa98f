"""Starting a program from the best cached solution, improved group by group."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from amortize_cli.cache.context import Context, Turn
from amortize_cli.cache.known import KnownClass
from amortize_cli.problem.polish import polish
from amortize_cli.problem.work import Offers, Work

# Only the latest solutions are candidates, so that a long stream does not slow down.
MAX_INCUMBENTS = 4096


@dataclass
class CachedStart:
    context: Context

    def take_turn(self, known: KnownClass, work: Work, programs: np.ndarray, _: object) -> Turn:
        program, evidence, problem = programs.item(0), known.evidence, known.problem
        objective, count = work.sharpened[program], len(evidence.solutions)
        scope = self.context.scope(work, program)
        if count > MAX_INCUMBENTS and scope is None:
            best = evidence.solutions.best(objective, 0.0, np.arange(count - MAX_INCUMBENTS, count))
        else:
            best = evidence.best(objective, 0.0, scope) if count else []
        if not best:
            return Turn(programs[:1], programs[1:])
        chosen = evidence.solutions.assignment(best[0])
        polish(problem.constraints.packed, problem.packed_groups, objective, chosen)
        # It may meet the bound that a method has left, which proves it as Theorem 1 would not.
        return Turn(programs[:1], programs[1:], Offers.single(chosen, np.inf), "relaxation")
