"""The best answer so far to one program, and the value that any other has to beat."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.jit import inlined, subroutine
from amortize_cli.base.vectors import copy
from amortize_cli.proof.feasibility import Check, is_feasible
from amortize_cli.proof.rounding import lead, sum_from_above
from amortize_cli.proof.tolerance import TOLERANCE_SHARE

# Values are measured from the anchor.
GOAL = np.dtype(
    [
        ("record", "f8"),  # the best answer's value, from below; -inf while there is none
        ("slack", "f8"),  # a lead this small is not worth finding
        ("enough", "f8"),  # a node that cannot exceed this is pruned
        ("doubt", "f8"),  # what rounding may have hidden in comparing two answers
        ("is_found", "?"),
    ],
    align=True,
)


class Incumbent(NamedTuple):
    goal: np.ndarray  # one GOAL
    check: Check
    objective: np.ndarray
    limits: np.ndarray
    anchor: np.ndarray
    point: np.ndarray  # the assignment to consider
    best: np.ndarray


@subroutine
def consider(incumbent: Incumbent) -> None:
    goal, point, best = incumbent.goal[0], incumbent.point, incumbent.best
    least, most = lead(incumbent.objective, point, best) if goal.is_found else (np.inf, np.inf)
    if most <= 0 or not is_feasible(incumbent.check, point, incumbent.limits):
        return
    if least < 0:
        goal.doubt = max(goal.doubt, most)
        return
    copy(point, 0, best, 0, len(point))
    goal.is_found = True
    goal.record = max(goal.record, lead(incumbent.objective, best, incumbent.anchor)[0])
    goal.enough = max(goal.enough, goal.record + goal.slack)


@subroutine
def begin(incumbent: Incumbent, facts: np.record, held: np.ndarray) -> None:
    """Start from the better of the anchor and the answer that the program has brought along."""
    goal, count = incumbent.goal[0], len(held)
    goal.slack, goal.doubt = TOLERANCE_SHARE * facts.tolerance, 0.0
    goal.is_found = is_feasible(incumbent.check, incumbent.anchor, incumbent.limits)
    goal.record = goal.enough = 0.0 if goal.is_found else -np.inf
    if facts.has_answer:
        copy(held, 0, incumbent.point, 0, count)
        consider(incumbent)


@inlined
def gap_below(incumbent: Incumbent, limit: float) -> float:
    """Return the gap that a bound leaves. Without an answer, the anchor is offered."""
    goal = incumbent.goal[0]
    if not goal.is_found:
        return limit
    return max(sum_from_above(limit, -goal.record), goal.doubt)
