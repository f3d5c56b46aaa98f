"""The best answer so far to one program, and the value that any other has to beat.

When several answers are wanted, the worst of a full list stands in for the best.
"""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from amortize_cli.base.arrays import Bytes, Floats, Ints
from amortize_cli.base.jit import inlined, subroutine
from amortize_cli.base.priority import pop, push
from amortize_cli.base.vectors import copy
from amortize_cli.problem.limits import LimitList
from amortize_cli.problem.work import Facts
from amortize_cli.proof.feasibility import Check, is_feasible
from amortize_cli.proof.rounding import lead, score_of, sum_from_above
from amortize_cli.proof.tolerance import SEARCH_SHARE, TOLERANCE_SHARE, leeway

# Values are measured from the anchor.
GOAL = np.dtype(
    [
        ("record", "f8"),  # the best answer's value, from below; -inf while there is none
        ("slack", "f8"),  # a lead this small is not worth finding
        ("enough", "f8"),  # a node that cannot exceed this is pruned
        ("doubt", "f8"),  # what rounding may have hidden in comparing two answers
        ("leeway", "f8"),  # the same as `slack`, by the user's choice of a gap
        ("program", "i8"),
        ("listed", "i8"),
        ("is_found", "?"),
    ],
    align=True,
)


class Incumbent(NamedTuple):
    goal: Annotated[np.ndarray, GOAL]  # of length 1
    check: Check
    objective: Floats
    limits: LimitList
    anchor: Bytes
    point: Bytes  # the assignment to consider
    best: Bytes  # one assignment, or those of the list end to end
    facts: Facts
    values: Floats  # by place in the list, from below. Empty if one answer is wanted
    heap: Ints  # of those places


@subroutine
def consider(incumbent: Incumbent) -> None:
    goal, point, best = incumbent.goal[0], incumbent.point, incumbent.best
    if len(incumbent.values):
        _enlist(incumbent)
        return
    least, most = lead(incumbent.objective, point, best) if goal.is_found else (np.inf, np.inf)
    if most <= 0 or not is_feasible(incumbent.check, point, incumbent.limits):
        return
    if least < 0:
        goal.doubt = max(goal.doubt, most)
        return
    copy(point, 0, best, 0, len(point))
    goal.is_found = True
    goal.record = max(goal.record, lead(incumbent.objective, best, incumbent.anchor)[0])
    _raise_goal(incumbent)


@inlined
def _enlist(incumbent: Incumbent) -> None:
    goal, point, values, heap = incumbent.goal[0], incumbent.point, incumbent.values, incumbent.heap
    least, most = lead(incumbent.objective, point, incumbent.anchor)
    if not is_feasible(incumbent.check, point, incumbent.limits):
        return
    goal.doubt = max(goal.doubt, most - least)
    if goal.is_found and least <= goal.record:
        return
    place = pop(values, heap, goal.listed) if goal.is_found else goal.listed
    values[place], goal.listed = least, min(goal.listed + 1, len(values))
    copy(point, 0, incumbent.best, place * len(point), len(point))
    push(values, heap, goal.listed - 1, place)
    if goal.listed == len(values):
        goal.is_found, goal.record = True, values[heap[0]]
        _raise_goal(incumbent)


@inlined
def _raise_goal(incumbent: Incumbent) -> None:
    goal = incumbent.goal[0]
    facts = incumbent.facts[goal.program]
    if facts.gap_share and not len(incumbent.values):
        goal.leeway = SEARCH_SHARE * leeway(facts, score_of(incumbent.objective, incumbent.best))
    goal.enough = max(goal.enough, good_enough(goal))


@inlined
def good_enough(goal: np.record) -> float:
    """What a node must exceed to matter, given the record."""
    return goal.record + max(goal.slack, goal.leeway)


@inlined
def empty_list(incumbent: Incumbent) -> None:
    """A wider core has all the answers of the last one again."""
    if len(incumbent.values):
        goal = incumbent.goal[0]
        goal.listed, goal.is_found, goal.record = 0, False, -np.inf


@subroutine
def begin(incumbent: Incumbent, program: int, held: np.ndarray) -> None:
    """Start from the better of the anchor and the answer that the program has brought along."""
    goal, facts = incumbent.goal[0], incumbent.facts[program]
    goal.slack, goal.doubt, goal.leeway = TOLERANCE_SHARE * facts.tolerance, 0.0, 0.0
    goal.program, goal.listed, goal.is_found = program, 0, False
    goal.record = goal.enough = -np.inf
    if len(incumbent.values):
        return
    if is_feasible(incumbent.check, incumbent.anchor, incumbent.limits):
        goal.is_found, goal.record = True, 0.0
        _raise_goal(incumbent)
    if facts.has_answer:
        copy(held, 0, incumbent.point, 0, len(held))
        consider(incumbent)


@inlined
def gap_below(incumbent: Incumbent, limit: float) -> float:
    """Return the gap that a bound leaves. Without an answer, the anchor is offered."""
    goal = incumbent.goal[0]
    if len(incumbent.values):
        return np.inf
    if not goal.is_found:
        return limit
    return max(sum_from_above(limit, -goal.record), goal.doubt)
