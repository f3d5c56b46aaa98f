"""CP-SAT with one kept model for each class, set up so that OPTIMAL is true.

Its defaults stop within an absolute gap of 1e-4 and round float objectives to 1e-6, so it gets
integers here, and the rounding is accounted for in the gap.
"""

from __future__ import annotations

import itertools
import math
import sys
from collections.abc import Callable
from concurrent.futures import wait
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

# The public `cp_model` module imports pandas, which takes longer than most whole runs.
from ortools.sat.python import cp_model_helper as sat

from amortize_cli.base import clock
from amortize_cli.base.crew import aside
from amortize_cli.base.errors import SolverError
from amortize_cli.base.threads import helper_thread, leave_helper_thread
from amortize_cli.methods.solver.protocol import Outcome, Request, Status
from amortize_cli.methods.solver.scaling import TOLERANCE_SHARE, round_exactly, round_objective
from amortize_cli.problem.constraints import Constraints
from amortize_cli.proof.tolerance import SEARCH_SHARE

PARAMETERS = {
    "num_workers": 1,
    "absolute_gap_limit": 0,
    # Its handler would turn Ctrl-C into the status FEASIBLE.
    "catch_sigint_signal": False,
    # This presolve step returns wrong optima on rows with large coefficients.
    "presolve_inclusion_work_limit": 0,
    "cp_model_probing_level": 0,
    "symmetry_level": 0,
    "linearization_level": 2,
}
STATUSES: dict[Any, Status] = {
    sat.CpSolverStatus.OPTIMAL: "optimal",
    sat.CpSolverStatus.FEASIBLE: "feasible",
    sat.CpSolverStatus.INFEASIBLE: "infeasible",
    sat.CpSolverStatus.UNKNOWN: "unknown",
}
# The rest of presolve is trusted only on coefficients below this.
PRESOLVE_COEFFICIENT_LIMIT = 1 << 31
# Bits of the objective that one level of refinement settles.
LEVEL_BITS = 24
TINY_VARIABLES = 16
PULSE_SECONDS = 0.1
# From so many variables and non-zeros, it can go for seconds without looking at its clock. It is
# then told to stop a little early, and is not waited for beyond this share of its time more.
LARGE_SIZE, GRACE_SHARE = 5000, 0.12
MAX_OFFSET = 1e20
UNFINISHED = ("feasible", "unknown")


class _Response(NamedTuple):
    status: Status
    chosen: np.ndarray | None
    value: int
    bound: int
    effort: float


class CpSat:
    """Builds models, and runs their solves so that a long one can be stopped."""

    def __init__(self) -> None:
        self._has_been_slow = False
        self._parameters = sat.SatParameters()
        for name, value in PARAMETERS.items():
            setattr(self._parameters, name, value)

    def __call__(self, constraints: Constraints) -> CpSatModel:
        return CpSatModel(self, constraints)

    def run(
        self, proto: Any, presolve: bool, deadline: float, gap: float, pulse: Callable[[], None]
    ) -> Any:
        # Handing a solve to a thread costs a tenth of a small solve, so that starts only once
        # some solve has outlasted a pulse. That one is run again from the start.
        if not self._has_been_slow:
            seconds = deadline - clock.now()
            wrapper = self._wrapper(proto, presolve, min(seconds, PULSE_SECONDS), gap)
            response = aside(wrapper.solve, proto)
            if seconds <= PULSE_SECONDS or STATUSES.get(response.status) not in UNFINISHED:
                return response
            self._has_been_slow = True
        return self.run_apart(proto, presolve, deadline, gap, pulse, math.inf)

    def run_apart(
        self,
        proto: Any,
        presolve: bool,
        deadline: float,
        gap: float,
        pulse: Callable[[], None],
        given_up_at: float,
    ) -> Any:
        """Return None for a solve that is still running then. It goes on reading `proto`."""
        wrapper = self._wrapper(proto, presolve, deadline - clock.now(), gap)
        solving, is_left = helper_thread().submit(wrapper.solve, proto), False
        try:
            while not aside(wait, [solving], min(PULSE_SECONDS, given_up_at - clock.now())).done:
                if is_left := clock.now() >= given_up_at:
                    leave_helper_thread()
                    return None
                pulse()
        finally:
            while not is_left and not solving.done():
                wrapper.stop_search()
                wait([solving], PULSE_SECONDS)
        return solving.result()

    def _wrapper(self, proto: Any, presolve: bool, seconds: float, gap: float) -> Any:
        wrapper, parameters = sat.SolveWrapper(), self._parameters
        parameters.cp_model_presolve, parameters.max_time_in_seconds = presolve, max(seconds, 0.0)
        parameters.relative_gap_limit = gap
        # On a tiny model, most of a solve is presolve looking for what cannot be there.
        thorough = len(proto.variables) > TINY_VARIABLES
        parameters.max_presolve_iterations = 3 if thorough else 1
        parameters.cp_model_use_sat_presolve = parameters.find_big_linear_overlap = thorough
        wrapper.set_parameters(parameters)
        return wrapper


class CpSatModel:
    def __init__(self, solver: CpSat, constraints: Constraints) -> None:
        self._solver, self._variables = solver, constraints.variables
        self._proto = sat.CpModelProto()
        self._proto.merge_text_format("variables{domain:[0,1]}" * constraints.variables)
        indptr, indices, data, lower, upper = (array.tolist() for array in constraints.rows)
        for (start, stop), low, high in zip(itertools.pairwise(indptr), lower, upper, strict=True):
            _add_row(self._proto, indices[start:stop], data[start:stop], low, high)
        self._presolve = max(map(abs, data), default=0) < PRESOLVE_COEFFICIENT_LIMIT
        self._is_large = constraints.size >= LARGE_SIZE
        self._fixed_effort = 400e3 + 1500 * constraints.size

    def solve(self, request: Request) -> Outcome:
        proto = self._proto
        if len(request.forbidden):
            proto = _copy(proto)
            for variable in request.forbidden.tolist():
                proto.variables[variable].domain[1] = 0
        proto.clear_solution_hint()
        if request.hint is not None:
            proto.solution_hint.vars.extend(range(self._variables))
            proto.solution_hint.values.extend(request.hint.tolist())
        deadline = math.inf if request.time_limit is None else clock.now() + request.time_limit
        rounded = round_objective(request.objective, request.tolerance)
        if rounded is None:
            return self._refine(_copy(proto), request._replace(gap=0.0), deadline)
        offset = _to_float(abs(Fraction(request.offset)) / Fraction(2) ** rounded.shift)
        request = request._replace(offset=math.copysign(min(offset, MAX_OFFSET), request.offset))
        response = self._maximise(proto, self._presolve, rounded.weights, deadline, request)
        if response.chosen is None:
            return Outcome(response.status, effort=response.effort)
        gap = rounded.error
        if response.bound != response.value:
            gap += _to_float((response.bound - response.value) * Fraction(2) ** rounded.shift)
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
        self, proto: Any, presolve: bool, weights: list[int], deadline: float, request: Request
    ) -> _Response:
        proto.clear_objective()
        used = [variable for variable, weight in enumerate(weights) if weight]
        if used:
            proto.objective.vars.extend(used)
            proto.objective.coeffs.extend([-weights[variable] for variable in used])
        gap = SEARCH_SHARE * request.gap
        if used and gap:
            proto.objective.offset = -request.offset
        response = self._run(proto, presolve, deadline, gap, request.pulse)
        if presolve and response is not None and response.status not in STATUSES:
            # Presolve can overflow the objective as it substitutes an equality row into it.
            response = self._run(proto, False, deadline, gap, request.pulse)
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
        solution = response.solution
        # Indexing is several times faster than iterating, which ends in a C++ exception.
        values = [solution[variable] for variable in range(len(weights))]
        value = sum(weights[variable] * values[variable] for variable in used)
        # It also says OPTIMAL of an answer within the gap.
        is_proven = status == "optimal" and not (used and gap)
        bound = value if is_proven else max(-response.inner_objective_lower_bound, value)
        chosen = np.array(values[: self._variables], np.uint8)
        return _Response(status, chosen, value, bound, effort)

    def _run(
        self, proto: Any, presolve: bool, deadline: float, gap: float, pulse: Callable[[], None]
    ) -> Any:
        if deadline == math.inf or not self._is_large:
            return self._solver.run(proto, presolve, deadline, gap, pulse)
        early = GRACE_SHARE / 2 * (deadline - clock.now())
        grace = max(2 * early, PULSE_SECONDS)
        own = _copy(proto), presolve, deadline - early, gap, pulse
        return self._solver.run_apart(*own, deadline + grace)


def _add_row(proto: Any, variables: list[int], weights: list[int], low: int, high: int) -> None:
    row = proto.constraints.add().linear
    row.vars.extend(variables)
    row.coeffs.extend(weights)
    row.domain.extend([low, high])


def _copy(proto: Any) -> Any:
    copy = sat.CpModelProto()
    copy.copy_from(proto)
    return copy


def _to_float(gap: Fraction) -> float:
    return float(gap) if gap < sys.float_info.max else math.inf
