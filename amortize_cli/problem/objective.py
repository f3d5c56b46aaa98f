"""What happens to one objective before the stages see it, and to its answer afterwards."""

from __future__ import annotations

import math

import numpy as np

from amortize_cli.base.jit import inlined, kernel, light_kernel, signed
from amortize_cli.base.limits import MAX_OBJECTIVE_COEFFICIENT
from amortize_cli.problem.faults import Fault
from amortize_cli.problem.work import (
    FEASIBLE,
    HAS_FINITE_MASK,
    HAS_FORBIDDEN,
    HAS_PENALTY,
    MASK,
    MAX_TOLERANCE,
    MODEST,
    OPTIMAL,
    PENALTY,
    RELATIVE_TOLERANCE,
    ROUNDOFF,
    UNKNOWN,
    Work,
)
from amortize_cli.proof.sums import accurate_sum


def objective_fault(objective: np.ndarray, sign: float) -> Fault:
    """Name the first entry of an objective that `load` has rejected."""
    at = int(np.argmin(sign * objective.astype(np.float64) <= MAX_OBJECTIVE_COEFFICIENT))
    found = "NaN or null" if np.isnan(objective[at]) else f"{objective[at]:g}"
    forbid = "-inf" if sign > 0 else "+inf"
    remedy = f"use a number up to {MAX_OBJECTIVE_COEFFICIENT:g} in size, or {forbid} to forbid it"
    return Fault("objective", f"entry {at} is {found}; {remedy}")


@light_kernel
def load(values: np.ndarray, sign: float, objective: np.ndarray) -> tuple[float, float, int, bool]:
    """Copy `values` as a maximisation. Return its scale, tolerance and masks, and its validity."""
    largest_bits = 0
    for k in range(len(objective)):
        objective[k] = sign * values[k]
        # As integers, magnitudes keep their order, NaN comes last, and the maximum vectorises.
        bits = signed(np.float64(objective[k]).view(np.int64))
        largest_bits = max(largest_bits, bits & 0x7FFFFFFFFFFFFFFF)
    largest = np.int64(largest_bits).view(np.float64)
    if largest <= MODEST:
        return largest, RELATIVE_TOLERANCE * largest, 0, True
    ordinary, modest, masked, masks, valid = -1.0, 0.0, 0.0, 0, True
    for k in range(len(objective)):
        value = objective[k]
        valid &= value <= MAX_OBJECTIVE_COEFFICIENT
        modest = max(modest, abs(value) if abs(value) <= MODEST else 0.0)
        masks |= HAS_PENALTY if -np.inf < value <= PENALTY else 0
        if value > MASK:
            ordinary = max(ordinary, abs(value))
        elif value == -np.inf:
            masks |= HAS_FORBIDDEN
        else:
            masks |= HAS_FINITE_MASK
            masked = max(masked, -value)
    scale = ordinary if ordinary >= 0 else masked
    tolerance, most = (
        RELATIVE_TOLERANCE * scale,
        MAX_TOLERANCE * min(modest if modest else 1.0, 1.0),
    )
    if valid and tolerance > most:
        # Values on a grid differ by a whole step or not at all, so a smaller gap is no gap.
        tolerance = min(tolerance, max(most, _grid_step(objective, most) / 2))
    return scale, tolerance, masks, valid


@inlined
def _grid_step(objective: np.ndarray, too_fine: float) -> float:
    """The largest power of two that divides every finite score, or 0 if that is `too_fine`."""
    step = np.inf
    for k in range(len(objective)):
        if objective[k] and objective[k] > -np.inf:
            fraction, exponent = math.frexp(abs(objective[k]))
            bits = signed(fraction * 2.0**53)
            step = min(step, math.ldexp(np.float64(bits & -bits), exponent - 53))
            if step <= too_fine:
                return 0.0
    return step


@kernel
def value_and_bound(
    constant: float, objective: np.ndarray, active: np.ndarray, status: int, gap: float
) -> tuple[float, float]:
    """Return those of the maximisation, with NaN where the status has none."""
    total = accurate_sum(constant, objective, active)
    if status == OPTIMAL:
        return total, total
    if status != FEASIBLE and status != UNKNOWN:
        return np.nan, np.nan
    limit = total + gap + 4 * ROUNDOFF * (abs(total) + abs(gap))
    return total if status == FEASIBLE else np.nan, limit if limit == limit else np.inf


class SingleRow:
    """A `Work` of one row that is filled again and again. A batch costs more than one solve."""

    def __init__(self) -> None:
        self._objective, self._chosen = np.zeros(0), np.zeros(0, np.uint8)
        self._facts = np.zeros(1), np.zeros(1), np.zeros(1, np.uint8), np.zeros(1, np.int64)
        self._results = np.zeros(1), np.zeros(1, np.uint8), np.zeros(1, np.uint8)

    def load(self, values: np.ndarray, sign: float) -> Work:
        count, (scale, tolerance, masks, _) = len(values), self._facts
        self._objective, self._chosen = np.empty(count), np.zeros(count, np.uint8)
        scale[0], tolerance[0], masks[0], valid = load(values, sign, self._objective)
        if not valid:
            raise objective_fault(values, sign)
        for result in self._results:
            result[0] = 0
        return Work(self._objective[None], *self._facts, self._chosen[None], *self._results)

    def result(self) -> tuple[int, int, np.ndarray, float, float]:
        """Return the status, the source, the active variables, the value and the bound."""
        (gap, status, source), active = self._results, self._chosen.nonzero()[0]
        code = status.item()
        return (
            code,
            source.item(),
            active,
            *value_and_bound(0.0, self._objective, active, code, gap.item()),
        )
