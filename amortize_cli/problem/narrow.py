"""Shrinking one program by a feasible answer that is already in hand.

If the relaxation's value exceeds that answer's by G, an option that scores more than G below the
best of its group is in no better answer. What is left is a smaller program with the same optimum.
"""

from __future__ import annotations

import numpy as np

from amortize_cli.base.arrays import Floats, Ints
from amortize_cli.base.jit import kernel
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.groups import best_option, unpack_groups
from amortize_cli.problem.parts import Part, restricted
from amortize_cli.problem.propagation import FREE

# With more of the variables left than this, a new model costs more than the kept one.
MAX_SHARE_LEFT = 0.6


def narrow(
    constraints: Constraints, packed_groups: np.ndarray, objective: np.ndarray, gap: float
) -> tuple[Part, np.ndarray] | None:
    """Return what is left to decide and the assignment of the rest, unless most of it is left."""
    fixed = _rule_out(packed_groups, objective, gap)
    variables = (fixed == FREE).nonzero()[0]
    if len(variables) > MAX_SHARE_LEFT * len(objective):
        return None
    rows = constraints.rows
    part = restricted(rows, np.arange(len(rows.lower)), fixed, variables, np.empty_like(fixed))
    return part, (fixed == 1).view(np.uint8)


@kernel
def _rule_out(packed_groups: Ints, objective: Floats, gap: float) -> np.ndarray:
    groups, none = unpack_groups(packed_groups), len(objective)
    fixed = np.zeros(none, np.int64)
    for group in range(len(groups.start) - 1):
        best, left, last = best_option(groups, objective, group)[1], 0, none
        for variable in groups.options[groups.start[group] : groups.start[group + 1]]:
            score = 0.0 if variable == none else objective[variable]
            if score > -np.inf and best - score <= gap * (1 + 1e-9):
                left, last = left + 1, variable
                if variable != none:
                    fixed[variable] = FREE
        if left == 1 and last != none:
            fixed[last] = 1
    return fixed
