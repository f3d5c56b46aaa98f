"""Judging offers. This is the only place where a program gets an answer or a status."""

from __future__ import annotations

import numpy as np

from amortize_cli.base.arrays import Bools, ByteMatrix, Bytes, FloatMatrix, Floats, Ints
from amortize_cli.base.jit import inlined, kernel, subroutine
from amortize_cli.base.vectors import copy
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.limits import LimitList, Limits, limits_of
from amortize_cli.problem.work import (
    FEASIBLE,
    INFEASIBLE,
    OPEN,
    OPTIMAL,
    UNKNOWN,
    Facts,
    Offers,
    Work,
)
from amortize_cli.proof.feasibility import Check, is_surely_feasible, new_check
from amortize_cli.proof.masks import unsharpen
from amortize_cli.proof.rounding import lead, score_of, sum_from_above
from amortize_cli.proof.tolerance import leeway

# What becomes of a program that an offer leaves unproven.
PASS_ON = 0
LAST_WORD = 1  # it ends with its best answer and bound
IF_FEASIBLE = 2  # so it does if the offer is feasible and has a bound
APPROXIMATE = 3  # the same, and the offer is never called optimal
_ALL_ACCEPTED = np.ones(1, bool)


def judge(
    constraints: Constraints,
    work: Work,
    programs: np.ndarray,
    offers: Offers,
    sources: np.ndarray,
    ending: int = PASS_ON,
) -> np.ndarray:
    """Keep each program's best answer and bound, and return the programs that stay open.

    Those that end are credited to their entry of `sources`, or to its only one. In a class with
    lazy rows, an offer must also have been accepted.
    """
    rows, accepted = (constraints.packed, constraints.packed_columns), _ALL_ACCEPTED
    if constraints.separators:
        assert offers.is_accepted is not None
        accepted = np.ascontiguousarray(offers.is_accepted)
    still_open = np.empty(len(programs), np.int64)
    offered = offers.chosen, offers.gap, accepted
    count = judge_offers(*rows, programs, *offered, sources, ending, still_open, *work.arrays)
    return still_open[:count]


def are_within_gap(work: Work, gaps: np.ndarray) -> np.ndarray:
    """Whether these gaps of what is chosen are as small as the user has asked."""
    return _are_within_gap(work.objectives, work.chosen, work.facts, gaps)


@kernel
def _are_within_gap(
    objectives: FloatMatrix, chosen: ByteMatrix, facts: Facts, gaps: Floats
) -> np.ndarray:
    within = np.empty(len(gaps), np.bool_)
    for at in range(len(gaps)):
        within[at] = gaps[at] <= leeway(facts[at], score_of(objectives[at], chosen[at]))
    return within


@kernel
def judge_offers(
    packed_rows: Ints,
    packed_columns: Ints,
    programs: Ints,
    offered: ByteMatrix,
    gaps: Floats,
    accepted: Bools,
    sources: Bytes,
    ending: int,
    still_open: Ints,
    objectives: FloatMatrix,
    sharpened: FloatMatrix,
    chosen: ByteMatrix,
    facts: Facts,
    limit_starts: Ints,
    limits: LimitList,
) -> int:
    work = Work(objectives, sharpened, chosen, facts, Limits(limit_starts, limits))
    check = new_check(packed_rows, packed_columns)
    return _judge_each(check, work, programs, offered, gaps, accepted, sources, ending, still_open)


@subroutine
def _judge_each(
    check: Check,
    work: Work,
    programs: np.ndarray,
    offered: np.ndarray,
    gaps: np.ndarray,
    accepted: np.ndarray,
    sources: np.ndarray,
    ending: int,
    still_open: np.ndarray,
) -> int:
    count, (starts, limits) = 0, work.limits
    for at in range(len(programs)):
        program, offer, gap = programs[at], offered[at], gaps[at]
        facts, objective, held = work.facts[program], work.sharpened[program], work.chosen[program]
        may_end = ending == LAST_WORD
        if gap == -np.inf and not facts.has_answer:
            if facts.is_sharpened:
                unsharpen(work.objectives, work.sharpened, work.facts, program)
                facts.gap, may_end = np.inf, False
            else:
                facts.status = INFEASIBLE
        elif gap > -np.inf and not uses_forbidden(facts, objective, offer):
            is_answer = is_surely_feasible(check, offer, limits_of(starts, limits, program))
            is_answer &= accepted[min(at, len(accepted) - 1)]
            gap = max(gap, 0.0) if is_answer or facts.is_sharpened else gap
            _keep_best(facts, objective, held, offer, gap, is_answer)
            may_end |= is_answer and ending >= IF_FEASIBLE and gap < np.inf
        if facts.gap_share and facts.has_answer:
            may_end |= facts.gap <= leeway(facts, score_of(objective, held))

        if facts.has_answer and facts.gap <= facts.tolerance and ending != APPROXIMATE:
            facts.status = OPTIMAL
        elif may_end and facts.status == OPEN:
            facts.status = FEASIBLE if facts.has_answer else UNKNOWN
        if facts.status == OPEN:
            still_open[count] = program
            count += 1
        else:
            facts.source = sources[min(at, len(sources) - 1)]
            if not facts.has_answer:
                _restate_gap_from_zero(facts, objective, held)
    return count


@inlined
def uses_forbidden(facts: np.record, objective: np.ndarray, chosen: np.ndarray) -> bool:
    found = False
    if facts.is_narrowed or facts.is_sharpened:
        for variable in range(len(chosen)):
            found |= (chosen[variable] != 0) & (objective[variable] == -np.inf)
    return found


@subroutine
def _keep_best(
    facts: np.record,
    objective: np.ndarray,
    held: np.ndarray,
    offer: np.ndarray,
    gap: float,
    is_answer: bool,
) -> None:
    """Hold the better of two assignments, with the tighter of their two bounds."""
    is_first = not facts.has_answer and facts.gap == np.inf
    if not is_first and not (is_answer and gap <= facts.tolerance):
        least, most = lead(objective, offer, held)
        if not is_answer or (facts.has_answer and least <= 0):
            facts.gap = min(facts.gap, sum_from_above(gap, most))
            return
        gap = min(gap, sum_from_above(facts.gap, -least))
    copy(offer, 0, held, 0, len(held))
    facts.gap, facts.has_answer = gap, is_answer


@subroutine
def _restate_gap_from_zero(facts: np.record, objective: np.ndarray, held: np.ndarray) -> None:
    for variable in range(len(held)):
        if held[variable]:
            held[variable], facts.gap = 0, sum_from_above(facts.gap, objective[variable])
