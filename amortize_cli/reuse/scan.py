"""Searching the proofs of a solution for a single one that covers a new objective.

Write u_i for how much an objective favours the solution at variable i: its (shifted) score if the
solution takes i, and minus that if not. Theorem 1 asks for u_i(new) + eps >= u_i(proof) at every
i. Most proofs fail at once, so blocks of them are filtered one variable at a time, and the
variable that last emptied a block is tried earlier on the next.
"""

from __future__ import annotations

import numpy as np

from amortize_cli.base.arrays import AnyFloatMatrix, Bytes, Floats, Ints
from amortize_cli.base.jit import inlined, kernel, signed, unsigned
from amortize_cli.cache.proofs import Proofs
from amortize_cli.proof.rounding import ROUNDOFF
from amortize_cli.reuse.loss import MISS, anchors_of, combined_loss

# What a proof must satisfy.
PLAIN = 0  # Theorem 1
SCALED = 1  # Theorem 1 after multiplying the proof by any number >= 0
MARGIN = 2  # a violation of Theorem 1 no larger than the proof's margin
REPEAT = 3  # the same objective
BLOCK = 128
FEW = 3


def implied(
    packed_groups: np.ndarray,
    objective: np.ndarray,
    chosen: np.ndarray,
    proofs: Proofs,
    tolerance: float,
) -> bool:
    """Tell whether Theorem 1, to the letter, derives this objective from one of `proofs`."""
    stored = proofs.columns, proofs.slack, proofs.count
    return scan(packed_groups, objective, chosen, False, *stored, PLAIN, 0.0, tolerance) != MISS


@inlined
def favour(scores: np.ndarray, chosen: np.ndarray, anchors: np.ndarray, variable: int) -> float:
    anchor = anchors[variable]
    shifted = np.float64(scores[variable]) - (np.float64(scores[anchor]) if anchor >= 0 else 0.0)
    return shifted if chosen[variable] else -shifted


@kernel
def scan(
    packed_groups: Ints,
    objective: Floats,
    chosen: Bytes,
    shift: bool,
    columns: AnyFloatMatrix,
    slack: Floats,
    count: int,
    mode: int,
    eps: float,
    tolerance: float,
) -> float:
    """Return a limit on what `chosen` loses under `objective`, or MISS. Newest proofs first."""
    variables, anchors = len(objective), anchors_of(packed_groups, chosen, shift)
    wanted, limits = np.empty(variables), np.empty(variables)
    order, active = np.empty(variables, np.int64), 0
    for variable in range(variables):
        wanted[variable] = favour(objective, chosen, anchors, variable)
        limits[variable] = wanted[variable] + eps
        if mode == SCALED:
            limits[variable] = -5e-324 if wanted[variable] < 0 else np.inf
        if limits[variable] < np.inf and anchors[variable] != variable:
            order[active] = variable
            active += 1
    proof, multiplier = np.zeros(1, np.int64), np.ones(1)
    if mode == SCALED and not active:
        # Nothing disfavours the solution, so the multiplier 0 covers it.
        return 0.0

    alive, allowance = np.empty(BLOCK, np.uint8), np.zeros(BLOCK)
    for stop in range(count, 0, -BLOCK):
        first = max(stop - BLOCK, 0)
        size, base = unsigned(stop - first), unsigned(first)
        for k in range(size):
            alive[k] = 1
            if mode == MARGIN:
                allowance[k] = max(slack[base + k], 0.0)
        survivors, tested = stop - first, 0
        while survivors > FEW and tested < active:
            variable = order[tested]
            sign, limit = 1.0 if chosen[variable] else -1.0, limits[variable]
            weight = 1.0 if anchors[variable] >= 0 else 0.0
            own, anchor = columns[variable], columns[max(anchors[variable], 0)]
            left = np.uint8(0)
            for k in range(size):
                given = sign * (np.float64(own[base + k]) - weight * np.float64(anchor[base + k]))
                alive[k] = np.uint8(alive[k] & (given - allowance[k] <= limit))
                left = np.uint8(left + alive[k])
            if 2 * left <= survivors and tested:
                order[tested], order[tested // 2] = order[tested // 2], variable
            survivors, tested = signed(left), tested + 1

        for at in range(stop - 1, first - 1 if survivors else stop, -1):
            if not alive[at - first]:
                continue
            scores, passes = columns[:, at], True
            for position in range(tested, active):
                variable = order[position]
                given = np.float64(favour(scores, chosen, anchors, variable))
                if given - allowance[at - first] > limits[variable]:
                    passes = False
                    break
            if passes and mode == REPEAT:
                for variable in range(variables):
                    passes &= scores[variable] == objective[variable]
            if passes and mode == SCALED:
                least = 0.0
                for position in range(active):
                    variable = order[position]
                    least = max(least, wanted[variable] / favour(scores, chosen, anchors, variable))
                for variable in range(variables):
                    if least * favour(scores, chosen, anchors, variable) > (
                        wanted[variable] + 8 * ROUNDOFF * abs(wanted[variable])
                    ):
                        passes = False
                        break
                multiplier[0] = least
            if passes:
                proof[0] = at
                loss = combined_loss(
                    packed_groups, objective, chosen, columns, slack, proof, multiplier
                )
                if loss <= tolerance or eps > 0:
                    return loss
    return MISS
