"""Answer from the class's decision diagram, and build that once it is likely to pay."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from amortize_cli.cache.known import KnownClass
from amortize_cli.methods.diagram.build import compile_class
from amortize_cli.methods.diagram.evaluate import Diagram
from amortize_cli.problem.work import RELATIVE_TOLERANCE, Work
from amortize_cli.stages.cascade import Context
from amortize_cli.stages.prices import solver_price

# An attempt may cost this share of what the class has cost, and is about to, without a diagram.
BUDGET_SHARE = 0.5
MIN_BUDGET, MAX_BUDGET = 25e3, 1e9
# Each attempt gets this many times the last failure, so all failures cost little more than one.
BUDGET_GROWTH = 4
# Building takes far longer than a pass, but not so much that a costlier one could beat the rival.
MAX_BUILD_TO_RIVAL_RATIO = 400
NODE_EFFORT = 0.8
SEARCH_GUESS = 10e3
FORECAST_ROWS = 4
NODES_BETWEEN_PULSES = 1 << 26


@dataclass
class Compiled:
    """Runs twice in `auto`: ahead of the search, and ahead of the slow stages, its `rivals`."""

    context: Context
    rivals: tuple[str, ...]

    def answer(self, known: KnownClass, work: Work, rows: np.ndarray) -> np.ndarray:
        spent = answered = 0.0
        for rival in self.rivals:
            account = known.accounts[rival]
            spent, answered = spent + account.effort, answered + account.hits
        is_last = "solver" in self.rivals
        guess = solver_price(known) if is_last else SEARCH_GUESS
        price = spent / answered if answered else spent + guess
        # For a single row, no diagram is cheaper than solving it.
        if known.compilation.diagram is None and answered + len(rows) > 1:
            # A price that rests on few rows is not carried far ahead.
            ahead = min(len(rows), FORECAST_ROWS * (answered + 1)) if is_last else len(rows)
            budget = BUDGET_SHARE * (spent + price * ahead)
            self._compile(known, min(budget, MAX_BUILD_TO_RIVAL_RATIO * price, MAX_BUDGET))
        diagram = known.compilation.diagram
        if diagram is None or diagram.relative_error > RELATIVE_TOLERANCE:
            return rows
        if NODE_EFFORT * len(diagram.nodes) > price:
            return rows
        if is_last and work.gap[rows[0]] == np.inf:
            return rows  # The diagram has declined this row already.
        chunk = max(NODES_BETWEEN_PULSES // len(diagram.nodes), 1)
        if len(rows) <= chunk:
            return diagram.answer(work, rows)
        declined = []
        for first in range(0, len(rows), chunk):
            self.context.pulse()
            declined.append(diagram.answer(work, rows[first : first + chunk]))
        return np.concatenate(declined)

    def _compile(self, known: KnownClass, budget: float) -> None:
        compilation = known.compilation
        worthwhile = max(MIN_BUDGET, BUDGET_GROWTH * compilation.failed_budget)
        if budget < worthwhile:
            return
        self.context.pulse()
        nodes = compile_class(known.constraints.rows, known.groups, budget)
        compilation.unsaved = True
        if nodes is None:
            compilation.failed_budget = budget
            self.context.counts["failed_compilations"] += 1
        else:
            compilation.diagram = Diagram(nodes)
            self.context.counts["compilations"] += 1
