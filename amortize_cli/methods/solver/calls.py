"""Calling the integer solver, ours or a user's, and making sense of what it returns."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from amortize_cli.base import clock
from amortize_cli.base.crew import alone
from amortize_cli.base.errors import SolverError
from amortize_cli.methods.solver.protocol import Model, Outcome, Request, Solver
from amortize_cli.problem.constraints import Constraints
from amortize_cli.proof.feasibility import holds
from amortize_cli.proof.rounding import rounded_up

# Some solvers take a limit of 0 for none.
LEAST_SECONDS = 1e-6


class Caller(Protocol):
    solver: Solver | None
    counts: Counter[str]

    @property
    def pulse(self) -> Callable[[], None]: ...


class Aim(NamedTuple):
    """When a solve may stop."""

    tolerance: float
    gap_share: float
    constant: float
    deadline: float  # by the clock; inf for none
    progress: Callable[[np.ndarray, float], None] = lambda chosen, gap: None

    def beside(self, scores: np.ndarray) -> Aim:
        """For the rest of a program in which these scores are sure."""
        return self._replace(constant=self.constant + sum(scores.tolist()))


class SolverCalls:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._solver = caller.solver

    def build(self, constraints: Constraints) -> Model:
        if self._solver is None:
            with clock.paused():
                from amortize_cli.methods.solver.cpsat import CpSat
            self._solver = CpSat()
        return self._solver(constraints)

    def solve(
        self,
        model: Model,
        constraints: Constraints,
        objective: np.ndarray,
        aim: Aim,
        hint: np.ndarray | None = None,
    ) -> Outcome:
        """Return an outcome whose assignment is uint8 or None, and whose gap is as in `Offers`."""
        caller, forbidden = self._caller, (objective == -np.inf).nonzero()[0]
        finite = objective.copy()
        finite[forbidden] = 0
        limit = max(aim.deadline - clock.now(), LEAST_SECONDS) if aim.deadline < math.inf else None

        def progress(assignment: np.ndarray, gap: float | None) -> None:
            aim.progress(_checked(assignment, constraints, forbidden), _true_gap(gap))

        share, offset = (aim.gap_share, aim.constant) if math.isfinite(aim.constant) else (0, 0)
        request = Request(
            finite, forbidden, aim.tolerance, limit, hint, caller.pulse, share, offset, progress
        )
        outcome = model.solve(request) if caller.solver is None else _solve_alone(model, request)
        caller.counts["solver_calls"] += outcome.calls
        if outcome.status in ("infeasible", "unknown"):
            gap = -math.inf if outcome.status == "infeasible" else math.inf
            return outcome._replace(assignment=None, gap=gap)
        if outcome.status not in ("optimal", "feasible"):
            raise SolverError(f"the solver returned the unknown status {outcome.status!r}")
        chosen = _checked(outcome.assignment, constraints, forbidden)
        if outcome.gap is None:
            return outcome._replace(
                assignment=chosen, gap=0.0 if outcome.status == "optimal" else math.inf
            )
        return outcome._replace(assignment=chosen, gap=_true_gap(outcome.gap))


def _checked(given: object, constraints: Constraints, forbidden: np.ndarray) -> np.ndarray:
    if (assignment := np.asarray(given)).shape != (constraints.variables,):
        raise SolverError(f"the solver's assignment must have {constraints.variables} values")
    chosen = (assignment > 0.5).view(np.uint8)
    if not holds(constraints, chosen) or (len(forbidden) and chosen[forbidden].any()):
        raise SolverError("the solver returned an assignment that breaks the constraints")
    return chosen


def _true_gap(gap: float | None) -> float:
    return rounded_up(max(float(gap), 0.0)) if gap is not None and gap < math.inf else math.inf


def _solve_alone(model: Model, request: Request) -> Outcome:
    """A user's solver need not be safe for threads."""
    with alone() as check:

        def pulse() -> None:
            check()
            request.pulse()

        return model.solve(request._replace(pulse=pulse))
