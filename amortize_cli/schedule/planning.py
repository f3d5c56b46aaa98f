"""A method as a stage: its plan is loaded, or prepared once the funds allow, and then asked."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import cast

import numpy as np

from amortize_cli.base.crew import aside, stop_if_dismissed
from amortize_cli.cache.context import Context, Learn, Turn
from amortize_cli.cache.known import KnownClass, Preparation
from amortize_cli.cache.plans import StoredPlan
from amortize_cli.methods.protocol import Cost, Method, Plan, StoredMethod
from amortize_cli.problem.work import Offers, Work
from amortize_cli.proof.verdict import PASS_ON
from amortize_cli.schedule import constants
from amortize_cli.schedule.deadlines import seconds_left
from amortize_cli.schedule.funds import Allowance


@dataclass
class MethodStage:
    context: Context
    name: str
    method: Method
    learn: Learn | None = None
    is_patient: bool = False  # if so, programs go one at a time, so that each helps the next

    def __post_init__(self) -> None:
        self._codec = cast(StoredMethod, self.method) if hasattr(self.method, "VERSION") else None
        self._stored_name = f"{self.name}/{self._codec.VERSION}" if self._codec else ""
        self._latest_effort = math.inf  # for each program, on any class

    def likely_cost(self, known: KnownClass) -> Cost | None:
        if self.name not in known.costs:
            known.costs[self.name] = self.method.likely_cost(known.problem)
        return known.costs[self.name]

    def likely_effort(self, known: KnownClass) -> float:
        cost = self.likely_cost(known)
        return math.inf if cost is None else cost.each

    def take_turn(
        self, known: KnownClass, work: Work, programs: np.ndarray, allowance: Allowance
    ) -> Turn | None:
        preparation, effort = known.preparations.get(self.name) or self._load(known), 0.0
        if preparation.plan is None:
            cost, budget = self.likely_cost(known), allowance.for_plan
            budget *= constants.SURE_CREDIT if cost and cost.is_sure else 1
            least = constants.BUDGET_GROWTH * preparation.failed_budget
            if cost is None or budget < max(cost.setup, least):
                return None
            effort = self._prepare(known, preparation, budget)
        if preparation.plan is None:
            return Turn(programs[:0], programs, planning=effort)
        shown = programs[:1] if self.is_patient else programs
        offers = self._ask(preparation, preparation.plan, work, shown, allowance.for_turn)
        tried, rest = programs[: len(offers.gap)], programs[len(offers.gap) :]
        # A rerun would not wait for such answers, but look them up.
        is_kept = offers.effort > allowance.on_trust * len(tried) and known.is_stored
        learn = self.learn if self.is_patient or is_kept else None
        return Turn(tried, rest, offers, self.name, PASS_ON, learn, 0.0, effort)

    def _ask(
        self, preparation: Preparation, plan: Plan, work: Work, programs: np.ndarray, budget: float
    ) -> Offers:
        scratch = preparation.scratches.pop() if preparation.scratches else {}
        if self.context.settings.time_limit is not None:
            scratch["seconds"] = seconds_left(self.context.settings, work, programs[:1]).item()
        likely = (preparation.latest_effort or self._latest_effort) * len(programs)
        if self.is_patient or likely >= constants.LEAST_ASIDE:
            offers = aside(plan.answer, work, programs, budget, scratch)
        else:
            stop_if_dismissed()
            offers = plan.answer(work, programs, budget, scratch)
        preparation.scratches.append(scratch)
        preparation.latest_effort = self._latest_effort = offers.effort / len(offers.gap)
        return offers

    def _load(self, known: KnownClass) -> Preparation:
        preparation = known.preparations[self.name] = Preparation()
        if self._codec and (stored := known.stored_plan(self._stored_name)):
            preparation.failed_budget = stored.failed_budget
            if stored.content:
                _adopt(known, preparation, self._codec.from_bytes(stored.content))
        return preparation

    def _prepare(self, known: KnownClass, preparation: Preparation, budget: float) -> float:
        plan, effort = self.method.prepare(known.problem, budget)
        if plan is None:
            preparation.failed_budget = budget
        else:
            _adopt(known, preparation, plan)
        if self._codec:
            self.context.counts["failed_compilations" if plan is None else "compilations"] += 1
            if known.is_stored and (plan is not None or budget >= constants.MIN_STORED_FAILURE):
                content = b"" if plan is None else self._codec.to_bytes(plan)
                stored = StoredPlan(self._stored_name, content, preparation.failed_budget)
                known.unsaved_plans[self.name] = stored
        return effort


def _adopt(known: KnownClass, preparation: Preparation, plan: Plan) -> None:
    preparation.plan = plan
    known.count_bytes(plan.nbytes)
