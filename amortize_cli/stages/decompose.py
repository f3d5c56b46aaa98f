"""Answer a class part by part. Each part is a class of its own, so unlike programs share work."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from amortize_cli.cache.known import KnownClass
from amortize_cli.problem.parts import Part, split
from amortize_cli.problem.work import (
    FEASIBLE,
    INFEASIBLE,
    OPTIMAL,
    ROUNDOFF,
    UNKNOWN,
    Work,
)
from amortize_cli.stages.cascade import Cascade
from amortize_cli.stages.solver import relaxation_gap

# Rows are answered only when all their parts are, so this many can be lost to an interruption.
FIRST_CHUNK = 16
# A part's own groups can split it again, but seldom to much effect.
MAX_DEPTH = 3


@dataclass
class Decompose:
    cascade: Cascade
    _depth: int = 0

    def answer(self, known: KnownClass, work: Work, rows: np.ndarray) -> np.ndarray:
        if self._depth == MAX_DEPTH:
            return rows
        parts = known.kept("parts")
        if parts is None:
            parts = split(known.constraints, known.groups) or []
            known.keep("parts", parts, sum(part.constraints.nbytes for part in parts))
        if not parts:
            return rows
        counts, size = self.cascade.context.counts, FIRST_CHUNK
        while len(rows):
            calls = counts["solver_calls"]
            self._depth += 1
            try:
                self._answer_in_parts(known, parts, work, rows[:size])
            finally:
                self._depth -= 1
            counts["decomposed"] += 0 if self._depth else len(rows[:size])
            rows, size = rows[size:], 4 * size if calls == counts["solver_calls"] else FIRST_CHUNK
        return rows

    def _answer_in_parts(
        self, known: KnownClass, parts: list[Part], work: Work, rows: np.ndarray
    ) -> None:
        objectives, count = work.objectives[rows], len(rows)
        chosen = np.tile((known.groups.fixed == 1).astype(np.uint8), (count, 1))
        gap, source = np.zeros(count), np.zeros(count, np.uint8)
        status = np.full(count, OPTIMAL, np.uint8)
        for variables, constraints in parts:
            # Errors add up over the parts, so they share the tolerance.
            share = len(variables) / (known.constraints.variables + 1)
            piece = Work(
                np.ascontiguousarray(objectives[:, variables]),
                work.scale[rows],
                work.tolerance[rows] * share,
                work.masks[rows],
                work.keys[rows],
                np.zeros((count, len(variables)), np.uint8),
                np.zeros(count),
                np.zeros(count, np.uint8),
                np.zeros(count, np.uint8),
            )
            possible = np.flatnonzero(status != INFEASIBLE)
            if len(possible):
                self.cascade.solve(constraints, piece, possible)
            chosen[:, variables] = piece.chosen
            with np.errstate(over="ignore"):  # Beside masks, inf is still a true limit.
                gap += piece.gap
            np.maximum(source, piece.source, out=source)
            status[(piece.status == FEASIBLE) & (status == OPTIMAL)] = FEASIBLE
            status[piece.status == UNKNOWN] = UNKNOWN
            status[piece.status == INFEASIBLE] = INFEASIBLE
        chosen[(status == INFEASIBLE) | (status == UNKNOWN)] = 0
        work.chosen[rows], work.source[rows] = chosen, source
        with np.errstate(over="ignore"):
            work.gap[rows] = gap * (1 + 2 * ROUNDOFF * len(parts))
        for row in rows[status == UNKNOWN].tolist():
            work.gap[row] = relaxation_gap(known, work.objectives[row], work.chosen[row])
        work.status[rows] = status
