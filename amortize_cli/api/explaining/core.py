"""A guess at a conflict from one solve: the members that CP-SAT's refutation rests on."""

from __future__ import annotations

import numpy as np

from amortize_cli.api.explaining.members import Members
from amortize_cli.base import clock
from amortize_cli.problem.constraints import Rows, stacked


def likely_core(
    members: Members, subset: np.ndarray, background: Rows, seconds: float
) -> np.ndarray:
    """Return `subset` itself if the solver finds none in time."""
    with clock.paused():
        from amortize_cli.methods.solver.cpsat import model_of
        from amortize_cli.methods.solver.running import STATUSES, Runner, Terms

    variables, numbers = members.rules.variables, subset.nonzero()[0]
    # A variable for each member switches its rows on.
    switches = (variables + numbers.searchsorted(members.owners[subset[members.owners]])).tolist()
    proto = model_of(variables + len(numbers), stacked(members.rows_of(subset), background))
    for row, switch in enumerate(switches):
        proto.constraints[row].enforcement_literal.append(switch)
    proto.assumptions.extend(range(variables, variables + len(numbers)))
    response = Runner().run(proto, Terms(False, clock.now() + seconds))
    if STATUSES.get(response.status) != "infeasible":
        return subset
    core = np.array(list(response.sufficient_assumptions_for_infeasibility), np.int64)
    return members.subset(numbers[core - variables])
