"""The last stage of every scheme: the integer solver, started from the best answer so far."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from amortize_cli.cache.context import Context, Learn, Turn
from amortize_cli.cache.known import Account, KnownClass
from amortize_cli.methods.solver.calls import SolverCalls
from amortize_cli.methods.solver.protocol import Outcome
from amortize_cli.problem.narrow import narrow
from amortize_cli.problem.parts import Part
from amortize_cli.problem.work import Offers, Work, own_limits
from amortize_cli.proof.regret import relaxation_gap
from amortize_cli.proof.verdict import LAST_WORD
from amortize_cli.schedule import constants
from amortize_cli.schedule.funds import Allowance


@dataclass
class Solve:
    context: Context
    calls: SolverCalls
    learn: Learn | None = None

    def likely_effort(self, known: KnownClass) -> float:
        if (account := known.kept("solver calls")) and account.effort:
            return account.effort / account.answers
        return constants.SOLVER_GUESS + constants.SOLVER_GUESS_BY_SIZE * known.problem.size

    def take_turn(
        self, known: KnownClass, work: Work, programs: np.ndarray, allowance: Allowance
    ) -> Turn:
        program = programs.item(0)
        objective, held, facts = work.sharpened[program], work.chosen[program], work.facts[program]
        incumbent, limits = held if facts["has_answer"] else None, own_limits(work, program)
        outcome = self._solve(known, objective, float(facts["tolerance"]), incumbent, limits)
        account = known.kept("solver calls") or known.keep("solver calls", Account(), 0)
        account.answers, account.effort = account.answers + 1, account.effort + outcome.effort

        chosen, gap = outcome.assignment, math.inf if outcome.gap is None else outcome.gap
        if chosen is None:
            chosen = np.zeros_like(held) if incumbent is None else incumbent.copy()
        if gap > facts["tolerance"]:
            gap = min(gap, relaxation_gap(known.problem, objective, chosen))
        offers = Offers.single(chosen, gap, outcome.effort or self.likely_effort(known))
        return Turn(programs[:1], programs[1:], offers, "solver", LAST_WORD, self.learn)

    def _solve(
        self,
        known: KnownClass,
        objective: np.ndarray,
        tolerance: float,
        incumbent: np.ndarray | None,
        limits: np.ndarray,
    ) -> Outcome:
        calls, constraints = self.calls, known.constraints
        is_hard = known.kept("solver calls") and self.likely_effort(known) >= constants.HINT_PRICE
        hint = incumbent if is_hard else None
        if len(limits):
            constraints = constraints.within(limits)
            return calls.solve(calls.build(constraints), constraints, objective, tolerance, hint)
        # Someone else's solver is promised one model a class: building may be what costs there.
        if incumbent is not None and self.context.solver is None:
            gap = relaxation_gap(known.problem, objective, incumbent)
            if narrowed := narrow(constraints, known.problem.packed_groups, objective, gap):
                return self._solve_part(*narrowed, objective, tolerance, hint)
        # A model serves one thread at a time.
        if not (models := known.kept("models")):
            model = calls.build(constraints)
            models = known.keep("models", [] if models is None else models, 6 * constraints.nbytes)
        else:
            model = models.pop()
        try:
            return calls.solve(model, constraints, objective, tolerance, hint)
        finally:
            models.append(model)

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
