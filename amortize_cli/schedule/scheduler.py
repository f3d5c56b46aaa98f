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
from amortize_cli.schedule import constants
from amortize_cli.schedule.sources import source_names


class Allowance(NamedTuple):
    for_plan: float
    for_turn: float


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
    # Until the stage has passed a program on, the cheapest of these says what an answer is worth.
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
        dear = constants.DEAR + constants.DEAR_BY_SIZE * known.problem.size
        try:
            return self._descend(_Job(known, work, ledger, dear), 0, programs, ahead)
        finally:
            cache.release(known)

    def _descend(self, job: _Job, level: int, programs: np.ndarray, ahead: float) -> float:
        """`ahead` more programs are likely to come this way afterwards."""
        slot, account, total = self.slots[level], job.ledger[level], 0.0
        while True:
            allowance, passing = _allow(slot, account, job, len(programs) + ahead)
            turn = allowance and slot.stage.take_turn(job.known, job.work, programs, allowance)
            if turn is None:
                tried, programs = programs[:passing], programs[passing:]
                passed = tried
            else:
                tried, programs, passed = turn.tried, turn.rest, self._judge(job, turn)
                effort = turn.effort
                if turn.offers is not None:
                    effort += turn.offers.effort + constants.TURN_EFFORT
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


def _allow(slot: Slot, account: Account, job: _Job, waiting: float) -> tuple[Allowance | None, int]:
    """The rule. Also return how many programs to pass on, if there is no turn."""
    passing = max(constants.MIN_PASSED, account.passed)
    if slot.terms == ALWAYS:
        return Allowance(math.inf, job.dear), passing
    if account.passed:
        worth = account.later_effort / account.passed
    else:
        worth = min([rival.likely_effort(job.known) for rival in slot.rivals], default=job.dear)
        worth = max(worth, job.dear) if slot.terms == DEAR else worth
    worth = min(worth, job.dear) if slot.terms == BRIEF else worth

    in_view = min(waiting, constants.FORECAST * (account.answers + account.passed) + 1)
    earned = 1 + account.answers + constants.TRIAL_SHARE * (account.passed + in_view)
    if (funds := worth * earned - account.effort) <= 0:
        return None, min(passing, int(-funds / (constants.TRIAL_SHARE * worth + 1)) + 1)
    served = min(job.known.programs_seen + waiting - 1, constants.MAX_PLAN_TO_ANSWER_RATIO)
    for_plan = min(constants.PLAN_CREDIT * funds, served * worth)
    fair_try = max(worth, job.dear)
    for_turn = min(max(funds, fair_try), constants.PATIENCE * fair_try)
    return Allowance(
        min(for_plan, constants.MAX_BUDGET), min(for_turn, constants.MAX_BUDGET)
    ), passing
