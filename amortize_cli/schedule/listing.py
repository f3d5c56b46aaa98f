"""Asking the methods that can list the best few answers of a class."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, cast

import numpy as np

from amortize_cli.base.crew import aside
from amortize_cli.cache.context import Context
from amortize_cli.cache.known import Account, KnownClass, Preparation
from amortize_cli.methods.protocol import Lister
from amortize_cli.methods.table import LISTERS, METHODS
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.structure import Problem
from amortize_cli.problem.work import Lists, Work
from amortize_cli.schedule.constants import MAX_BUDGET, MAX_LIST_BYTES, TRIAL_SHARE
from amortize_cli.schedule.deadlines import budget_for, seconds_left
from amortize_cli.schedule.funds import guessed_solver_effort


def most_places(variables: int) -> int:
    """A place also has its value, and its turn in the order."""
    return MAX_LIST_BYTES // (variables + 32)


class Listing(NamedTuple):
    context: Context
    name: str
    preparation: Preparation
    account: Account
    worth: float  # of one answer: what the solver would spend on it
    # For the simplex in a class with lazy rows: the stated rows and some of those.
    relaxation: Constraints | None = None

    def under(self, relaxation: Constraints) -> Listing:
        plan = METHODS[self.name].prepare(Problem(relaxation), MAX_BUDGET).plan
        own = Preparation(plan, scratches=self.preparation.scratches)
        return self._replace(preparation=own, relaxation=relaxation)

    def lists(self, work: Work, programs: np.ndarray, places: int) -> Lists:
        """For the first few programs."""
        scratches, plan = self.preparation.scratches, cast(Lister, self.preparation.plan)
        some = programs[: most_places(work.chosen.shape[1]) // places + 1]
        budget = min(
            budget_for(seconds_left(self.context.settings, work, some[:1]).item()), MAX_BUDGET
        )
        account, worth = self.account, places * self.worth
        if self.name == "simplex":  # The last resort, and the only one that can be hopeless.
            if account.wasted > worth * (1 + account.answers + TRIAL_SHARE * account.passed):
                account.passed += 1
                return Lists.blank(1, places, work.chosen.shape[1])
            budget = min(budget, worth)
        scratch = scratches.pop() if scratches else {}
        lists = aside(plan.list_best, work, some, places, budget, scratch)
        scratches.append(scratch)
        account.answers += (finished := int(np.count_nonzero(lists.gap < np.inf)))
        account.wasted += min(lists.effort, budget) if finished < len(lists.gap) else 0.0
        return lists


def listings(context: Context, known: KnownClass) -> Iterator[Listing]:
    """Cheapest first. A diagram serves only if the class has had it compiled already."""
    for name in filter(METHODS.__contains__, LISTERS):
        if name == "compiled":
            own = known.preparations.get(name)
        elif (own := known.kept(f"lists by {name}")) is None:
            method = METHODS[name]
            applies = method.likely_cost(known.problem)
            plan = method.prepare(known.problem, MAX_BUDGET).plan if applies else None
            own = known.keep(f"lists by {name}", Preparation(plan), plan.nbytes if plan else 0)
        if own is not None and own.plan is not None:
            account = known.kept_account(f"account of lists by {name}")
            listing = Listing(context, name, own, account, guessed_solver_effort(known))
            if name == "simplex" and known.constraints.separators:
                listing = listing.under(known.lazy_rows(context.counts).standing)
            yield listing
