"""The one inequality behind every reuse, computed so that rounding cannot make it false.

Let y* be proven for the objectives c_p with slacks s_p, let x >= 0, and d = c - sum x_p c_p. For
any other feasible y,

    c.(y - y*)  =  d.(y - y*) + sum x_p c_p.(y - y*)  <=  regret(d) - sum x_p s_p,

where regret(d) lets each group take its best option under d. A theorem is a way to find x.
"""

from __future__ import annotations

import numpy as np

from amortize_cli.base.arrays import AnyFloatMatrix, Bytes, Floats, Ints
from amortize_cli.base.jit import kernel, light_kernel
from amortize_cli.problem.groups import unpack_groups
from amortize_cli.proof.regret import regret
from amortize_cli.proof.rounding import ROUNDOFF

MISS = -1.0
# Stands in for an infinite margin, and stays finite when multiplied.
ONLY_SOLUTION = 1e200


@kernel
def combined_loss(
    packed_groups: Ints,
    objective: Floats,
    chosen: Bytes,
    columns: AnyFloatMatrix,
    slack: Floats,
    proofs: Ints,
    multipliers: Floats,
) -> float:
    """Return the right side above, and at least 0, for x = `multipliers` on `proofs`."""
    difference, noise = np.empty(len(objective)), np.empty(len(objective))
    # One proof taken once is not rounded, so equal masks cancel exactly.
    rounding = 0.0 if len(proofs) == 1 and multipliers[0] == 1 else 2 * ROUNDOFF * (len(proofs) + 1)
    for variable in range(len(objective)):
        total = magnitude = 0.0
        for k in range(len(proofs)):
            term = multipliers[k] * columns[variable, proofs[k]]
            total += term
            magnitude += abs(term)
        forbidden = objective[variable] == -np.inf
        difference[variable] = -np.inf if forbidden else objective[variable] - total
        if not forbidden and not np.isfinite(difference[variable]):
            return np.inf  # An overflow would pass for a forbidden variable.
        noise[variable] = rounding * magnitude + 2 * ROUNDOFF * abs(difference[variable])
    loss = regret(packed_groups, difference, noise, chosen)
    for k in range(len(proofs)):
        credit = multipliers[k] * slack[proofs[k]]
        loss -= credit - 2 * ROUNDOFF * (len(proofs) + 1) * abs(credit)
    return max(loss, 0.0) if loss == loss else np.inf


@kernel
def anchors_of(packed_groups: Ints, chosen: Bytes, shift: bool) -> np.ndarray:
    """For each variable, the one whose score normalising subtracts from it, or -1.

    Adding a constant to every score of an exactly-one group changes no optimum.
    """
    groups, anchors = unpack_groups(packed_groups), np.full(len(chosen), -1, np.int64)
    if shift:
        held = np.full(len(groups.start) - 1, -1, np.int64)
        for variable in range(len(chosen)):
            group = groups.group_of[variable]
            if chosen[variable] and groups.options[groups.start[group]] != len(chosen):
                held[group] = variable
        for variable in range(len(chosen)):
            anchors[variable] = held[groups.group_of[variable]]
    return anchors


@light_kernel
def relaxation_margin(packed_groups: Ints, objective: Floats, chosen: Bytes) -> float:
    """Limit from below what any other solution loses, if `chosen` has each group's best option.

    Returns a negative number if it does not.
    """
    groups, margin = unpack_groups(packed_groups), ONLY_SOLUTION
    for group in range(len(groups.start) - 1):
        held, rival, none_is_free, is_held = 0.0, -np.inf, False, False
        for option in range(groups.start[group], groups.start[group + 1]):
            variable = groups.options[option]
            if variable == len(objective):
                none_is_free = True
            elif chosen[variable]:
                held, is_held = objective[variable], True
            else:
                rival = max(rival, objective[variable])
        margin = min(margin, held - (max(rival, 0.0) if none_is_free and is_held else rival))
    return margin * (1 - 4 * ROUNDOFF)
