"""Whether some members can hold together. Each answer is proven, and None means out of time."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from amortize_cli.api.explaining.members import Members
from amortize_cli.api.explaining.rules import are_broken
from amortize_cli.base import clock
from amortize_cli.base.arrays import Ints
from amortize_cli.base.jit import kernel
from amortize_cli.base.settings import Settings
from amortize_cli.methods.solver.protocol import Solver
from amortize_cli.problem.constraints import Constraints, Rows, stacked
from amortize_cli.problem.limits import NO_LIMITS, Limits
from amortize_cli.problem.propagation import forced
from amortize_cli.problem.work import FEASIBLE, INFEASIBLE, UNKNOWN
from amortize_cli.schedule.engine import Engine
from amortize_cli.schedule.sentences import is_searched, solve_with_search

# Its classes serve once.
MEMORY = 32 << 20


def exact_engine(solver: Solver | None = None, seed: int = 0) -> Engine:
    return Engine(Settings(seed=seed), solver=solver, memory=MEMORY)


class Oracle:
    def __init__(self, members: Members, engine: Engine, time_limit: float | None) -> None:
        self.members, self._rules, self._engine = members, members.rules, engine
        self._deadline = clock.now() + (time_limit or math.inf)
        structure = self._rules.structure
        self.has_search = structure is not None and is_searched(structure, engine)

    @property
    def seconds_left(self) -> float:
        return self._deadline - clock.now()

    def background(self, structure: bool = True, lazy: bool = True) -> Rows:
        rules, none = self._rules, Rows.none()
        return stacked(
            rules.structure_rows if structure else none, rules.lazy_rows if lazy else none
        )

    def propagation_refutes(self, subset: np.ndarray) -> bool:
        rows = stacked(self.members.rows_of(subset), self.background())
        return not _propagated(self._rules.variables, *rows)[1]

    def search_refutes(self, subset: np.ndarray) -> bool:
        """Whether the structure's own search finds nothing under the locks and masks alone."""
        return self.has_search and self._search(subset, self._deadline)[0] == INFEASIBLE

    def refutes(
        self, subset: np.ndarray, share: float = 0.5, structure: bool = True, lazy: bool = True
    ) -> bool | None:
        """Spend at most a `share` of the time left. The structure or lazy rows may be left out."""
        if self.members.has_witness(subset):
            return False
        deadline = clock.now() + share * self.seconds_left
        if structure and self.has_search:
            status, chosen = self._search(subset, deadline)
            if status == INFEASIBLE:
                return True
            is_new = status != UNKNOWN and not are_broken(self._rules.lazy_rows, chosen).any()
            if is_new and self._rules.accepts(chosen) and self.members.has_witness(subset):
                return False
        own = self.members.rows_of(subset)
        while True:
            status, chosen = self._solve(stacked(own, self.background(structure, lazy)), deadline)
            if status in (INFEASIBLE, UNKNOWN):
                return status == INFEASIBLE or None
            if not structure or self._rules.accepts(chosen, lazy):
                return False
            if clock.now() > deadline:
                return None

    def _search(self, subset: np.ndarray, deadline: float) -> tuple[int, np.ndarray]:
        structure, (_, locks, masks) = self._rules.structure, self.members.split(subset)
        assert structure is not None
        scores = np.zeros((1, structure.variables))
        scores[0, masks] = -np.inf
        limits = Limits.of_locks(locks, np.array([0, len(locks)]))
        return self._run(structure, scores, deadline, limits)

    def _solve(self, rows: Rows, deadline: float) -> tuple[int, np.ndarray]:
        fixed, may_hold = _propagated(self._rules.variables, *rows)
        chosen = (fixed == 1).view(np.uint8)
        if not may_hold:
            return INFEASIBLE, chosen
        for guess in (chosen, (fixed != 0).view(np.uint8)):
            if not are_broken(rows, guess).any():
                return FEASIBLE, guess
        used, indices = np.unique(rows.indices, return_inverse=True)
        constraints = Constraints(len(used), rows._replace(indices=indices))
        status, chosen[used] = self._run(constraints, np.zeros((1, len(used))), deadline)
        self._engine.cache.forget(constraints)
        return status, chosen

    def _run(
        self,
        constraints: Constraints,
        scores: np.ndarray,
        deadline: float,
        locks: Limits = NO_LIMITS,
    ) -> tuple[int, np.ndarray]:
        if (left := deadline - clock.now()) <= 0:
            return UNKNOWN, np.zeros(constraints.variables, np.uint8)
        context = self._engine.context
        context.settings = replace(context.settings, time_limit=left if left < math.inf else None)
        chosen, facts, _ = solve_with_search(self._engine, constraints, scores, 1.0, locks)
        return facts["status"].item(0), chosen[0]


@kernel
def _propagated(
    variables: int,
    indptr: Ints,
    indices: Ints,
    data: Ints,
    lower: Ints,
    upper: Ints,
) -> tuple[np.ndarray, bool]:
    return forced(variables, Rows(indptr, indices, data, lower, upper))
