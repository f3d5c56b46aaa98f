"""Branch and bound over the class's kept LP, starting from the best cached solution."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from amortize_cli.cache.known import KnownClass
from amortize_cli.problem.work import (
    HAS_PENALTY,
    INFEASIBLE,
    OPEN,
    OPTIMAL,
    ROUNDOFF,
    SOURCES,
    Work,
    forbid_dominant_penalties,
)
from amortize_cli.stages.cascade import Context
from amortize_cli.stages.prices import lp_or_solver_price, purse, solver_price
from amortize_cli.stages.solver import best_cached
from amortize_cli.tree.explore import Tree

SOURCE = SOURCES.index("tree")
# A pivot touches the whole tableau, so on larger classes a sparse solver wins.
MAX_TABLEAU = 400_000
SETUP_EFFORT, CALL_EFFORT = 100e3, 40e3
# The search cannot be interrupted, so it gets about a second at most.
MAX_BUDGET = 1e9
# What the trial may cost, in solver calls: for each row in view or seen, and in all.
TRIAL_SHARE, MAX_TRIAL = 0.06, 4.0
FIRST_SAVINGS, MAX_SAVINGS = 2e6, 10  # an effort, and a number of solver calls
# An answer that took less is cheaper to find again than to store and look up.
WORTH_KEEPING = 100e3
TOLERANCE_SHARE = 0.125
# Over a wider range, the LP's bounds tell too little about the small scores.
MAX_RANGE = 1e20


@dataclass
class TreeSearch:
    context: Context
    learn: Callable[[KnownClass, Work, int], None]

    # What the search has saved on classes that were new to it. It pays for trying the next one.
    _savings: float = FIRST_SAVINGS

    def answer(self, known: KnownClass, work: Work, rows: np.ndarray) -> np.ndarray:
        account, solved = known.accounts["tree"], known.accounts["solver"].tries
        price = min(solver_price(known) * (1 if solved else self.context.surprise), MAX_BUDGET)
        trial = min(TRIAL_SHARE * (len(rows) + solved), MAX_TRIAL)
        funds = purse(known, "tree", trial, saving=lp_or_solver_price(known))
        is_new = not account.tries and not solved
        if is_new:
            self._savings = min(self._savings + TRIAL_SHARE * price, MAX_SAVINGS * price)
            funds = price if self._savings >= price else funds
        # Funds are spent in amounts that stand a chance: a failure shows what is too little.
        least = max(CALL_EFFORT + SETUP_EFFORT, min(2 * known.kept("tree failure", 0), price))
        if funds < least:
            return rows
        row = rows.item(0)
        objective, budget = work.objectives[row], min(funds, price)
        has_penalty = work.masks.item(row) & HAS_PENALTY
        avoiding = forbid_dominant_penalties(objective) if has_penalty else objective
        self._search(known, work, row, avoiding, budget)
        if work.status[row] == INFEASIBLE and avoiding is not objective:
            work.status[row], account.hits = OPEN, account.hits - 1
            self._search(known, work, row, objective, budget)
        if is_new:
            self._savings += account.hits * price - account.effort
        return rows if work.status[rows[0]] == OPEN else rows[1:]

    def _search(
        self, known: KnownClass, work: Work, row: int, objective: np.ndarray, budget: float
    ) -> None:
        constraints, account = known.constraints, known.accounts["tree"]
        sizes = np.abs(objective[objective > -np.inf])
        largest, slack = float(sizes.max(initial=0)), TOLERANCE_SHARE * work.tolerance.item(row)
        if (
            constraints.variables * len(constraints.rows.lower) > MAX_TABLEAU
            or (unit := work.unit(row, largest)) is None
            or largest > MAX_RANGE * slack
            # The values of two assignments are compared as compensated sums.
            or 4 * ROUNDOFF**2 * len(sizes) ** 3 * largest > slack
        ):
            return
        if (tree := known.kept("tree")) is None:
            tree = Tree(constraints)
            known.keep("tree", tree, tree.nbytes)
            account.effort += SETUP_EFFORT

        start = best_cached(self.context, known, work, row, objective)
        best = np.zeros(len(objective), np.uint8) if start is None else start
        result = tree.explore(objective / unit, best, start is not None, slack / unit, budget)
        hit = result.finished
        account.charge(1, hit, CALL_EFFORT + result.steps)
        self.context.counts["lp_calls"] += result.nodes
        known.keep("tree failure", 0 if hit else budget, 0)
        if hit:
            work.settle(row, OPTIMAL if result.found else INFEASIBLE, SOURCE, 2 * slack, best)
        if hit and result.found and result.steps > WORTH_KEEPING:
            self.learn(known, work, row)
