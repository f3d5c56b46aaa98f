"""The last stage of every scheme: call the integer solver, and check what it returns."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from amortize_cli.base import clock
from amortize_cli.base.errors import SolverError
from amortize_cli.cache.known import KnownClass
from amortize_cli.methods.solver.protocol import Model, Outcome, Request, Solver
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.narrow import narrow
from amortize_cli.problem.parts import Part
from amortize_cli.problem.polish import polish
from amortize_cli.problem.work import (
    PENALTY,
    SOURCES,
    STATUSES,
    Work,
    forbid_dominant_penalties,
    rounded_up,
)
from amortize_cli.reuse.loss import regret
from amortize_cli.stages.cascade import Context
from amortize_cli.stages.prices import solver_price

SOURCE = SOURCES.index("solver")
# On easier classes a hint costs more than it saves.
HINT_PRICE = 5e6
# Only the latest solutions are candidates, so that a long stream does not slow down.
MAX_INCUMBENTS = 4096


def relaxation_gap(known: KnownClass, objective: np.ndarray, chosen: np.ndarray) -> float:
    """A limit on (optimum - value of `chosen`) that needs no solve."""
    return regret(known.packed_groups, objective, np.zeros(len(objective)), chosen)


def best_cached(
    context: Context, known: KnownClass, work: Work, row: int, objective: np.ndarray
) -> np.ndarray | None:
    """Return a good feasible assignment to start from, if the class has one."""
    evidence, count = known.evidence, len(known.evidence.solutions)
    if count > MAX_INCUMBENTS and context.scope(work, row) is None:
        best = evidence.solutions.best(objective, 0.0, np.arange(count - MAX_INCUMBENTS, count))
    else:
        best = evidence.best(objective, 0.0, context.scope(work, row)) if count else []
    if not best:
        return None
    chosen = evidence.solutions.assignment(best[0])
    polish(known.constraints.packed, known.packed_groups, objective, chosen)
    return chosen


@dataclass
class SolverCalls:
    context: Context
    _cp_sat: Solver | None = None

    def build(self, constraints: Constraints) -> Model:
        if self.context.solver is not None:
            return self.context.solver(constraints)
        if self._cp_sat is None:
            with clock.paused():
                from amortize_cli.methods.solver.cpsat import CpSat
            self._cp_sat = CpSat()
        return self._cp_sat(constraints)

    def solve(
        self,
        model: Model,
        constraints: Constraints,
        objective: np.ndarray,
        tolerance: float,
        hint: np.ndarray | None = None,
    ) -> Outcome:
        if objective.min(initial=0) <= PENALTY:
            # Penalties swallow the solver's precision, and can nearly always be avoided.
            avoiding = forbid_dominant_penalties(objective)
            if avoiding is not objective:
                outcome = self._call(model, constraints, avoiding, tolerance, hint)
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
        context, forbidden = self.context, (objective == -np.inf).nonzero()[0]
        finite = objective.copy()
        finite[forbidden] = 0
        if hint is not None and hint[forbidden].any():
            hint = None
        limit = context.settings.time_limit
        outcome = model.solve(
            Request(finite, forbidden, float(tolerance), limit, hint, context.pulse)
        )
        context.counts["solver_calls"] += outcome.calls
        if outcome.status in ("infeasible", "unknown"):
            return outcome._replace(assignment=None)
        if outcome.status not in ("optimal", "feasible"):
            raise SolverError(f"the solver returned the unknown status {outcome.status!r}")
        if (assignment := np.asarray(outcome.assignment)).shape != objective.shape:
            raise SolverError(f"the solver's assignment must have {len(objective)} values")
        chosen = (assignment > 0.5).view(np.uint8)
        if not constraints.hold(chosen) or (len(forbidden) and chosen[forbidden].any()):
            raise SolverError("the solver returned an assignment that breaks the constraints")
        gap = outcome.gap
        if outcome.status == "optimal" and gap is None:
            gap = 0.0
        status = outcome.status if gap is not None and gap <= tolerance else "feasible"
        gap = None if gap is None else rounded_up(float(gap))
        return outcome._replace(status=status, assignment=chosen, gap=gap)


@dataclass
class Solve:
    """With `learn`, the scheme has a cache, and the solver starts from its best solution."""

    calls: SolverCalls
    learn: Callable[[KnownClass, Work, int], None] | None = None

    def answer(self, known: KnownClass, work: Work, rows: np.ndarray) -> np.ndarray:
        row = rows.item(0)
        objective, incumbent = work.objectives[row], None
        if self.learn:
            incumbent = best_cached(self.calls.context, known, work, row, objective)
        status, chosen, gap, _, effort = self._solve(
            known, objective, work.tolerance[row], incumbent
        )
        account, context = known.accounts["solver"], self.calls.context
        if effort and not account.tries:
            context.surprise += 0.25 * (effort / solver_price(known) - context.surprise)
        account.charge(1, 1, effort)
        if status == "unknown" and incumbent is not None:
            status, chosen, gap = "feasible", incumbent, None
        if status in ("feasible", "unknown"):
            limit = relaxation_gap(known, objective, work.chosen[row] if chosen is None else chosen)
            gap = min(limit, math.inf if gap is None or chosen is None else gap)
        work.settle(row, STATUSES.index(status), SOURCE, gap or 0.0, chosen)
        if self.learn:
            self.learn(known, work, row)
        return rows[1:]

    def _solve(
        self,
        known: KnownClass,
        objective: np.ndarray,
        tolerance: float,
        incumbent: np.ndarray | None,
    ) -> Outcome:
        calls, constraints = self.calls, known.constraints
        hint = incumbent if solver_price(known) >= HINT_PRICE else None
        # Someone else's solver is promised one model a class: building may be what costs there.
        if incumbent is not None and calls.context.solver is None:
            gap = relaxation_gap(known, objective, incumbent)
            if narrowed := narrow(constraints, known.packed_groups, objective, gap):
                return self._solve_part(*narrowed, objective, tolerance, hint)
        if (model := known.kept("model")) is None:
            model = known.keep("model", calls.build(constraints), 6 * constraints.nbytes)
        return calls.solve(model, constraints, objective, tolerance, hint)

    def _solve_part(
        self,
        part: Part,
        chosen: np.ndarray,
        objective: np.ndarray,
        tolerance: float,
        hint: np.ndarray | None,
    ) -> Outcome:
        variables, constraints = part
        model, hint = self.calls.build(constraints), None if hint is None else hint[variables]
        outcome = self.calls.solve(model, constraints, objective[variables], tolerance, hint)
        if outcome.assignment is None:
            return outcome
        chosen[variables] = outcome.assignment
        return outcome._replace(assignment=chosen)
