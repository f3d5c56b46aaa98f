"""CP-SAT with one kept model for each class, set up so that OPTIMAL is true.

Its defaults stop within an absolute gap of 1e-4 and round float objectives to 1e-6, so it gets
integers here, and the rounding is accounted for in the gap.
"""

from __future__ import annotations

import itertools
import math
import operator
import sys
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from amortize_cli.base import clock
from amortize_cli.base.errors import SolverError
from amortize_cli.methods.solver.protocol import Outcome, Request, Status
from amortize_cli.methods.solver.running import STATUSES, Runner, Tell, Terms, copy_of, sat
from amortize_cli.methods.solver.scaling import (
    TOLERANCE_SHARE,
    Rounded,
    round_exactly,
    round_objective,
)
from amortize_cli.problem.constraints import Constraints, Rows
from amortize_cli.proof.tolerance import CHECK_SHARE, SEARCH_SHARE

# The rest of presolve is trusted only on coefficients below this.
PRESOLVE_COEFFICIENT_LIMIT = 1 << 31
# Bits of the objective that one level of refinement settles.
LEVEL_BITS = 24
# From so many variables and non-zeros, it can go for seconds without looking at its clock.
LARGE_SIZE = 5000
# A bound that comes as a float is widened by this share.
FLOAT_BOUND_DOUBT = 1e-12
# For each variable, before a level of refinement starts.
REFINING_SECONDS = 30e-6
MAX_OFFSET = 1e20


class _Response(NamedTuple):
    status: Status
    chosen: np.ndarray | None
    value: int
    bound: int
    effort: float


class CpSat:
    def __init__(self) -> None:
        self._runner = Runner()

    def __call__(self, constraints: Constraints) -> CpSatModel:
        return CpSatModel(self._runner, constraints)


class CpSatModel:
    def __init__(self, runner: Runner, constraints: Constraints) -> None:
        self._runner, self._variables = runner, constraints.variables
        self._proto = model_of(constraints.variables, constraints.rows)
        largest = np.abs(constraints.rows.data).max(initial=0)
        self._presolve = bool(largest < PRESOLVE_COEFFICIENT_LIMIT)
        self._is_large = constraints.size >= LARGE_SIZE
        self._fixed_effort = 400e3 + 1500 * constraints.size

    def solve(self, request: Request) -> Outcome:
        proto = self._proto
        if len(request.forbidden):
            proto = copy_of(proto)
            for variable in request.forbidden.tolist():
                proto.variables[variable].domain[1] = 0
        proto.clear_solution_hint()
        if request.hint is not None:
            proto.solution_hint.vars.extend(range(self._variables))
            proto.solution_hint.values.extend(request.hint.tolist())
        deadline = math.inf if request.time_limit is None else clock.now() + request.time_limit
        if (rounded := round_objective(request.objective, request.tolerance)) is not None:
            return self._solve_rounded(proto, request, rounded, deadline)
        rough = Outcome("unknown", calls=0)
        # Refining proves all or nothing, and starts with sums in Python that no deadline stops.
        may_do = request.gap or (self._is_large and deadline < math.inf)
        if may_do and (rounded := round_objective(request.objective, math.inf)):
            rough = self._solve_rounded(proto, request, rounded, deadline)
            has_time = deadline > clock.now() + REFINING_SECONDS * self._variables
            if rough.status != "optimal" or not has_time or _is_near_enough(request, rough):
                return rough
        fine = self._refine(copy_of(proto), request._replace(gap=0.0), deadline)
        best = min(fine, rough, key=lambda own: math.inf if own.gap is None else own.gap)
        return best._replace(calls=rough.calls + fine.calls, effort=rough.effort + fine.effort)

    def _solve_rounded(
        self, proto: Any, request: Request, rounded: Rounded, deadline: float
    ) -> Outcome:
        offset = _to_float(abs(Fraction(request.offset)) / Fraction(2) ** rounded.shift)
        request = request._replace(offset=math.copysign(min(offset, MAX_OFFSET), request.offset))
        tell = partial(self._tell, request, rounded)
        response = self._maximise(proto, self._presolve, rounded.weights, deadline, request, tell)
        if response.chosen is None:
            return Outcome(response.status, effort=response.effort)
        gap = _gap(rounded, response.bound - response.value)
        return Outcome(response.status, response.chosen, gap, effort=response.effort)

    def _refine(self, proto: Any, request: Request, deadline: float) -> Outcome:
        """Optimise an objective whose range is too wide for one solve, leading digits first.

        If the rounded objective peaks at W and the residual can add at most E, every true optimum
        has a rounded value of W - s with 0 <= s <= E / unit. That becomes a row with a new
        variable s, and the next level maximises residual - s * unit, which is far smaller.
        """
        terms = [Fraction(value) for value in request.objective.tolist()]
        ranges = [1] * len(terms)
        allowed = Fraction(request.tolerance * TOLERANCE_SHARE)
        outcome = Outcome("unknown", calls=0)

        def reach(values: list[Fraction]) -> Fraction:
            return sum((abs(v) * top for v, top in zip(values, ranges, strict=True)), Fraction())

        while True:
            weights, unit, residual = round_exactly(terms, reach(terms), 53)
            last = reach(residual) <= allowed
            if not last:
                weights, unit, residual = round_exactly(terms, max(map(abs, terms)), LEVEL_BITS)
            response = self._maximise(proto, False, weights, deadline, request)
            calls, effort = outcome.calls + 1, outcome.effort + response.effort
            if response.chosen is None:
                if outcome.assignment is None:
                    return Outcome(response.status, calls=calls, effort=effort)
                return outcome._replace(calls=calls, effort=effort)
            gap = _to_float((response.bound - response.value) * unit + reach(residual))
            status: Status = response.status if last else "feasible"
            outcome = Outcome(status, response.chosen, gap, calls, effort)
            if last or response.status != "optimal":
                return outcome
            spread, terms = int(reach(residual) / unit), residual
            if spread:
                proto.variables.add().domain.extend([0, spread])
                weights, terms, ranges = [*weights, 1], [*terms, -unit], [*ranges, spread]
            _add_row(proto, list(range(len(weights))), weights, response.value, response.value)
            proto.clear_solution_hint()

    def _maximise(
        self,
        proto: Any,
        presolve: bool,
        weights: list[int],
        deadline: float,
        request: Request,
        tell: Tell | None = None,
    ) -> _Response:
        proto.clear_objective()
        used = [variable for variable, weight in enumerate(weights) if weight]
        if used:
            proto.objective.vars.extend(used)
            proto.objective.coeffs.extend([-weights[variable] for variable in used])
        gap = SEARCH_SHARE * request.gap
        if used and gap:
            proto.objective.offset = -request.offset
        terms = Terms(
            presolve, deadline, gap, request.pulse, tell if used else None, self._is_large
        )
        response = self._runner.run(proto, terms)
        if presolve and response is not None and response.status not in STATUSES:
            # Presolve can overflow the objective as it substitutes an equality row into it.
            response = self._runner.run(proto, terms._replace(presolve=False))
        if response is None:
            return _Response("unknown", None, 0, 0, self._fixed_effort)
        if response.status not in STATUSES:
            raise SolverError(f"CP-SAT rejected the model: {response.solution_info}")
        status = STATUSES[response.status]
        # Its deterministic time leaves out the set-up of a search, which small programs feel most.
        effort = self._fixed_effort + 2e9 * response.deterministic_time
        effort += 1.5e6 * (response.num_lp_iterations > 0) + 20e3 * min(response.num_branches, 1000)
        if status in ("infeasible", "unknown"):
            return _Response(status, None, 0, 0, effort)
        chosen, value = self._answer_in(response, weights)
        # It also says OPTIMAL of an answer within the gap.
        is_proven = status == "optimal" and not (used and gap)
        bound = value if is_proven else max(-response.inner_objective_lower_bound, value)
        return _Response(status, chosen, value, bound, effort)

    def _tell(self, request: Request, rounded: Rounded, response: Any, bound: float) -> None:
        """Pass on an answer of a running solve. `bound` is on its minimised objective."""
        chosen, value = self._answer_in(response, rounded.weights)
        offset = request.offset if request.gap else 0.0
        most = -bound - offset + FLOAT_BOUND_DOUBT * (abs(bound) + abs(offset))
        gap = _gap(rounded, math.ceil(most) - value) if math.isfinite(most) else math.inf
        request.progress(chosen, gap)

    def _answer_in(self, response: Any, weights: list[int]) -> tuple[np.ndarray, int]:
        solution = response.solution
        # Indexing is several times faster than iterating, which ends in a C++ exception.
        values = [solution[variable] for variable in range(len(weights))]
        value = sum(itertools.starmap(operator.mul, zip(weights, values, strict=True)))
        return np.array(values[: self._variables], np.uint8), value


def _is_near_enough(request: Request, found: Outcome) -> bool:
    assert found.assignment is not None and found.gap is not None
    scores = request.objective[found.assignment == 1].tolist()
    value = abs(sum(map(Fraction, scores), Fraction(request.offset)))
    return found.gap <= CHECK_SHARE * request.gap * _to_float(value) < math.inf


def _gap(rounded: Rounded, steps: int) -> float:
    return rounded.error + (_to_float(steps * Fraction(2) ** rounded.shift) if steps > 0 else 0.0)


def model_of(variables: int, rows: Rows) -> Any:
    proto = sat.CpModelProto()
    proto.merge_text_format("variables{domain:[0,1]}" * variables)
    indptr, indices, data, lower, upper = (array.tolist() for array in rows)
    for (start, stop), low, high in zip(itertools.pairwise(indptr), lower, upper, strict=True):
        _add_row(proto, indices[start:stop], data[start:stop], low, high)
    return proto


def _add_row(proto: Any, variables: list[int], weights: list[int], low: int, high: int) -> None:
    row = proto.constraints.add().linear
    row.vars.extend(variables)
    row.coeffs.extend(weights)
    row.domain.extend([low, high])


def _to_float(gap: Fraction) -> float:
    return float(gap) if gap < sys.float_info.max else math.inf
