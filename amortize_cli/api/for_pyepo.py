"""An `Amortizer` as a PyEPO model. Only `training.pyepo_model` imports this, as it needs torch."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from pyepo import EPO
from pyepo.model.opt import optModel
from scipy.optimize import LinearConstraint

from amortize_cli.api.amortizer import Amortizer
from amortize_cli.api.arrays import as_array, as_floats
from amortize_cli.api.classes import Classes
from amortize_cli.api.programs import Sense, sign_of
from amortize_cli.base.errors import InputError, SolverError
from amortize_cli.problem.constraints import Constraints
from amortize_cli.structures.base import Structured

if TYPE_CHECKING:
    from amortize_cli.api.amortizer import Callback


class AmortizedModel(optModel):
    def __init__(
        self, constraints: Constraints, sense: Sense, lazy: Callback | None, options: dict[str, Any]
    ) -> None:
        self.modelSense = EPO.MAXIMIZE if sign_of(sense) > 0 else EPO.MINIMIZE
        self.amortizer = Amortizer(**options)
        self._constraints, self._sense, self._lazy = constraints, sense, lazy
        self._options, self._objective = options, np.zeros(constraints.variables)
        super().__init__()

    def get_config(self) -> dict[str, Any]:
        """PyEPO's worker processes make their own models of this, added rows included."""
        given = {"constraints": self._constraints, "sense": self._sense, "lazy": self._lazy}
        return {**given, "options": self._options}

    def __reduce__(self) -> tuple[Any, ...]:
        """An `Amortizer` does not pickle, so a deep copy starts with a new one."""
        return type(self), tuple(self.get_config().values()), {"_objective": self._objective}

    def _getModel(self) -> tuple[None, range]:
        return None, range(self._constraints.variables)

    def setObj(self, c: Any) -> None:
        self._objective = self._vector("objective", c)

    def solve(self) -> tuple[np.ndarray, float]:
        found = self.amortizer.solve(
            self._objective, self._constraints, self._sense, lazy=self._lazy
        )
        if found.status == "infeasible":
            raise InputError("constraints: no 0-1 vector meets them, and PyEPO needs a solution")
        if found.value is None:
            raise SolverError("no solution was found, and PyEPO needs one: raise time_limit")
        x = np.zeros(found.variables, np.float32)
        x[found.active] = 1
        return x, found.value

    def copy(self) -> AmortizedModel:
        """The copy has its own objective, and shares what the `Amortizer` learns."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def addConstr(self, coefs: Any, rhs: float) -> AmortizedModel:
        """Return a copy that also has the row `coefs @ x <= rhs`."""
        if (upper := as_floats("rhs", as_array("rhs", rhs))).size != 1:
            raise InputError(f"rhs: has the shape {upper.shape}; give one number")
        row = LinearConstraint(self._vector("coefs", coefs)[None], ub=upper.item())
        added, known, twin = Classes().prepare(row), self._constraints, self.copy()
        if isinstance(known, Structured):
            own = added if known.own_rows is None else known.own_rows.with_rows(added.rows)
            twin._constraints = Structured(known.structure, known.length, own)
        else:
            twin._constraints = known.with_rows(added.rows)
        return twin

    def _vector(self, name: str, given: Any) -> np.ndarray:
        vector = as_floats(name, as_array(name, given))
        if vector.shape != (self.num_cost,):
            remedy = f"give a vector of {self.num_cost}, one for each variable"
            raise InputError(f"{name}: has the shape {vector.shape}; {remedy}")
        return vector.copy()
