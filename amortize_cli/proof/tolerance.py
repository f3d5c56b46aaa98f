"""What `optimal` means for one objective. docs/numbers.md gives the rule in words."""

from __future__ import annotations

import numpy as np

from amortize_cli.base.arrays import Floats
from amortize_cli.base.jit import inlined, kernel, signed, subroutine, unsigned
from amortize_cli.base.limits import MAX_OBJECTIVE_COEFFICIENT
from amortize_cli.base.vectors import INFINITE_BITS, bits_of, float_of
from amortize_cli.problem.work import FACTS
from amortize_cli.proof.masks import MASK, PENALTY
from amortize_cli.proof.rounding import ROUNDOFF

RELATIVE_TOLERANCE = 1e-9
# No score widens the tolerance beyond this, nor beyond this share of the largest *modest* score.
MAX_TOLERANCE = 5e-7
MODEST = 100.0
# A proof gets a share of the tolerance, so that it can also serve smaller objectives.
TOLERANCE_SHARE = 0.125
# A search for an answer within a share of its value leaves this much of that to rounding.
SEARCH_SHARE, CHECK_SHARE = 0.99, 1 - 1e-6
_FRACTION_BITS = (1 << 52) - 1


@inlined
def is_valid(values: np.ndarray, first: int, stop: int, sign: float) -> bool:
    valid = True
    for k in range(unsigned(first), unsigned(stop)):
        valid &= sign * values[k] <= MAX_OBJECTIVE_COEFFICIENT
    return valid


@inlined
def load(values: np.ndarray, sign: float, objective: np.ndarray, facts: np.record) -> bool:
    """Copy `values` as a maximisation, fill in its `facts` from all 0, and tell if it is valid."""
    largest_bits = 0
    for k in range(len(objective)):
        objective[k] = sign * values[k]
        largest_bits = max(largest_bits, bits_of(abs(objective[k])))
    largest = float_of(largest_bits)
    facts.scale, facts.tolerance, facts.gap = largest, RELATIVE_TOLERANCE * largest, np.inf
    if largest > MODEST:
        _measure_large_scores(objective, facts)
    return largest <= MAX_OBJECTIVE_COEFFICIENT or is_valid(objective, 0, len(objective), 1.0)


@inlined
def leeway(facts: np.record, score: float) -> float:
    """The gap at which an answer with this sum of scores is good enough for the user."""
    noise = 8 * ROUNDOFF * (abs(score) + abs(facts.constant) + facts.scale)
    value = abs(score + facts.constant) - noise
    return CHECK_SHARE * facts.gap_share * value if 0 < value < np.inf else 0.0


@kernel
def tolerance_of(objective: Floats) -> float:
    facts = np.zeros(1, FACTS)
    load(objective, 1.0, np.empty(len(objective)), facts[0])
    return facts[0].tolerance


@subroutine
def _measure_large_scores(objective: np.ndarray, facts: np.record) -> None:
    ordinary, modest_bits, masked, has_penalty, is_narrowed = -1, 0, 0, False, False
    for k in range(len(objective)):
        score, size = objective[k], bits_of(abs(objective[k]))
        modest_bits = max(modest_bits, size & -signed(abs(score) <= MODEST))
        ordinary = max(ordinary, size | -signed(score <= MASK))
        masked = max(masked, size & -signed((score <= MASK) & (score > -np.inf)))
        has_penalty |= (score <= PENALTY) & (score > -np.inf)
        is_narrowed |= score == -np.inf
    facts.has_penalty, facts.is_narrowed = has_penalty, is_narrowed
    facts.scale, modest = float_of(ordinary if ordinary >= 0 else masked), float_of(modest_bits)
    facts.tolerance = RELATIVE_TOLERANCE * facts.scale
    most = MAX_TOLERANCE * min(modest if modest else 1.0, 1.0)
    if facts.tolerance > most:
        # The first few scores mostly show that there is no grid.
        step = _grid_step(objective) if _grid_step(objective[:4]) > most else 0.0
        facts.tolerance = min(facts.tolerance, max(most, step / 2))


@subroutine
def _grid_step(objective: np.ndarray) -> float:
    """The largest power of two that divides every finite score.

    Values on a grid differ by a whole step or not at all, so a smaller gap is no gap.
    """
    step = INFINITE_BITS
    for k in range(len(objective)):
        size = bits_of(abs(objective[k]))
        without_last_digit = size & (size - 1) & -signed(size & _FRACTION_BITS != 0)
        own = bits_of(float_of(size) - float_of(without_last_digit))
        step = min(step, own | (INFINITE_BITS & -signed(size == 0)))
    return float_of(step)
