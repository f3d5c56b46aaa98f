"""Matrix in, matrix out: objectives become a `Work`, and its answers get their values."""

from __future__ import annotations

import numpy as np

from amortize_cli.base.jit import inlined, kernel, light_kernel
from amortize_cli.base.limits import MAX_OBJECTIVE_COEFFICIENT
from amortize_cli.base.vectors import list_ones
from amortize_cli.problem.faults import Fault
from amortize_cli.problem.work import FACTS, FEASIBLE, OPTIMAL, UNKNOWN, Work
from amortize_cli.proof.masks import sharpen
from amortize_cli.proof.rounding import MAX_PIECES, accurate_sum, sum_from_above
from amortize_cli.proof.tolerance import is_valid, load


def load_matrix(matrix: np.ndarray, sign: float = 1.0) -> tuple[Work, int | None]:
    """Return the work of maximising `sign * matrix`, and its first invalid program if any."""
    objectives, chosen = np.empty(matrix.shape), np.zeros(matrix.shape, np.uint8)
    facts = np.zeros(len(matrix), FACTS)
    invalid, has_penalties = _load_matrix(matrix, sign, objectives, facts)
    sharpened = objectives
    if has_penalties:
        starts = np.arange(len(matrix) + 1) * matrix.shape[1]
        sharpened = sharpened_copy(objectives.ravel(), starts, facts).reshape(matrix.shape)
    return Work(objectives, sharpened, chosen, facts), None if invalid < 0 else invalid


def objective_fault(objective: np.ndarray, sign: float) -> Fault:
    """Name the first entry of an invalid objective."""
    at = int(np.argmin(sign * objective.astype(np.float64) <= MAX_OBJECTIVE_COEFFICIENT))
    found = "NaN or null" if np.isnan(objective[at]) else f"{objective[at]:g}"
    forbid = "-inf" if sign > 0 else "+inf"
    remedy = f"use a number up to {MAX_OBJECTIVE_COEFFICIENT:g} in size, or {forbid} to forbid it"
    return Fault("objective", f"entry {at} is {found}; {remedy}")


@light_kernel
def _load_matrix(
    matrix: np.ndarray, sign: float, objectives: np.ndarray, facts: np.ndarray
) -> tuple[int, bool]:
    has_penalties = False
    for program in range(len(matrix)):
        if not is_valid(matrix[program], 0, matrix.shape[1], sign):
            return program, False
        load(matrix[program], sign, objectives[program], facts[program])
        has_penalties |= facts[program].has_penalty
    return -1, has_penalties


@kernel
def sharpened_copy(objectives: np.ndarray, starts: np.ndarray, facts: np.ndarray) -> np.ndarray:
    """The objectives lie end to end."""
    sharpened = objectives.copy()
    for program in range(len(facts)):
        if facts[program].has_penalty:
            facts[program].is_sharpened = sharpen(sharpened[starts[program] : starts[program + 1]])
    return sharpened


@inlined
def value_and_bound(
    sign: float,
    constant: float,
    scores: np.ndarray,
    active: np.ndarray,
    facts: np.record,
    pieces: np.ndarray,
) -> tuple[float, float]:
    """Return those of a program whose `scores` are as the user gave them, or NaN for none."""
    value = bound = accurate_sum(constant, scores, active, pieces) + 0.0  # not -0.0
    if facts.status != OPTIMAL:
        has_bound = facts.status == FEASIBLE or facts.status == UNKNOWN
        bound = sign * sum_from_above(sign * value, facts.gap) + 0.0 if has_bound else np.nan
        value = value if facts.status == FEASIBLE else np.nan
    return value, bound


@kernel
def values_and_bounds(
    sign: float, matrix: np.ndarray, chosen: np.ndarray, facts: np.ndarray
) -> np.ndarray:
    found, active = np.empty((2, len(facts))), np.empty(chosen.shape[1], np.int32)
    pieces = np.empty(MAX_PIECES)
    for program in range(len(facts)):
        own = active[: list_ones(chosen[program], active)]
        value, bound = value_and_bound(sign, 0.0, matrix[program], own, facts[program], pieces)
        found[0, program], found[1, program] = value, bound
    return found
