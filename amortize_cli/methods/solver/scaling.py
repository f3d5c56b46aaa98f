"""Rounding a float objective to the integers that CP-SAT needs, and knowing what that loses."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from amortize_cli.base.arrays import Floats, Ints
from amortize_cli.base.jit import light_kernel, signed

# The magnitudes sum to less than 2^bits. The first stays exact in CP-SAT's own doubles.
OBJECTIVE_BITS = (53, 60)
# Beside a score this many times the usual, CP-SAT's LP is blind, and several solves are quicker.
OUTSIZED = 1e8
# Rounding gets a share of the tolerance, so that a proof can also serve smaller objectives.
TOLERANCE_SHARE = 0.25


class Rounded(NamedTuple):
    """The objective is weights * 2^shift, give or take `error` over all variables together."""

    weights: list[int]
    shift: int
    error: float


def round_objective(objective: np.ndarray, tolerance: float) -> Rounded | None:
    """Round in one step, or return None if that could lose too much."""
    weights = np.empty(len(objective), np.int64)
    for bits in OBJECTIVE_BITS:
        if bits > OBJECTIVE_BITS[0] and _has_outsized_score(objective):
            break
        shift, error = _round(objective, bits, weights)
        if error <= TOLERANCE_SHARE * tolerance:
            return Rounded(weights.tolist(), shift, error)
    return None


def _has_outsized_score(objective: np.ndarray) -> bool:
    sizes = np.abs(objective)
    return bool(sizes.max() / OUTSIZED > max(np.quantile(sizes, 0.5, method="lower"), 1))


@light_kernel
def _round(objective: Floats, bits: int, weights: Ints) -> tuple[int, float]:
    largest = total = error = 0.0
    for k in range(len(objective)):
        largest = max(largest, abs(objective[k]))
    exponent = math.frexp(largest)[1]
    for k in range(len(objective)):
        total += math.ldexp(abs(objective[k]), -exponent)
    shift = exponent + math.frexp(total)[1] - bits + 1
    for k in range(len(objective)):
        weight = np.rint(math.ldexp(objective[k], -shift))
        weights[k] = signed(weight)
        error += abs(objective[k] - math.ldexp(weight, shift))
    return shift, error * (1 + 1e-9)


def round_exactly(
    terms: list[Fraction], magnitude: Fraction, bits: int
) -> tuple[list[int], Fraction, list[Fraction]]:
    """Return (weights, unit, residual), with a unit that puts `magnitude` below 2^bits."""
    exponent = magnitude.numerator.bit_length() - magnitude.denominator.bit_length() + 1
    unit = Fraction(2) ** (exponent - bits)
    weights = [round(term / unit) for term in terms]
    return weights, unit, [term - w * unit for term, w in zip(terms, weights, strict=True)]
