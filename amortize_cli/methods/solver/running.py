"""Running CP-SAT on a model, so that a long solve can be watched, stopped or left behind."""

from __future__ import annotations

import math
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, NamedTuple

# The public `cp_model` module imports pandas, which takes longer than most whole runs.
from ortools.sat.python import cp_model_helper as sat

from amortize_cli.base import clock
from amortize_cli.base.crew import aside
from amortize_cli.base.threads import helper_thread, leave_helper_thread
from amortize_cli.methods.solver.protocol import Status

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
UNFINISHED = ("feasible", "unknown")
TINY_VARIABLES = 16
PULSE_SECONDS = 0.1
# A solve that may overrun is stopped half this share early, and is waited for this much longer.
GRACE_SHARE = 0.12
# While so many that have overrun are still running, no other such solve starts.
MAX_LEFT_BEHIND = 2

# Gets the response of the latest answer, and the latest bound.
Tell = Callable[[Any, float], None]


class Terms(NamedTuple):
    presolve: bool
    deadline: float  # by the clock
    gap: float = 0.0
    pulse: Callable[[], None] = lambda: None
    tell: Tell | None = None
    may_overrun: bool = False


class _Latest(sat.SolutionCallback):
    """The solver's thread writes here, and the waiting one reads."""

    def __init__(self) -> None:
        super().__init__()
        self.response: Any = None
        self.bound, self.is_new = -math.inf, False

    def OnSolutionCallback(self) -> None:
        self.response = self.Response()
        self.raise_bound(self.BestObjectiveBound())

    def raise_bound(self, bound: float) -> None:
        self.bound, self.is_new = max(self.bound, bound), True

    def tell(self, tell: Tell | None) -> None:
        if tell and self.is_new and self.response is not None:
            self.is_new = False
            tell(self.response, self.bound)


class Runner:
    def __init__(self) -> None:
        self._has_been_slow = False
        self._left_behind: list[Future[Any]] = []
        self._parameters = sat.SatParameters()
        for name, value in PARAMETERS.items():
            setattr(self._parameters, name, value)

    def run(self, proto: Any, terms: Terms) -> Any:
        """Return the response, or None if the solve has overrun or would."""
        seconds = terms.deadline - clock.now()
        if terms.may_overrun and seconds < math.inf:
            self._left_behind = [own for own in self._left_behind if not own.done()]
            if len(self._left_behind) >= MAX_LEFT_BEHIND:
                return None
            grace = GRACE_SHARE * seconds
            given_up_at = terms.deadline + max(grace, PULSE_SECONDS)
            # It gets a copy, as it may still be reading when the next solve starts.
            return self._run_apart(copy_of(proto), terms, seconds - grace / 2, given_up_at)
        # Handing a solve to a thread costs a tenth of a small solve, so that starts only once
        # some solve has outlasted a pulse. That one is run again from the start.
        if not self._has_been_slow:
            response = aside(self._wrapper(proto, terms, min(seconds, PULSE_SECONDS)).solve, proto)
            if seconds <= PULSE_SECONDS or STATUSES.get(response.status) not in UNFINISHED:
                return response
            self._has_been_slow = True
        return self._run_apart(proto, terms, terms.deadline - clock.now(), math.inf)

    def _run_apart(self, proto: Any, terms: Terms, seconds: float, given_up_at: float) -> Any:
        wrapper, latest, is_left = self._wrapper(proto, terms, seconds), _Latest(), False
        if terms.tell:
            wrapper.add_solution_callback(latest)
            wrapper.add_best_bound_callback(latest.raise_bound)
        solving = helper_thread().submit(wrapper.solve, proto)
        try:
            while not aside(wait, [solving], min(PULSE_SECONDS, given_up_at - clock.now())).done:
                latest.tell(terms.tell)
                if is_left := clock.now() >= given_up_at:
                    wrapper.stop_search()
                    # Until then the solver may call it, and holds no reference of its own.
                    solving.add_done_callback(lambda _: latest)
                    self._left_behind.append(solving)
                    leave_helper_thread()
                    return None
                terms.pulse()
        finally:
            while not is_left and not solving.done():
                wrapper.stop_search()
                wait([solving], PULSE_SECONDS)
        return solving.result()

    def _wrapper(self, proto: Any, terms: Terms, seconds: float) -> Any:
        wrapper, parameters = sat.SolveWrapper(), self._parameters
        parameters.cp_model_presolve, parameters.relative_gap_limit = terms.presolve, terms.gap
        parameters.max_time_in_seconds = max(seconds, 0.0)
        # On a tiny model, most of a solve is presolve looking for what cannot be there.
        thorough = len(proto.variables) > TINY_VARIABLES
        parameters.max_presolve_iterations = 3 if thorough else 1
        parameters.cp_model_use_sat_presolve = parameters.find_big_linear_overlap = thorough
        wrapper.set_parameters(parameters)
        return wrapper


def copy_of(proto: Any) -> Any:
    copy = sat.CpModelProto()
    copy.copy_from(proto)
    return copy
