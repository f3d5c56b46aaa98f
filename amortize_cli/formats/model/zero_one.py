"""Turning the model that HiGHS has read into a 0-1 program, without its writer's own variables."""

from __future__ import annotations

import re
from decimal import Decimal
from pathlib import Path
from urllib.parse import unquote

import highspy
import numpy as np
from scipy import sparse

from amortize_cli.base.errors import InputError
from amortize_cli.base.limits import MAX_CONSTRAINT_COEFFICIENT, MAX_NONZEROS, MAX_VARIABLES
from amortize_cli.formats.corpus_rows import ConstraintArrays
from amortize_cli.formats.model.rewriting import Rewritten

# Pyomo's, PuLP's, and that of Gurobi and OR-Tools.
_CONSTANT_NAMES = ("ONE_VAR_CONSTANT", "__dummy", "Constant")
# CPLEX, Gurobi and GLPK write a range as an equality with a bounded variable of such a name.
_SLACK_NAME = re.compile(r"(MPS_)?Rg|~r_")
_INVENTED_ROW_NAME = re.compile(r"(HiGHS_R\d+)?")
_KINDS = ("continuous", "integer", "semi-continuous", "semi-integer")
_CONTINUOUS, _INTEGER = 0, 1
# A computed bound of 0.999999999999 on an integer means 1.
_ROUNDING = 1e-9


class ZeroOneProgram:
    """`objective · y + offset` subject to `constraints`. Any other variable is refused by name."""

    def __init__(self, lp: highspy.HighsLp, rewritten: Rewritten, path: Path) -> None:
        self._path = path
        self.names = [unquote(name) for name in lp.col_names_]
        self.objective, self.offset = np.array(lp.col_cost_, np.float64), float(lp.offset_)
        self._read_variables(lp, rewritten.binaries)
        self._read_constraints(lp, rewritten)
        self._absorb_slacks()
        # A user cut is no part of the model, and may hold only for the objective in the file.
        self._remove_constraints(rewritten.cuts)
        self._check_variables()
        self._add_bounds_as_constraints()
        self._substitute_constants()
        self._check_limits()

    @property
    def constraints(self) -> ConstraintArrays:
        matrix = self._matrix
        return ConstraintArrays(matrix.indptr, matrix.indices, matrix.data, *self._sides.T)

    @property
    def is_constant(self) -> np.ndarray:
        """Marks the continuous variables, which are 0-1 only because the model fixes them."""
        return self._kinds == _CONTINUOUS

    def _read_variables(self, lp: highspy.HighsLp, binaries: set[str]) -> None:
        self._kinds = np.array([int(kind) for kind in lp.integrality_] or [0] * lp.num_col_, int)
        self._bounds = np.column_stack([lp.col_lower_, lp.col_upper_])
        # Bounds can fix a variable that is declared binary, but not widen it.
        declared = np.array([name in binaries for name in lp.col_names_], bool)
        declared &= self._kinds <= _INTEGER
        self._kinds[declared] = _INTEGER
        self._bounds[declared] = self._bounds[declared].clip([0, -np.inf], [np.inf, 1])

    def _read_constraints(self, lp: highspy.HighsLp, rewritten: Rewritten) -> None:
        stored = lp.a_matrix_
        by_column = stored.format_ == highspy.MatrixFormat.kColwise
        self._matrix = (sparse.csc_array if by_column else sparse.csr_array)(
            (stored.value_, stored.index_, stored.start_), (lp.num_row_, lp.num_col_), np.float64
        ).tocsr()
        self._sides = np.column_stack([lp.row_lower_, lp.row_upper_])
        labels = (rewritten.labels.get(name, name) for name in lp.row_names_)
        self.constraint_names = [
            None if _INVENTED_ROW_NAME.fullmatch(label) else unquote(label) for label in labels
        ]
        for sides, name in zip(self._sides, lp.row_names_, strict=True):
            if name in rewritten.lower:
                sides[0] = rewritten.lower[name]
            elif name in rewritten.upper:
                sides[1] = rewritten.upper[name]
            elif name in rewritten.ranges and (given := sides[np.isfinite(sides)]).size:
                sides[:] = sorted((given[0], _sum(given[0], rewritten.ranges[name])))

    def _absorb_slacks(self) -> None:
        """`sum + slack = side` holds for some slack just if sum is in side - the slack's bounds."""
        by_column = self._matrix.tocsc()
        slacks = []
        is_spare = self.is_constant & (self.objective == 0) & (np.diff(by_column.indptr) == 1)
        for variable in np.flatnonzero(is_spare).tolist():
            entry = by_column.indptr[variable]
            sides, sign = self._sides[by_column.indices[entry]], by_column.data[entry]
            if _SLACK_NAME.match(self.names[variable]) and abs(sign) == 1 and sides[0] == sides[1]:
                shifts = self._bounds[variable] if sign < 0 else -self._bounds[variable, ::-1]
                sides[:] = [_sum(sides[0], shift) for shift in shifts]
                slacks.append(variable)
        self._remove_variables(slacks)

    def _tightest_bounds(self) -> np.ndarray:
        """A constraint on one variable is a bound in another spelling."""
        matrix, bounds = self._matrix, self._bounds.copy()
        single = np.diff(matrix.indptr) == 1
        entries = matrix.indptr[:-1][single]
        with np.errstate(over="ignore"):
            implied = self._sides[single] / matrix.data[entries, None]
        implied = np.where(matrix.data[entries, None] > 0, implied, implied[:, ::-1])
        np.maximum.at(bounds[:, 0], matrix.indices[entries], implied[:, 0])
        np.minimum.at(bounds[:, 1], matrix.indices[entries], implied[:, 1])
        return bounds

    def _check_variables(self) -> None:
        bounds = self._tightest_bounds()
        (lower, upper), (least, greatest) = bounds.T, _whole(bounds)
        is_fixed = ((lower >= 0) & (upper <= 0)) | ((lower >= 1) & (upper <= 1))
        is_binary = (self._kinds == _INTEGER) & (least >= 0) & (greatest <= 1)
        if (faulty := np.flatnonzero(~is_binary & ~(self.is_constant & is_fixed))).size:
            first = faulty[0]
            others = f" ({len(faulty) - 1:,} more are not 0-1 either)" if len(faulty) > 1 else ""
            raise InputError(
                f"{self._path}: variable {self.names[first]} is {_KINDS[self._kinds[first]]} "
                f"from {lower[first] + 0:g} to {upper[first] + 0:g}{others}: only 0-1 programs "
                "are solved, so this model needs a general MIP solver"
            )

    def _add_bounds_as_constraints(self) -> None:
        least, greatest = _whole(self._bounds)
        raised, lowered = np.flatnonzero(least > 0), np.flatnonzero(greatest < 1)
        variables = sparse.eye_array(len(self.names), format="csr")
        self._matrix = sparse.vstack([self._matrix, variables[raised], variables[lowered]], "csr")
        floors = np.column_stack([least[raised], np.full(len(raised), np.inf)])
        ceilings = np.column_stack([np.full(len(lowered), -np.inf), greatest[lowered]])
        self._sides = np.vstack([self._sides, floors, ceilings])
        for side, bounded in (("lower", raised), ("upper", lowered)):
            self.constraint_names += [f"{side} bound of {self.names[k]}" for k in bounded]

    def _substitute_constants(self) -> None:
        """Put its value in place of a variable that a writer added for want of constants."""
        constants = np.flatnonzero(self.is_constant).tolist()
        added = [k for k in constants if self.names[k] in _CONSTANT_NAMES]
        if not added:
            return
        values = (self._tightest_bounds()[added, 0] >= 1).astype(np.float64)
        self.offset += float(self.objective[added] @ values)
        shifts = self._matrix[:, added] @ values
        for row in np.flatnonzero(shifts):
            self._sides[row] = [_sum(side, -shifts[row]) for side in self._sides[row]]
        self._remove_variables(added)
        # A constraint left without variables stays if it fails: the model is then infeasible.
        holds = (self._sides[:, 0] <= 0) & (self._sides[:, 1] >= 0)
        self._remove_constraints(np.flatnonzero(holds & (np.diff(self._matrix.indptr) == 0)))

    def _remove_constraints(self, constraints: list[int] | np.ndarray) -> None:
        kept = np.delete(np.arange(len(self._sides)), constraints)
        self._matrix, self._sides = self._matrix[kept], self._sides[kept]
        self.constraint_names = [self.constraint_names[k] for k in kept]

    def _remove_variables(self, variables: list[int]) -> None:
        if variables:
            kept = np.delete(np.arange(len(self.names)), variables)
            self.names, self.objective = [self.names[k] for k in kept], self.objective[kept]
            self._kinds, self._bounds = self._kinds[kept], self._bounds[kept]
            self._matrix = self._matrix[:, kept]

    def _check_limits(self) -> None:
        path, matrix = self._path, self._matrix
        if not np.isfinite(self.objective).all() or not np.isfinite(self.offset):
            raise InputError(f"{path}: the objective has an infinite coefficient: make it finite")
        if len(self.names) > MAX_VARIABLES or matrix.nnz > MAX_NONZEROS:
            raise InputError(
                f"{path} passes the limit of {MAX_VARIABLES:,} variables or {MAX_NONZEROS:,} "
                "non-zeros a program"
            )
        if (large := np.flatnonzero(np.abs(matrix.data) > MAX_CONSTRAINT_COEFFICIENT)).size:
            raise InputError(
                f"{path}: variable {self.names[matrix.indices[large[0]]]} has a constraint "
                f"coefficient past the limit of {MAX_CONSTRAINT_COEFFICIENT:g}: scale its row down"
            )


def _whole(bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the least and the greatest integer within each pair of bounds."""
    return np.ceil(bounds[:, 0] - _ROUNDING), np.floor(bounds[:, 1] + _ROUNDING)


def _sum(first: float, second: float | Decimal) -> float:
    """Add as the file's author would: in binary, 0.1 + 0.7 is less than 0.8."""
    return float(Decimal(str(first)) + Decimal(str(second)))
