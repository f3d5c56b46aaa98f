"""Rounding a float objective to the integers that CP-SAT needs, and knowing what that loses."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

# The magnitudes sum to less than 2^bits. The first stays exact in CP-SAT's own doubles.
OBJECTIVE_BITS = (53, 60)
# Rounding gets a share of the tolerance, so that a proof can also serve smaller objectives.
TOLERANCE_SHARE = 0.25


class Rounded(NamedTuple):
    """objective = weights * unit + residual, exactly."""

    weights: list[int]
    unit: Fraction
    residual: np.ndarray

    def loss(self, chosen: np.ndarray) -> float:
        """The most that any assignment can gain over `chosen` through the residual."""
        return float(np.maximum(np.where(chosen, -self.residual, self.residual), 0).sum())


def round_objective(objective: np.ndarray, tolerance: float) -> Rounded | None:
    """Round in one step, or return None if that could lose too much."""
    exponent = math.frexp(float(np.abs(objective).max(initial=0.0)))[1]
    with np.errstate(over="ignore", under="ignore"):
        exponent += math.frexp(float(np.abs(np.ldexp(objective, -exponent)).sum()))[1]
        for bits in OBJECTIVE_BITS:
            shift = exponent - bits + 1
            weights = np.rint(np.ldexp(objective, -shift))
            residual = objective - np.ldexp(weights, shift)
            if np.abs(residual).sum() <= TOLERANCE_SHARE * tolerance:
                return Rounded(weights.astype(np.int64).tolist(), Fraction(2) ** shift, residual)
    return None


def round_exactly(
    terms: list[Fraction], magnitude: Fraction, bits: int
) -> tuple[list[int], Fraction, list[Fraction]]:
    """Return (weights, unit, residual), with a unit that puts `magnitude` below 2^bits."""
    exponent = magnitude.numerator.bit_length() - magnitude.denominator.bit_length() + 1
    unit = Fraction(2) ** (exponent - bits)
    weights = [round(term / unit) for term in terms]
    return weights, unit, [term - w * unit for term, w in zip(terms, weights, strict=True)]
