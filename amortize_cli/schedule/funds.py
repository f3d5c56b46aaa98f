"""The one rule for what pays.

An answer of a stage is *worth* what the later stages spend on a program that it passes on. The
stage may spend what its answers have been worth, one answer more, and a small share of what the
later stages have spent and are about to. Without funds it passes programs on untried.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from amortize_cli.cache.known import Account, KnownClass
from amortize_cli.schedule.constants import (
    DEAR_EFFORT,
    DEAR_EFFORT_BY_SIZE,
    FIRST_PASSED,
    FORECAST,
    LEAST_TRY,
    LOOP_FORECAST,
    MAX_BUDGET,
    MAX_PLAN_TO_ANSWER_RATIO,
    PASSED_GROWTH,
    PATIENCE,
    PLAN_CREDIT,
    SOLVER_GUESS,
    SOLVER_GUESS_BY_SIZE,
    TRIAL_SHARE,
    TURN_EFFORT,
)


class Rival(Protocol):
    def likely_effort(self, known: KnownClass) -> float: ...


class Terms(NamedTuple):
    """How a stage that must pay is priced."""

    is_brief: bool  # whether it is for programs that are not dear, or for those that are
    rivals: Sequence[Rival] = ()  # the first that applies gives the worth until that is measured
    least_try: float = LEAST_TRY  # the share of a dear answer that a turn gets on trust


class Allowance(NamedTuple):
    for_plan: float
    for_turn: float
    owed: int = 0  # without funds: the number of programs to pass on that would restore them
    on_trust: float = MAX_BUDGET  # what a turn gets whatever the funds


UNLIMITED = Allowance(MAX_BUDGET, MAX_BUDGET)


def dear_effort(known: KnownClass) -> float:
    return DEAR_EFFORT + DEAR_EFFORT_BY_SIZE * known.problem.size


def guessed_solver_effort(known: KnownClass) -> float:
    return SOLVER_GUESS + SOLVER_GUESS_BY_SIZE * known.problem.size


def allow(terms: Terms, account: Account, known: KnownClass, waiting: float) -> Allowance:
    if account.effort < account.paid_until:
        return account.allowance
    dear, seen = dear_effort(known), account.answers + account.passed
    if account.passed:
        worth = account.later_effort / account.passed
    else:
        worth = _guess(terms, known, dear) + TURN_EFFORT / waiting
    if terms.is_brief and worth > dear:
        worth = dear
    in_view = min(waiting, FORECAST * seen + 1)
    earned = 1 + account.answers + TRIAL_SHARE * (account.passed + in_view)
    if (funds := worth * earned - account.effort) <= 0:
        return Allowance(0, 0, int(-funds / (TRIAL_SHARE * worth + 1)) + 1)
    hoped = TRIAL_SHARE * LOOP_FORECAST * seen * worth if known.is_in_loop else 0.0
    served = min(known.programs_seen + waiting - 1, MAX_PLAN_TO_ANSWER_RATIO)
    on_trust = terms.least_try * dear
    account.paid_until = account.effort + funds
    account.allowance = Allowance(
        min(PLAN_CREDIT * (funds + hoped - account.wasted), served * worth, MAX_BUDGET),
        min(max(funds, worth, on_trust), PATIENCE * max(worth, dear), MAX_BUDGET),
        on_trust=on_trust,
    )
    return account.allowance


def _guess(terms: Terms, known: KnownClass, dear: float) -> float:
    effort = dear
    for rival in terms.rivals:
        if (effort := rival.likely_effort(known)) < math.inf:
            break
    return min(effort, terms.least_try * dear) if terms.is_brief else max(effort, dear)


def until_next_look(terms: Terms | None, account: Account, known: KnownClass, owed: int) -> int:
    """How many programs a stage passes on before it is asked again. Each look has a cost."""
    if terms is None or not terms.is_brief:
        most, least = max(account.passed, 1), 1
    elif account.passed:
        cheap_ones = int(dear_effort(known) * account.passed / (account.later_effort + 1))
        most, least = max(PASSED_GROWTH * account.passed, cheap_ones), FIRST_PASSED
    else:
        # A debt that rests on a guess is checked at once.
        most = least = 1 if owed else FIRST_PASSED
    return min(most, max(owed, least)) if owed else most
