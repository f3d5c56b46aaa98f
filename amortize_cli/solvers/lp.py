"""The linear relaxation of a class in HiGHS, kept so that each solve starts from the last basis."""

from __future__ import annotations

from concurrent.futures import wait
from typing import NamedTuple

import highspy
import numpy as np

from amortize_cli.base.helper_thread import helper_thread
from amortize_cli.problem.constraints import Constraints

OPTIONS: dict[str, bool | str | float] = {
    "output_flag": False,
    "presolve": "off",
    "threads": 1,
    "dual_feasibility_tolerance": 1e-10,
    # An LP cannot be interrupted, and one that is this hard is better left to CP-SAT.
    "simplex_iteration_limit": 5000,
}


class LpAnswer(NamedTuple):
    """What HiGHS claims. It proves nothing until the caller has checked it."""

    primal: np.ndarray
    duals: np.ndarray


class WarmLp:
    def __init__(self, constraints: Constraints) -> None:
        rows, count = constraints.rows, constraints.variables
        self._highs = highspy.Highs()
        self._columns = np.arange(count, dtype=np.int32)
        self.iterations = 0
        for name, value in OPTIONS.items():
            self._highs.setOptionValue(name, value)
        self._highs.addVars(count, np.zeros(count), np.ones(count))
        self._highs.addRows(
            len(rows.lower),
            rows.lower.astype(float),
            rows.upper.astype(float),
            len(rows.data),
            rows.indptr.astype(np.int32),
            rows.indices.astype(np.int32),
            rows.data.astype(float),
        )

    def maximise(self, objective: np.ndarray) -> LpAnswer | None:
        """Solve for an objective of about unit scale, as HiGHS's tolerances are absolute."""
        highs = self._highs
        highs.changeColsCost(len(objective), self._columns, -objective)
        # A thread's first solve fixes `threads` for all its later ones, the user's included.
        solving = helper_thread().submit(highs.run)
        try:
            solving.result()
        finally:
            wait([solving])  # After Ctrl-C too, nobody may touch the model while it runs.
        self.iterations = max(int(highs.getInfoValue("simplex_iteration_count")[1]), 0)
        if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            return None
        solution = highs.getSolution()
        return LpAnswer(np.array(solution.col_value), -np.array(solution.row_dual))
