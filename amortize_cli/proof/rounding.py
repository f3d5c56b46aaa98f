"""Sums of scores in which large terms that cancel do not swallow the small ones."""

from __future__ import annotations

import math

import numpy as np

from amortize_cli.base.arrays import Bytes, Floats
from amortize_cli.base.jit import inlined, light_kernel, subroutine

ROUNDOFF = 2.0**-53
# The pieces of an exact sum share no bit, and floats have fewer than this many.
MAX_PIECES = 2100


def rounded_up(value: float) -> float:
    """Step past the rounding of a few float operations that produced `value`."""
    return value + 8 * ROUNDOFF * abs(value) if math.isfinite(value) else value


@inlined
def sum_from_above(left: float, right: float) -> float:
    total = left + right + 4 * ROUNDOFF * (abs(left) + abs(right))
    return total if total == total else np.inf


sum_above = sum_from_above.py_func  # type: ignore[attr-defined]


@light_kernel
def lead(objective: Floats, ahead: Bytes, behind: Bytes) -> tuple[float, float]:
    """Limit, from below and from above, how much more one assignment scores than another."""
    total = lost = noise = 0.0
    for variable in range(len(objective)):
        if ahead[variable] != behind[variable]:
            term = objective[variable] if ahead[variable] else -objective[variable]
            total, lost = add_compensated(total, lost, term)
            noise += abs(lost)
    total += lost
    error = 4 * ROUNDOFF * (noise + abs(total))
    return (total - error, total + error) if error < np.inf else (-np.inf, np.inf)


@subroutine
def score_of(objective: np.ndarray, chosen: np.ndarray) -> float:
    total = lost = 0.0
    for variable in range(len(objective)):
        if chosen[variable]:
            total, lost = add_compensated(total, lost, objective[variable])
    return total + lost


@inlined
def add_compensated(total: float, lost: float, term: float) -> tuple[float, float]:
    """Add to the sum `total + lost`."""
    added = total + term
    lost += (total - added) + term if abs(total) >= abs(term) else (term - added) + total
    return added, lost


@inlined
def accurate_sum(
    constant: float, objective: np.ndarray, active: np.ndarray, pieces: np.ndarray
) -> float:
    """Return the constant plus the active scores, right to the last bit or two.

    `pieces` is room for MAX_PIECES floats.
    """
    total, lost, most_lost = constant, 0.0, 0.0
    for k in range(len(active)):
        total, lost = add_compensated(total, lost, np.float64(objective[active[k]]))
        most_lost = max(most_lost, abs(lost))
    if not np.isfinite(total):
        return total
    if len(active) * most_lost <= abs(total + lost):
        return total + lost
    # What was lost beside one bonus has swallowed smaller scores in turn. Keep every piece.
    pieces[0], count = constant, 1
    for k in range(len(active)):
        total, kept = np.float64(objective[active[k]]), 0
        for at in range(count):
            total, pieces[kept] = add_compensated(total, 0.0, pieces[at])
            kept += pieces[kept] != 0
        pieces[kept], count = total, kept + 1
        if not np.isfinite(total):
            return total
    total = 0.0
    for at in range(count - 1, -1, -1):
        total += pieces[at]
    return total
