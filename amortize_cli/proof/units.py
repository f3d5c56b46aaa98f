"""Scores in whole numbers, for methods whose long sums would gather rounding in floats.

Each score is rounded *up* to a *gain*, a number of units. An assignment that is best for the gains
then falls short of any other by no more than its own rounding.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from amortize_cli.base.jit import inlined, signed, subroutine
from amortize_cli.proof.rounding import ROUNDOFF

FORBIDDEN = -1 << 61
# A gain for each node fits these bits together, unless their rounding needs more bits to fit the
# tolerance. Real sums are far smaller, and the proofs notice if not.
SUM_BITS, TOLERANCE_BITS = 56, 32
SMALLEST_EXPONENT, SMALLEST_FLOAT = -1000, 5e-324


class Units(NamedTuple):
    per_score: float
    floor: float  # the lowest gain; only masks would lie below it
    spare_bits: int  # by which they could be finer


@inlined
def units_for(nodes: int, scale: float, finer: int) -> Units:
    node_bits = math.frexp(nodes + 1.0)[1]
    bits = min(max(SUM_BITS - node_bits, TOLERANCE_BITS + node_bits) + finer, SUM_BITS)
    exponent = max(math.frexp(scale)[1] - bits, SMALLEST_EXPONENT)
    return Units(math.ldexp(1.0, -exponent), -math.ldexp(1.0, bits), SUM_BITS - bits)


@inlined
def bits_to_add(units: Units, finer: int, gap: float, tolerance: float) -> int:
    """Return `finer` for another try, as a big M calls for, or 0 if that would not help."""
    if not tolerance < gap < math.ldexp(tolerance, units.spare_bits):
        return 0
    return finer + math.frexp(gap / tolerance)[1] + 1


@inlined
def _rounded_up(units: Units, score: float) -> float:
    return np.ceil(max(score * units.per_score, units.floor))


@subroutine
def find_gains(units: Units, objective: np.ndarray, gains: np.ndarray) -> None:
    for variable in range(len(objective)):
        gain = signed(_rounded_up(units, objective[variable]))
        gains[variable] = gain if objective[variable] > -np.inf else FORBIDDEN


@subroutine
def rounding_gap(units: Units, objective: np.ndarray, active: np.ndarray) -> float:
    """Return the gap of an assignment that is best for the gains."""
    rounding, unit = 0.0, 1 / units.per_score
    for at in range(len(active)):
        rounding += _rounded_up(units, objective[active[at]]) * unit - objective[active[at]]
    # A product that underflows may have been rounded down.
    underflow = 2 * len(objective) * (SMALLEST_FLOAT * unit) if unit > 1 else 0.0
    gap = rounding * (1 + 2 * ROUNDOFF * (len(active) + 2)) + underflow
    return gap if gap == gap else np.inf
