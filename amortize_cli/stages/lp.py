"""Solve the linear relaxation, and accept an integral answer once its duals prove it optimal."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from amortize_cli.base import clock
from amortize_cli.base.jit import kernel
from amortize_cli.cache.known import KnownClass
from amortize_cli.problem.constraints import Rows
from amortize_cli.problem.work import OPTIMAL, ROUNDOFF, SOURCES, Work
from amortize_cli.stages.cascade import Context
from amortize_cli.stages.prices import purse

SOURCE = SOURCES.index("lp")
# Masks are raised to this many times the scale. That only raises the bound, so it stays true.
MASK_FLOOR = -1e3
MODEL_BYTES = 150_000


@dataclass
class Lp:
    context: Context
    learn: Callable[[KnownClass, Work, int], None]

    def answer(self, known: KnownClass, work: Work, rows: np.ndarray) -> np.ndarray:
        row, constraints = int(rows[0]), known.constraints
        # A model that is solved only once costs more than it is likely to save.
        seen_once = len(rows) == 1 and not known.accounts["solver"].tries and not known.kept("lp")
        unit = work.unit(row, work.scale.item(row))
        if seen_once or purse(known, "lp", trial=0.5) <= 0 or unit is None:
            return rows
        if (model := known.kept("lp")) is None:
            with clock.paused():
                from amortize_cli.solvers.lp import WarmLp
            model = known.keep("lp", WarmLp(constraints), MODEL_BYTES + 12 * constraints.nbytes)

        objective = np.maximum(work.objectives[row], MASK_FLOOR * unit) / unit
        answer, hit = model.maximise(objective), False
        self.context.counts["lp_calls"] += 1
        if answer is not None:
            chosen = (answer.primal > 0.5).astype(np.uint8)
            if constraints.hold(chosen) and (objective[chosen == 1] > MASK_FLOOR).all():
                gap = unit * _duality_gap(constraints.rows, objective, chosen, answer.duals)
                hit = bool(gap <= work.tolerance[row])
        size = constraints.size
        known.accounts["lp"].charge(
            1, hit, 100e3 + 100 * size + model.iterations * (2e3 + 2 * size)
        )
        if not hit:
            return rows
        work.settle(row, OPTIMAL, SOURCE, gap, chosen)
        self.learn(known, work, row)
        return rows[1:]


@kernel
def _duality_gap(rows: Rows, objective: np.ndarray, chosen: np.ndarray, duals: np.ndarray) -> float:
    """Limit what any feasible y gains over `chosen`, whatever `duals` are.

    objective . (y - chosen) = duals . A (y - chosen) + reduced . (y - chosen), and each row and
    variable can only move as far as its bound.
    """
    reduced, noise, gap = objective.copy(), np.zeros(len(objective)), 0.0
    for row in range(len(duals)):
        if not duals[row]:
            continue
        activity = 0
        for k in range(rows.indptr[row], rows.indptr[row + 1]):
            variable, term = rows.indices[k], duals[row] * rows.data[k]
            activity += rows.data[k] * chosen[variable]
            reduced[variable] -= term
            noise[variable] += 2 * ROUNDOFF * (2 * abs(term) + abs(reduced[variable]))
        gap += duals[row] * ((rows.upper[row] if duals[row] > 0 else rows.lower[row]) - activity)
    for variable in range(len(objective)):
        gain = (-reduced[variable] if chosen[variable] else reduced[variable]) + noise[variable]
        gap += 0.0 if gain <= 0 else gain
    return gap * (1 + 1e-6)
