"""The LP in HiGHS, for classes that may have more tight rows than the simplex's inverse holds."""

from __future__ import annotations

from concurrent.futures import wait
from typing import Any, NamedTuple

import numpy as np

from amortize_cli.base import clock
from amortize_cli.base.arrays import Bytes, Floats, Ints, Uint32s
from amortize_cli.base.jit import kernel
from amortize_cli.base.threads import helper_thread
from amortize_cli.methods.protocol import Cost, Prepared
from amortize_cli.methods.simplex.lp import CELL, MAX_TIGHT
from amortize_cli.methods.simplex.model import Relaxation, relaxation_of
from amortize_cli.problem.relaxation import Matrix
from amortize_cli.problem.structure import Problem
from amortize_cli.problem.work import Offers, Work
from amortize_cli.proof.dual_bound import MULTIPLIER, TERM, Scores, dual_bound

OPTIONS: dict[str, bool | str | float] = {
    "output_flag": False,
    "presolve": "off",
    "threads": 1,
    "dual_feasibility_tolerance": 1e-10,
}
PIVOT_EFFORT, PIVOT_EFFORT_BY_SIZE = 5e3, 0.2
# Masks are raised to this many times the scale. That only raises the bound, so it stays true.
MASK_FLOOR = -1e3


def likely_cost(problem: Problem) -> Cost | None:
    if problem.variables <= MAX_TIGHT or len(problem.constraints.rows.lower) <= MAX_TIGHT:
        return None
    return Cost(setup=2e6 + 200 * problem.size, each=2e6 + 10e3 * problem.size)


def prepare(problem: Problem, budget: float) -> Prepared:
    return Prepared(SparseLp(relaxation_of(problem), problem.size), 10 * problem.size)


class SparseLp(NamedTuple):
    relaxation: Relaxation
    size: int

    @property
    def nbytes(self) -> int:
        return 5 * self.relaxation.nbytes  # with HiGHS's model

    def answer(
        self, work: Work, programs: np.ndarray, budget: float, scratch: dict[str, Any]
    ) -> Offers:
        objective, scale = work.sharpened[programs[0]], work.facts["scale"].item(programs[0])
        if not 1e-100 < scale <= 1e100:
            return Offers.single(np.zeros(len(objective), np.uint8), np.inf)
        if scratch.get("plan") is not self:
            scratch.update(plan=self, highs=self._model(len(objective)))
        highs, pivot = scratch["highs"], PIVOT_EFFORT + PIVOT_EFFORT_BY_SIZE * self.size
        cost = np.maximum(objective, MASK_FLOOR * scale)
        # HiGHS minimises, and its tolerances are absolute.
        highs.changeColsCost(len(cost), np.arange(len(cost), dtype=np.int32), cost / -scale)
        highs.setOptionValue("simplex_iteration_limit", int(budget / pivot))
        seconds = max(scratch.get("seconds", np.inf) / 2, 0.0)
        highs.setOptionValue("time_limit", highs.getRunTime() + seconds)
        # A thread's first solve fixes `threads` for all its later ones, the user's included.
        solving = helper_thread().submit(highs.run)
        try:
            solving.result()
        finally:
            wait([solving])  # After Ctrl-C too, nobody may touch the model while it runs.
        solution, pivots = highs.getSolution(), highs.getInfoValue("simplex_iteration_count")[1]
        chosen, gap = np.zeros(len(cost), np.uint8), np.inf
        if solution.value_valid and solution.dual_valid:
            chosen[(np.array(solution.col_value) > 0.5) & (cost == objective)] = 1
            duals = np.array(solution.row_dual) * -scale
            gap = _gap(*self.relaxation, cost, chosen, duals)
        effort = 200 * self.size + pivot * max(pivots, 0)
        return Offers.single(chosen, gap, effort)._replace(lp_calls=1)

    def _model(self, variables: int) -> Any:
        with clock.paused():
            import highspy
        start, neighbour, weight, _, words = self.relaxation
        cells, first, highs = words.view(CELL), start[variables], highspy.Highs()
        for name, value in OPTIONS.items():
            highs.setOptionValue(name, value)
        low, high = cells["low"].copy(), cells["high"].copy()
        highs.addVars(variables, low[:variables], high[:variables])
        highs.addRows(
            len(cells) - variables,
            low[variables:],
            high[variables:],
            len(weight) - first,
            (start[variables:] - first).astype(np.int32),
            neighbour[first:].astype(np.int32),
            weight[first:],
        )
        return highs


@kernel
def _gap(
    start: Ints,
    neighbour: Uint32s,
    weight: Floats,
    units: Floats,
    words: Floats,
    cost: Floats,
    chosen: Bytes,
    duals: Floats,
) -> float:
    terms, multipliers = np.empty(len(cost), TERM), np.empty(len(duals), MULTIPLIER)
    scores = Scores(np.arange(len(cost)).astype(np.uint32), cost, chosen, terms)
    for row in range(len(duals)):
        multipliers[row].cell, multipliers[row].value = len(cost) + row, duals[row]
    return dual_bound(Matrix(start, neighbour, weight), words.view(CELL), scores, multipliers)
