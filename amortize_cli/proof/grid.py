"""Scores that are multiples of one step, as whole numbers, prices and ratings are.

Two values then differ by a whole step or hardly at all, so a bound within a step proves a tie.
"""

from __future__ import annotations

import math

import numpy as np

from amortize_cli.base.jit import signed, subroutine
from amortize_cli.proof.rounding import ROUNDOFF

MAX_PLACES = 6


@subroutine
def negligible_lead(objective: np.ndarray, allowed: float) -> float:
    """Return a lead such that whatever leads by no more, in fact leads by `allowed` at most."""
    factor = 1.0
    for places in range(MAX_PLACES + 1):
        divisor, off_grid = 0, 0.0
        for score in objective:
            if score > -np.inf and off_grid <= allowed:
                steps = np.rint(score * factor)
                off_grid += abs(score * factor - steps) / factor
                off_grid += 2 * ROUNDOFF * abs(score) if places else 0.0
                if abs(steps) < 2.0**53:
                    divisor = math.gcd(divisor, signed(steps))
                else:
                    off_grid = np.inf
        step = max(divisor, 1) / factor
        if 2 * off_grid <= min(allowed, 1e-3 * step):
            return max(allowed, 0.999 * step)
        factor *= 10
    return allowed
