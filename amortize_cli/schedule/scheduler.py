"""Sending programs down a list of stages. Only the scheduler charges, judges and names sources."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from amortize_cli.base import clock
from amortize_cli.base.crew import share, stop_if_dismissed
from amortize_cli.cache.context import Context, Turn
from amortize_cli.cache.known import Account, KnownClass, Ledger
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.work import OPEN, Work
from amortize_cli.proof.verdict import judge
from amortize_cli.schedule.constants import LOOK_SHARE, TURN_EFFORT
from amortize_cli.schedule.deadlines import budget_for, charge, seconds_left
from amortize_cli.schedule.funds import UNLIMITED, Allowance, Terms, allow, until_next_look
from amortize_cli.schedule.sharing import threads_for
from amortize_cli.schedule.sources import source_names


class Stage(Protocol):
    def take_turn(
        self, known: KnownClass, work: Work, programs: np.ndarray, allowance: Allowance
    ) -> Turn | None:
        """Try some of the open `programs`, or return None to pass a good many on."""
        ...


class Slot(NamedTuple):
    """A stage's place in a scheme."""

    stage: Stage
    terms: Terms | None = None  # None if it need not pay
    applies: Callable[[KnownClass], object] | None = None  # asked once for each class


class Scheduler:
    """The last stage must end every program that it tries, and may leave others open."""

    def __init__(self, context: Context, slots: Sequence[Slot] = ()) -> None:
        self.context, self.slots = context, list(slots)
        names = enumerate(source_names())
        self._sources = {name: np.full(1, code, np.uint8) for code, name in names}
        # Classes that have had one program may never recur, so those of a size share a ledger.
        self._newcomers: defaultdict[int, Ledger] = defaultdict(lambda: defaultdict(Account))

    def solve(
        self, constraints: Constraints, work: Work, programs: np.ndarray, ahead: int | None = None
    ) -> float:
        """End the open `programs`, and return the effort. `ahead` more follow, if that is known."""
        cache = self.context.cache
        known = cache.acquire(constraints, len(programs))
        ledger = known.ledger
        known.is_in_loop = ahead is None and known.programs_seen > len(programs)
        if known.programs_seen <= 1 and not ahead:
            ledger = self._newcomers[known.problem.size.bit_length()]
        try:
            first = self._find_next_level(known, -1) if self.slots[0].applies else 0
            return self._descend(known, ledger, first, work, programs, ahead or 0)
        finally:
            cache.release(known)

    def _descend(
        self,
        known: KnownClass,
        ledger: Ledger,
        level: int,
        work: Work,
        programs: np.ndarray,
        ahead: float,
    ) -> float:
        account, total, jobs = ledger[level], 0.0, self.context.jobs
        if len(programs) <= account.to_pass:
            account.to_pass -= len(programs)
            return self._pass_on(known, ledger, level, work, programs, ahead)
        (stage, terms, _), account.to_pass = self.slots[level], 0
        while True:
            if jobs > 1 and (threads := _threads_for(jobs, account, work, programs)) > 1:
                descend = partial(self._descend, known, ledger, level, work)
                ahead += len(programs) - len(programs) / threads
                shares = np.array_split(programs, threads)
                return total + share(jobs, [partial(descend, own, ahead) for own in shares])
            allowance = allow(terms, account, known, len(programs) + ahead) if terms else UNLIMITED
            turn, seconds = None, 0.0
            if not (terms and terms.is_brief):
                work.facts["is_begun"][programs[0]] = True
            if not allowance.owed and self.context.settings.time_limit is None:
                turn = stage.take_turn(known, work, programs, allowance)
            elif not allowance.owed:
                turn, seconds = self._take_timed_turn(stage, known, work, programs, allowance)
            if turn is None:
                tried = until_next_look(terms, account, known, allowance.owed)
                passed, programs = programs[:tried], programs[tried:]
                account.to_pass = min(tried - len(passed), int(LOOK_SHARE * account.passed))
            else:
                passed, programs, answers = self._judge(known, work, turn)
                tried, account.answers = len(turn.tried), account.answers + answers
                total += _charge(account, turn)
                if seconds and len(passed):  # They may have taken all of the turn.
                    charge(work, passed, seconds * (1 - len(passed) / tried))
            if len(passed):
                coming = (ahead + len(programs)) * len(passed) / tried
                total += self._pass_on(known, ledger, level, work, passed, coming)
            if not len(programs):
                return total
            self.context.pulse()
            stop_if_dismissed()

    def _take_timed_turn(
        self, stage: Stage, known: KnownClass, work: Work, programs: np.ndarray, funds: Allowance
    ) -> tuple[Turn | None, float]:
        left = seconds_left(self.context.settings, work, programs[:1]).item()
        budget = budget_for(left, known.problem.size)
        for_plan, for_turn, began = (
            min(funds.for_plan, budget),
            min(funds.for_turn, budget),
            clock.now(),
        )
        turn = stage.take_turn(
            known, work, programs, funds._replace(for_plan=for_plan, for_turn=for_turn)
        )
        seconds = clock.now() - began
        charge(work, turn.tried if turn and len(turn.tried) else programs[:1], seconds)
        return turn, seconds

    def _pass_on(
        self,
        known: KnownClass,
        ledger: Ledger,
        level: int,
        work: Work,
        programs: np.ndarray,
        ahead: float,
    ) -> float:
        below = known.next_levels.get(level) or self._find_next_level(known, level)
        effort, account = self._descend(known, ledger, below, work, programs, ahead), ledger[level]
        account.passed += len(programs)
        account.later_effort += effort
        account.paid_until = 0.0
        return effort

    def _find_next_level(self, known: KnownClass, level: int) -> int:
        below = level + 1
        while (applies := self.slots[below].applies) and not applies(known):
            below += 1
        known.next_levels[level] = below
        return below

    def _judge(
        self, known: KnownClass, work: Work, turn: Turn
    ) -> tuple[np.ndarray, np.ndarray, int]:
        """Return the programs to pass on, those for the stage's next turn, and the number ended."""
        tried, rest, offers = turn.tried, turn.rest, turn.offers
        if offers is None:
            return tried, rest, 0
        if known.constraints.separators and offers.is_accepted is None:
            is_accepted, _ = known.lazy_rows(self.context.counts).screen(offers.chosen)
            offers = offers._replace(is_accepted=is_accepted)
        if isinstance(turn.source, str):
            sources = self._sources[turn.source]
        else:
            sources = np.concatenate([self._sources[name] for name in turn.source])
        offered = tried[: len(offers.gap)]
        # Those whose penalties prove unavoidable start over, with these at face value.
        may_start_over = _sharpened(work, offered) if work.has_penalties else None
        passed = judge(known.constraints, work, offered, offers, sources, turn.ending)
        answers = len(offered) - len(passed)
        if may_start_over is not None and len(may_start_over):
            again = np.setdiff1d(may_start_over, _sharpened(work, offered))
            rest, passed = np.append(again, rest), passed[~np.isin(passed, again)]
        if len(offered) < len(tried):
            passed = np.append(passed, tried[len(offered) :])
        if offers.lp_calls:
            self.context.counts["lp_calls"] += offers.lp_calls
        if turn.learn is not None:
            for program in offered.tolist():
                if work.facts["status"][program] != OPEN:
                    turn.learn(known, work, program)
        return passed, rest, answers


def _charge(account: Account, turn: Turn) -> float:
    """Return all the effort of a turn. A plan that exists is paid for, whatever it has cost."""
    effort = TURN_EFFORT + turn.effort + (turn.offers.effort if turn.offers else 0)
    account.effort += effort
    if turn.planning and not len(turn.tried):
        account.wasted, account.paid_until = account.wasted + turn.planning, 0.0
    return effort + turn.planning


def _threads_for(jobs: int, account: Account, work: Work, programs: np.ndarray) -> int:
    effort, done = account.effort + account.later_effort, account.answers + account.passed
    return threads_for(jobs, effort, done, len(programs), work.chosen.shape[1])


def _sharpened(work: Work, programs: np.ndarray) -> np.ndarray:
    return programs[work.facts["is_sharpened"][programs]]
