"""The last stage of every scheme: the integer solver, started from the best answer so far."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from amortize_cli.base import clock
from amortize_cli.cache.context import Context, Learn, Turn
from amortize_cli.cache.known import KnownClass
from amortize_cli.methods.solver.calls import Aim, SolverCalls
from amortize_cli.methods.solver.protocol import Outcome
from amortize_cli.problem.dive import easy_answer
from amortize_cli.problem.narrow import narrow
from amortize_cli.problem.parts import Part
from amortize_cli.problem.polish import polish
from amortize_cli.problem.structure import Problem
from amortize_cli.problem.work import Offers, Work
from amortize_cli.proof.regret import relaxation_gap
from amortize_cli.proof.rounding import lead, sum_above
from amortize_cli.proof.verdict import LAST_WORD, judge
from amortize_cli.schedule import constants
from amortize_cli.schedule.deadlines import seconds_left
from amortize_cli.schedule.funds import Allowance, guessed_solver_effort
from amortize_cli.schedule.sources import source_names


def aim_of(context: Context, work: Work, program: int) -> Aim:
    facts = work.facts[program]
    deadline = clock.now() + float(seconds_left(context.settings, work, program))
    tolerance, share, constant = facts[["tolerance", "gap_share", "constant"]].item()
    return Aim(tolerance, share, constant, deadline)


@dataclass
class Solve:
    context: Context
    calls: SolverCalls
    learn: Learn | None = None

    def likely_effort(self, known: KnownClass) -> float:
        if (account := known.kept("solver calls")) and account.effort:
            return account.effort / account.answers
        return guessed_solver_effort(known)

    def take_turn(
        self, known: KnownClass, work: Work, programs: np.ndarray, allowance: Allowance
    ) -> Turn:
        program, problem = programs.item(0), known.problem
        objective, held, facts = work.sharpened[program], work.chosen[program], work.facts[program]
        incumbent, locks = held.copy() if facts["has_answer"] else None, work.limits.own(program)
        aim, outcome = aim_of(self.context, work, program), Outcome("unknown")

        def progress(chosen: np.ndarray, gap: float) -> None:
            source = np.array([source_names().index("solver")], np.uint8)
            judge(known.constraints, work, programs[:1], Offers.single(chosen, gap), source)

        aim = aim._replace(progress=progress)
        if len(locks):
            problem = Problem(known.constraints.within(locks))
        set_up = 0.0 if self.context.solver else constants.SOLVER_SET_UP_BY_SIZE * problem.size
        if aim.deadline > clock.now() + set_up:
            outcome = self._solve(known, problem, objective, aim, incumbent, locks)
            account = known.kept_account("solver calls")
            account.answers, account.effort = account.answers + 1, account.effort + outcome.effort

        chosen, gap = outcome.assignment, math.inf if outcome.gap is None else outcome.gap
        if outcome.status in ("feasible", "unknown"):
            chosen, gap = _or_easy_answer(problem, objective, chosen, gap)
        if chosen is None:
            chosen = held.copy() if facts["has_answer"] else np.zeros_like(held)
        if gap > facts["tolerance"]:
            gap = min(gap, relaxation_gap(problem, objective, chosen))
        offers = Offers.single(chosen, gap, outcome.effort or self.likely_effort(known))
        return Turn(programs[:1], programs[1:], offers, "solver", LAST_WORD, self.learn)

    def _solve(
        self,
        known: KnownClass,
        problem: Problem,
        objective: np.ndarray,
        aim: Aim,
        incumbent: np.ndarray | None,
        locks: np.ndarray,
    ) -> Outcome:
        calls, constraints = self.calls, problem.constraints
        is_hard = known.kept("solver calls") and self.likely_effort(known) >= constants.HINT_PRICE
        hint = incumbent if is_hard else None
        if len(locks):
            # Every answer has their bonuses, which would only cost precision.
            objective, is_scored = objective.copy(), objective > -np.inf
            cells = np.unique(locks["cell"][(locks["low"] > 0) & is_scored[locks["cell"]]])
            aim, objective[cells] = aim.beside(objective[cells]), 0
            return calls.solve(calls.build(constraints), constraints, objective, aim, hint)
        # Someone else's solver is promised one model a class: building may be what costs there.
        if incumbent is not None and self.context.solver is None:
            gap = relaxation_gap(problem, objective, incumbent)
            if narrowed := narrow(constraints, problem.packed_groups, objective, gap):
                return self._solve_part(*narrowed, objective, aim, hint)
        # A model serves one thread at a time.
        if not (models := known.kept("models")):
            model = calls.build(constraints)
            models = known.keep("models", [] if models is None else models, 6 * constraints.nbytes)
        else:
            model = models.pop()
        try:
            return calls.solve(model, constraints, objective, aim, hint)
        finally:
            models.append(model)

    def _solve_part(
        self,
        part: Part,
        chosen: np.ndarray,
        objective: np.ndarray,
        aim: Aim,
        hint: np.ndarray | None,
    ) -> Outcome:
        (variables, constraints), aim = part, aim.beside(objective[chosen == 1])
        report = aim.progress

        def whole(own: np.ndarray) -> np.ndarray:
            chosen[variables] = own
            return chosen

        aim = aim._replace(progress=lambda own, gap: report(whole(own), gap))
        model, hint = self.calls.build(constraints), None if hint is None else hint[variables]
        outcome = self.calls.solve(model, constraints, objective[variables], aim, hint)
        if outcome.assignment is None:
            return outcome
        return outcome._replace(assignment=whole(outcome.assignment))


def _or_easy_answer(
    problem: Problem, objective: np.ndarray, chosen: np.ndarray | None, gap: float
) -> tuple[np.ndarray | None, float]:
    """A solver that is cut short may have nothing, or next to nothing."""
    if (easy := easy_answer(problem, objective)) is None:
        return chosen, gap
    polish(problem.constraints.packed, problem.packed_groups, objective, easy)
    if chosen is None:
        return easy, math.inf
    least, _ = lead(objective, easy, chosen)
    return (easy, sum_above(gap, -least)) if least > 0 else (chosen, gap)
