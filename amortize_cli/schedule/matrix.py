"""Matrix in, matrix out: objectives become a `Work`, and its answers get their values."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from amortize_cli.base.arrays import AnyFloatMatrix, ByteMatrix, FloatMatrix, Floats
from amortize_cli.base.errors import InputError
from amortize_cli.base.jit import inlined, light_kernel
from amortize_cli.base.limits import MAX_OBJECTIVE_COEFFICIENT
from amortize_cli.base.scratch import scratch_floats
from amortize_cli.base.vectors import LANES, list_ones
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.faults import Fault
from amortize_cli.problem.limits import NO_LIMITS, Limits
from amortize_cli.problem.work import FACTS, FEASIBLE, OPTIMAL, UNKNOWN, Facts, Work
from amortize_cli.proof.masks import sharpened_work
from amortize_cli.proof.rounding import MAX_PIECES, accurate_sum, sum_from_above
from amortize_cli.proof.tolerance import is_valid, load
from amortize_cli.schedule.constants import BLOCK_SCORES, MAX_BLOCK_SCORES, WORTH_CHECKING
from amortize_cli.schedule.engine import Engine
from amortize_cli.schedule.sharing import threads_for, work_through

VALID, HAS_PENALTIES = -1, -2
NO_CONSTANT = np.zeros(1)


class InvalidObjective(InputError):
    def __init__(self, program: int, fault: Fault) -> None:
        super().__init__(str(fault))
        self.program = program


def block_scores(variables: int) -> int:
    return max(BLOCK_SCORES, min(LANES * variables, MAX_BLOCK_SCORES))


def solve_matrix(
    engine: Engine,
    constraints: Constraints,
    matrix: np.ndarray,
    sign: float,
    limits: Limits = NO_LIMITS,
    constant: float = 0.0,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Maximise `sign * matrix`. Return the assignments, the facts, and the values and bounds."""
    (count, variables), constants = matrix.shape, np.array([constant]) if constant else NO_CONSTANT
    if count == 1 or count * variables <= BLOCK_SCORES:
        work = load_matrix(matrix, sign, limits, constants)
        engine.solve(constraints, work)
        return work.chosen, work.facts, values_and_bounds(sign, work, constants)

    chosen, facts = np.empty(matrix.shape, np.uint8), np.empty(count, FACTS)
    figures, jobs = np.empty((2, count)), engine.context.jobs

    def solve_block(first: int, stop: int) -> tuple[int, int]:
        end = min(first + max(block_scores(variables) // variables, 1), stop)
        work = load_matrix(matrix[first:end], sign, limits.between(first, end), constants)
        effort = engine.solve(constraints, work, ahead=count - end)
        if not first and effort > WORTH_CHECKING * work.chosen.size:
            refuse_invalid(matrix, sign)
        chosen[first:end], facts[first:end] = work.chosen, work.facts
        figures[:, first:end] = values_and_bounds(sign, work, constants)
        return end, threads_for(jobs, effort, end - first, stop - end, variables)

    try:
        work_through(jobs, solve_block, 0, count)
    except InvalidObjective:
        refuse_invalid(matrix, sign)  # by its number in the whole
    return chosen, facts, figures


def load_matrix(
    matrix: np.ndarray,
    sign: float = 1.0,
    limits: Limits = NO_LIMITS,
    constants: np.ndarray = NO_CONSTANT,
) -> Work:
    """Return the work of maximising `sign * matrix`. There is one constant for all, or for each."""
    matrix = np.ascontiguousarray(matrix)
    objectives, chosen = np.empty(matrix.shape), np.zeros(matrix.shape, np.uint8)
    facts = np.zeros(len(matrix), FACTS)
    work = Work(objectives, objectives, chosen, facts, limits)
    if constants is not NO_CONSTANT:
        facts["constant"] = sign * constants
    if (outcome := _load_matrix(matrix, sign, objectives, facts)) == VALID:
        return work
    _refuse(matrix, sign, outcome)
    return sharpened_work(work)


def refuse_invalid(matrix: np.ndarray, sign: float) -> None:
    _refuse(matrix, sign, _first_invalid(matrix, sign))


def _refuse(matrix: np.ndarray, sign: float, program: int) -> None:
    if program >= 0:
        raise InvalidObjective(program, objective_fault(matrix[program], sign))


def objective_fault(
    objective: np.ndarray, sign: float, place: Callable[[int], str] = "entry {}".format
) -> Fault:
    """Name the first entry of an invalid objective."""
    at = int(np.argmin(sign * objective.astype(np.float64) <= MAX_OBJECTIVE_COEFFICIENT))
    found = "NaN or null" if np.isnan(objective[at]) else f"{objective[at]:g}"
    forbid = "-inf" if sign > 0 else "+inf"
    remedy = f"use a number up to {MAX_OBJECTIVE_COEFFICIENT:g} in size, or {forbid} to forbid it"
    return Fault("objective", f"{place(at)} is {found}; {remedy}")


@light_kernel
def _first_invalid(matrix: AnyFloatMatrix, sign: float) -> int:
    for program in range(len(matrix)):
        if not is_valid(matrix[program], 0, matrix.shape[1], sign):
            return program
    return VALID


@light_kernel
def _load_matrix(matrix: AnyFloatMatrix, sign: float, objectives: FloatMatrix, facts: Facts) -> int:
    """Return the first invalid program, or else VALID or HAS_PENALTIES."""
    outcome = VALID
    for program in range(len(matrix)):
        if not load(matrix[program], sign, objectives[program], facts[program]):
            return program
        outcome = HAS_PENALTIES if facts[program].has_penalty else outcome
    return outcome


@inlined
def value_and_bound(
    sign: float,
    constant: float,
    objective: np.ndarray,
    active: np.ndarray,
    facts: np.record,
    pieces: np.ndarray,
) -> tuple[float, float]:
    """Return them in the user's sense, or NaN for none."""
    value = bound = sign * accurate_sum(sign * constant, objective, active, pieces) + 0.0  # not -0
    if facts.status != OPTIMAL:
        has_bound = facts.status == FEASIBLE or facts.status == UNKNOWN
        bound = sign * sum_from_above(sign * value, facts.gap) + 0.0 if has_bound else np.nan
        value = value if facts.status == FEASIBLE else np.nan
    return value, bound


def values_and_bounds(sign: float, work: Work, constants: np.ndarray = NO_CONSTANT) -> np.ndarray:
    """Each objective may have several answers, one after another."""
    figures = np.empty((2, len(work.facts)))
    room = scratch_floats("values", MAX_PIECES + work.chosen.shape[1])
    _values_and_bounds(sign, constants, work.objectives, work.chosen, work.facts, room, figures)
    return figures


@light_kernel
def _values_and_bounds(
    sign: float,
    constants: Floats,
    objectives: FloatMatrix,
    chosen: ByteMatrix,
    facts: Facts,
    room: Floats,
    figures: FloatMatrix,
) -> None:
    active, ranks = room[MAX_PIECES:].view(np.int32), len(facts) // max(len(objectives), 1)
    for at in range(len(facts)):
        program, own = at // ranks if ranks > 1 else at, active[: list_ones(chosen[at], active)]
        constant = constants[min(program, len(constants) - 1)]
        value, bound = value_and_bound(sign, constant, objectives[program], own, facts[at], room)
        figures[0, at], figures[1, at] = value, bound
