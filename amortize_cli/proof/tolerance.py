"""What `optimal` means for one objective. docs/numbers.md gives the rule in words."""

from __future__ import annotations

import math

import numpy as np

from amortize_cli.base.jit import inlined, kernel, signed, subroutine, unsigned
from amortize_cli.base.limits import MAX_OBJECTIVE_COEFFICIENT
from amortize_cli.problem.work import FACTS
from amortize_cli.proof.masks import MASK, PENALTY

RELATIVE_TOLERANCE = 1e-9
# No score widens the tolerance beyond this, nor beyond this share of the largest *modest* score.
MAX_TOLERANCE = 5e-7
MODEST = 100.0


@inlined
def is_valid(values: np.ndarray, first: int, stop: int, sign: float) -> bool:
    valid = True
    for k in range(unsigned(first), unsigned(stop)):
        valid &= sign * values[k] <= MAX_OBJECTIVE_COEFFICIENT
    return valid


@inlined
def load(values: np.ndarray, sign: float, objective: np.ndarray, facts: np.record) -> None:
    """Copy valid `values` as a maximisation, and fill in its `facts`, which are all 0 so far."""
    largest_bits = 0
    for k in range(len(objective)):
        objective[k] = sign * values[k]
        # As integers, magnitudes keep their order, and the maximum vectorises.
        bits = signed(np.float64(objective[k]).view(np.int64))
        largest_bits = max(largest_bits, bits & 0x7FFFFFFFFFFFFFFF)
    largest = np.int64(largest_bits).view(np.float64)
    facts.scale, facts.tolerance, facts.gap = largest, RELATIVE_TOLERANCE * largest, np.inf
    if largest > MODEST:
        _measure_large_scores(objective, facts)


@kernel
def tolerance_of(objective: np.ndarray) -> float:
    facts = np.zeros(1, FACTS)
    load(objective, 1.0, np.empty(len(objective)), facts[0])
    return facts[0].tolerance


@subroutine
def _measure_large_scores(objective: np.ndarray, facts: np.record) -> None:
    ordinary, modest, masked = -1.0, 0.0, 0.0
    for value in objective:
        modest = max(modest, abs(value) if abs(value) <= MODEST else 0.0)
        if value == -np.inf:
            facts.is_narrowed = True
        elif value <= MASK:
            masked, facts.has_penalty = max(masked, -value), True
        else:
            ordinary = max(ordinary, abs(value))
            facts.has_penalty |= value <= PENALTY
    facts.scale = ordinary if ordinary >= 0 else masked
    facts.tolerance = RELATIVE_TOLERANCE * facts.scale
    most = MAX_TOLERANCE * min(modest if modest else 1.0, 1.0)
    if facts.tolerance > most:
        facts.tolerance = min(facts.tolerance, max(most, _grid_step(objective, most) / 2))


@subroutine
def _grid_step(objective: np.ndarray, too_fine: float) -> float:
    """The largest power of two that divides every finite score, or 0 if that is `too_fine`.

    Values on a grid differ by a whole step or not at all, so a smaller gap is no gap.
    """
    step = np.inf
    for k in range(len(objective)):
        if objective[k] and objective[k] > -np.inf:
            fraction, exponent = math.frexp(abs(objective[k]))
            bits = signed(fraction * 2.0**53)
            step = min(step, math.ldexp(np.float64(bits & -bits), exponent - 53))
            if step <= too_fine:
                return 0.0
    return step
