"""The simplex as a method. A class is solved as it stands until its trees prove it hard."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from amortize_cli.methods.offers import offered_at_once
from amortize_cli.methods.protocol import Cost, Prepared
from amortize_cli.methods.simplex.habits import Habits
from amortize_cli.methods.simplex.model import Model, relaxation_of
from amortize_cli.methods.simplex.study import Study, ends_proven
from amortize_cli.problem.structure import Problem
from amortize_cli.problem.work import Lists, Offers, Work


def likely_cost(problem: Problem) -> Cost:
    return Cost(setup=5e3 + 10 * problem.size, each=500 + 6 * problem.size)


def prepare(problem: Problem, budget: float) -> Prepared:
    constraints, relaxation = problem.constraints, relaxation_of(problem)
    of_class = constraints.packed, constraints.packed_columns, problem.packed_groups
    plan = Simplex(problem, Model(of_class, relaxation), relaxation.nbytes)
    return Prepared(plan, likely_cost(problem).setup)


class Simplex(NamedTuple):
    problem: Problem
    model: Model
    nbytes: int

    def answer(
        self, work: Work, programs: np.ndarray, budget: float, scratch: dict[str, Any]
    ) -> Offers:
        programs = offered_at_once(work, programs)
        if "study" in scratch:
            return scratch["study"].answer(self.problem, self.model, work, programs, budget)
        if (habits := scratch.get("habits")) is None:
            habits = scratch["habits"] = Habits.first(self.problem.variables)
        offers = self.model.solve(work, programs, budget, habits, budget)
        if not habits.is_hard:
            return offers

        scratch["study"] = Study(habits.for_hard_class(offers.chosen[-1]))
        if ends_proven(offers, work, programs) or offers.effort >= budget:
            return offers
        # The last tree was broken off, so that its program could start again with cuts.
        if len(offers.gap) > 1:
            return offers._replace(chosen=offers.chosen[:-1], gap=offers.gap[:-1])
        again = self.answer(work, programs, budget - offers.effort, scratch)
        return again._replace(
            effort=offers.effort + again.effort, lp_calls=offers.lp_calls + again.lp_calls
        )

    def list_best(
        self, work: Work, programs: np.ndarray, places: int, budget: float, scratch: dict[str, Any]
    ) -> Lists:
        """Each length of list has its own usual gap."""
        if (habits := scratch.get(name := f"habits for {places}")) is None:
            habits = scratch[name] = Habits.first(self.problem.variables)
            habits.usual["patience"] = np.inf
        return self.model.list_best(work, programs, places, budget, habits)
