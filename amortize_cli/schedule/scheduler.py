"""Sending programs down a list of stages, with one rule for what pays.

An answer of a stage is *worth* what the later stages spend on a program that it passes on. The
stage may spend what its answers have been worth, one answer more, and a small share of what the
later stages have spent and are about to. Without funds it passes programs on untried.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from amortize_cli.cache.context import Context, Turn
from amortize_cli.cache.known import Account, KnownClass, Ledger
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.work import OPEN, Work
from amortize_cli.proof.verdict import judge
from amortize_cli.schedule.constants import (
    DEAR_EFFORT,
    DEAR_EFFORT_BY_SIZE,
    FIRST_PASSED,
    FORECAST,
    LEAST_TRY,
    MAX_BUDGET,
    MAX_PLAN_TO_ANSWER_RATIO,
    PATIENCE,
    PLAN_CREDIT,
    TRIAL_SHARE,
    TURN_EFFORT,
)
from amortize_cli.schedule.sources import source_names


class Allowance(NamedTuple):
    for_plan: float
    for_turn: float


_UNLIMITED = Allowance(math.inf, math.inf)


class Stage(Protocol):
    def take_turn(
        self, known: KnownClass, work: Work, programs: np.ndarray, allowance: Allowance
    ) -> Turn | None:
        """Try some of the open `programs`, or return None to pass a good many on."""
        ...


class Rival(Protocol):
    def likely_effort(self, known: KnownClass) -> float: ...


# The terms on which a stage runs.
ALWAYS = 0
BRIEF = 1  # it must pay, on programs that are not dear: an answer is worth that much at most
DEAR = 2  # it must pay, on programs that have shown themselves dear


class Slot(NamedTuple):
    """A stage's place in a scheme."""

    stage: Stage
    terms: int = ALWAYS
    # The first of these that applies prices an answer, until the stage has passed a program on.
    rivals: Sequence[Rival] = ()


class _Job(NamedTuple):
    known: KnownClass
    work: Work
    ledger: Ledger
    dear: float


class Scheduler:
    """The last stage must end every program that it tries, if not at the first try."""

    def __init__(self, context: Context, slots: Sequence[Slot] = ()) -> None:
        self.context, self.slots = context, list(slots)
        self._sources = {
            name: np.full(1, code, np.uint8) for code, name in enumerate(source_names())
        }
        # Classes that have had one program may never recur, so they earn and spend together.
        self._newcomers: Ledger = defaultdict(Account)

    def solve(
        self, constraints: Constraints, work: Work, programs: np.ndarray, ahead: float = 0
    ) -> float:
        """End the open `programs`, and return the effort."""
        cache = self.context.cache
        known = cache.acquire(constraints, len(programs))
        ledger = known.ledger if known.programs_seen + ahead > 1 else self._newcomers
        dear = DEAR_EFFORT + DEAR_EFFORT_BY_SIZE * known.problem.size
        try:
            return self._descend(_Job(known, work, ledger, dear), 0, programs, ahead)
        finally:
            cache.release(known)

    def _descend(self, job: _Job, level: int, programs: np.ndarray, ahead: float) -> float:
        """`ahead` more programs are likely to come this way afterwards."""
        slot, account, total = self.slots[level], job.ledger[level], 0.0
        while True:
            allowance, turn = _allow(slot, account, job, len(programs) + ahead), None
            if not isinstance(allowance, int):
                turn = slot.stage.take_turn(job.known, job.work, programs, allowance)
            if turn is None:
                owed = allowance if isinstance(allowance, int) else None
                passing = _until_next_look(slot, account, job, owed)
                tried, programs = programs[:passing], programs[passing:]
                passed = tried
            else:
                tried, programs, passed = turn.tried, turn.rest, self._judge(job, turn)
                effort = turn.effort
                if turn.offers is not None:
                    effort += turn.offers.effort + TURN_EFFORT
                account.answers += len(tried) - len(passed)
                account.effort += effort
                total += effort
            if len(passed):
                coming = (ahead + len(programs)) * len(passed) / len(tried)
                later = self._descend(job, min(level + 1, len(self.slots) - 1), passed, coming)
                account.passed += len(passed)
                account.later_effort += later
                total += later
            if not len(programs):
                return total
            self.context.pulse()

    def _judge(self, job: _Job, turn: Turn) -> np.ndarray:
        if turn.offers is None:
            return turn.tried
        known, work, offered = job.known, job.work, turn.tried[: len(turn.offers.gap)]
        if isinstance(turn.source, str):
            sources = self._sources[turn.source]
        else:
            sources = np.concatenate([self._sources[name] for name in turn.source])
        passed = judge(known.constraints, work, offered, turn.offers, sources, turn.ending)
        if len(offered) < len(turn.tried):
            passed = np.append(passed, turn.tried[len(offered) :])
        if turn.offers.lp_calls:
            self.context.counts["lp_calls"] += turn.offers.lp_calls
        if turn.learn is not None:
            for program in turn.tried.tolist():
                if work.facts["status"][program] != OPEN:
                    turn.learn(known, work, program)
        return passed


def _allow(slot: Slot, account: Account, job: _Job, waiting: float) -> Allowance | int:
    """The rule. Without funds, return the number of programs to pass on that would restore them."""
    if slot.terms == ALWAYS:
        return _UNLIMITED
    least_try = LEAST_TRY * job.dear
    if account.passed:
        worth = account.later_effort / account.passed
    else:
        worth = job.dear
        for rival in slot.rivals:
            if (worth := rival.likely_effort(job.known)) < math.inf:
                break
        worth = max(worth, job.dear) if slot.terms == DEAR else min(worth, least_try)
    if worth > job.dear and slot.terms == BRIEF:
        worth = job.dear
    in_view = min(waiting, FORECAST * (account.answers + account.passed) + 1)
    funds = (
        worth * (1 + account.answers + TRIAL_SHARE * (account.passed + in_view)) - account.effort
    )
    if funds <= 0:
        return int(-funds / (TRIAL_SHARE * worth + 1)) + 1
    served = min(job.known.programs_seen + waiting - 1, MAX_PLAN_TO_ANSWER_RATIO)
    return Allowance(
        min(PLAN_CREDIT * funds, served * worth, MAX_BUDGET),
        min(max(funds, worth, least_try), PATIENCE * max(worth, job.dear), MAX_BUDGET),
    )


def _until_next_look(slot: Slot, account: Account, job: _Job, owed: int | None) -> int:
    """How many programs a stage passes on before it is asked again. Each look has a cost."""
    if slot.terms == DEAR:
        most = max(account.passed, 1)
        return min(most, owed or most)
    if not account.passed:
        # A debt that rests on a guess is checked at once.
        return 1 if owed else FIRST_PASSED
    most = max(3 * account.passed, int(job.dear * account.passed / (account.later_effort + 1)))
    return min(most, max(owed, FIRST_PASSED)) if owed else most
