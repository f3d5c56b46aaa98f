"""The last stage of every scheme: call the integer solver, and check what it returns."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from amortize_cli import clock
from amortize_cli.cache.known import KnownClass
from amortize_cli.errors import SolverError
from amortize_cli.program.constraints import Constraints
from amortize_cli.program.work import (
    HAS_FINITE_MASK,
    SOURCES,
    STATUSES,
    Work,
    forbid_dominated_masks,
    rounded_up,
)
from amortize_cli.solvers.protocol import Model, Outcome, Request
from amortize_cli.stages.cascade import Context
from amortize_cli.stages.prices import solver_price
from amortize_cli.theorems.loss import regret

SOURCE = SOURCES.index("solver")
# On easier classes a hint costs more than it saves.
HINT_PRICE = 5e6


def relaxation_gap(known: KnownClass, objective: np.ndarray, chosen: np.ndarray) -> float:
    """A limit on (optimum - value of `chosen`) that needs no solve."""
    return regret(known.groups, objective, np.zeros(len(objective)), chosen)


@dataclass
class SolverCalls:
    context: Context

    def build(self, constraints: Constraints) -> Model:
        if self.context.solver is None:
            with clock.paused():
                from amortize_cli.solvers.cpsat import CpSat
            self.context.solver = CpSat()
        return self.context.solver(constraints)

    def solve(
        self,
        model: Model,
        constraints: Constraints,
        work: Work,
        row: int,
        hint: np.ndarray | None = None,
    ) -> Outcome:
        objective, tolerance = work.objectives[row], float(work.tolerance[row])
        if work.masks[row] & HAS_FINITE_MASK:
            # Masks swallow the solver's precision, and can nearly always be avoided.
            unmasked = forbid_dominated_masks(objective)
            if unmasked is not objective:
                outcome = self._call(model, constraints, unmasked, tolerance, hint)
                if outcome.status != "infeasible":
                    return outcome
        return self._call(model, constraints, objective, tolerance, hint)

    def _call(
        self,
        model: Model,
        constraints: Constraints,
        objective: np.ndarray,
        tolerance: float,
        hint: np.ndarray | None,
    ) -> Outcome:
        context, forbidden = self.context, np.flatnonzero(objective == -np.inf)
        finite = objective.copy()
        finite[forbidden] = 0
        if hint is not None and hint[forbidden].any():
            hint = None
        limit = context.settings.time_limit
        outcome = model.solve(Request(finite, forbidden, tolerance, limit, hint, context.pulse))
        context.counts["solver_calls"] += outcome.calls
        if outcome.status in ("infeasible", "unknown"):
            return outcome._replace(assignment=None)
        if outcome.status not in ("optimal", "feasible"):
            raise SolverError(f"the solver returned the unknown status {outcome.status!r}")
        if np.shape(outcome.assignment) != objective.shape:
            raise SolverError(f"the solver's assignment must have {len(objective)} values")
        chosen = (np.asarray(outcome.assignment) > 0.5).astype(np.uint8)
        if not constraints.hold(chosen) or chosen[forbidden].any():
            raise SolverError("the solver returned an assignment that breaks the constraints")
        gap = outcome.gap
        if outcome.status == "optimal" and gap is None:
            gap = 0.0
        status = outcome.status if gap is not None and gap <= tolerance else "feasible"
        gap = None if gap is None else rounded_up(float(gap))
        return outcome._replace(status=status, assignment=chosen, gap=gap)


@dataclass
class Solve:
    calls: SolverCalls
    learn: Callable[[KnownClass, Work, int], None] | None = None
    hints: bool = False

    def answer(self, known: KnownClass, work: Work, rows: np.ndarray) -> np.ndarray:
        row, constraints = int(rows[0]), known.constraints
        if (model := known.kept("model")) is None:
            model = known.keep("model", self.calls.build(constraints), 6 * constraints.nbytes)
        hint = self._hint(known, work, row) if self.hints else None
        status, chosen, gap, _, effort = self.calls.solve(model, constraints, work, row, hint)
        known.accounts["solver"].charge(1, 1, effort)
        if status == "unknown" and hint is not None:
            status, chosen, gap = "feasible", hint, None
        if status in ("feasible", "unknown"):
            held = work.chosen[row] if chosen is None else chosen
            limit = relaxation_gap(known, work.objectives[row], held)
            gap = min(limit, math.inf if gap is None or chosen is None else gap)
        work.settle(row, STATUSES.index(status), SOURCE, gap or 0.0, chosen)
        if self.learn:
            self.learn(known, work, row)
        return rows[1:]

    def _hint(self, known: KnownClass, work: Work, row: int) -> np.ndarray | None:
        if solver_price(known) < HINT_PRICE:
            return None
        evidence = known.evidence
        best = evidence.best(work.objectives[row], 0.0, self.calls.context.scope(work, row))
        return evidence.solutions.assignment(best[0]) if best else None
