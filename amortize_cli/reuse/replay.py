"""Theorem 1 on the proofs of earlier runs, for a whole batch at once. It is what a rerun needs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from amortize_cli.base.arrays import ByteMatrix, FloatMatrix, Floats, Int32s, Ints
from amortize_cli.base.jit import kernel
from amortize_cli.cache.context import Context, Turn
from amortize_cli.cache.known import KnownClass
from amortize_cli.cache.solutions import EVERY_SOLUTION, best_solutions
from amortize_cli.problem.work import Facts, Offers, Work
from amortize_cli.reuse.loss import MISS
from amortize_cli.reuse.scan import PLAIN, scan
from amortize_cli.reuse.theorems import PROGRAMS_AT_ONCE, SCORING_EFFORT


@dataclass
class Replay:
    context: Context

    def take_turn(self, known: KnownClass, work: Work, programs: np.ndarray, _: object) -> Turn:
        evidence, some = known.evidence, programs[:PROGRAMS_AT_ONCE]
        if not (records := evidence.stored_in_memory) or self.context.settings.classes == "key":
            return Turn(programs, programs[:0])
        chosen = np.zeros((len(some), evidence.variables), np.uint8)
        gaps, groups = np.full(len(some), np.inf), known.problem.packed_groups
        for record in records:
            stored = record.position, record.start, record.objectives, record.slack
            asked = work.sharpened, work.facts, some
            _replay(groups, *evidence.solutions.arrays, *stored, *asked, chosen, gaps, False, PLAIN)
        effort = SCORING_EFFORT * len(evidence.solutions) * len(records) * len(some)
        return Turn(some, programs[len(some) :], Offers(chosen, gaps, effort), "thm1")


@kernel
def _replay(
    groups: Ints,
    start: Ints,
    active: Int32s,
    count: int,
    position: Ints,
    proof_start: Ints,
    proofs: Floats,
    slack: Floats,
    objectives: FloatMatrix,
    facts: Facts,
    programs: Ints,
    chosen: ByteMatrix,
    gaps: Floats,
    shift: bool,
    mode: int,
) -> None:
    """As constants, `shift` and `mode` would have `scan` compiled once more."""
    variables = objectives.shape[1]
    for at in range(len(programs)):
        objective, tolerance = objectives[programs[at]], facts[programs[at]].tolerance
        if gaps[at] < np.inf:
            continue
        for solution in best_solutions(
            start, active, count, EVERY_SOLUTION.copy(), objective, tolerance
        ):
            if gaps[at] == np.inf and solution < len(position) and position[solution] >= 0:
                first, stop = proof_start[position[solution]], proof_start[position[solution] + 1]
                for variable in range(variables):
                    chosen[at, variable] = 0
                for k in range(start[solution], start[solution + 1]):
                    chosen[at, active[k]] = 1
                columns = (
                    proofs[first * variables : stop * variables]
                    .copy()
                    .reshape(variables, stop - first)
                )
                own = columns, slack[first:stop].copy(), stop - first
                loss = scan(
                    groups,
                    objective,
                    chosen[at],
                    shift,
                    *own,
                    mode,
                    0.0,
                    tolerance,
                )
                gaps[at] = np.inf if loss == MISS else loss
