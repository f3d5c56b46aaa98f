"""Sending programs down a list of stages. Only the scheduler charges, judges and names sources."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from amortize_cli.base.crew import share, stop_if_dismissed
from amortize_cli.cache.context import Context, Turn
from amortize_cli.cache.known import Account, KnownClass, Ledger
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.work import OPEN, Work
from amortize_cli.proof.verdict import judge
from amortize_cli.schedule.constants import TURN_EFFORT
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
    """The first stage applies to every class, and the last must end every program that it tries."""

    def __init__(self, context: Context, slots: Sequence[Slot] = ()) -> None:
        self.context, self.slots = context, list(slots)
        names = enumerate(source_names())
        self._sources = {name: np.full(1, code, np.uint8) for code, name in names}
        # Classes that have had one program may never recur, so those of a size share a ledger.
        self._newcomers: defaultdict[int, Ledger] = defaultdict(lambda: defaultdict(Account))

    def solve(
        self, constraints: Constraints, work: Work, programs: np.ndarray, ahead: float = 0
    ) -> float:
        """End the open `programs`, and return the effort. `ahead` more are likely to follow."""
        cache = self.context.cache
        known = cache.acquire(constraints, len(programs))
        ledger = known.ledger
        if known.programs_seen + ahead <= 1:
            ledger = self._newcomers[known.problem.size.bit_length()]
        try:
            return self._descend(known, ledger, 0, work, programs, ahead)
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
        (stage, terms, _), account, total = self.slots[level], ledger[level], 0.0
        while True:
            if (jobs := self.context.jobs) > 1:
                spent, seen = (
                    account.effort + account.later_effort,
                    account.answers + account.passed,
                )
                if (threads := threads_for(jobs, spent, seen, len(programs))) > 1:
                    descend = partial(self._descend, known, ledger, level, work)
                    ahead += len(programs) - len(programs) / threads
                    shares = np.array_split(programs, threads)
                    return total + share(jobs, [partial(descend, own, ahead) for own in shares])
            allowance = allow(terms, account, known, len(programs) + ahead) if terms else UNLIMITED
            turn = None if allowance.owed else stage.take_turn(known, work, programs, allowance)
            if turn is None:
                tried = until_next_look(terms, account, known, allowance.owed)
                passed, programs = programs[:tried], programs[tried:]
            else:
                passed, programs, answers = self._judge(known, work, turn)
                effort, tried = (
                    turn.effort + (turn.offers.effort if turn.offers else 0),
                    len(turn.tried),
                )
                account.answers += answers
                account.effort += effort
                total += effort + TURN_EFFORT
            if len(passed):
                coming = (ahead + len(programs)) * len(passed) / tried
                below = known.next_levels.get(level) or self._find_next_level(known, level)
                later = self._descend(known, ledger, below, work, passed, coming)
                account.passed += len(passed)
                account.later_effort += later
                total += later
            if not len(programs):
                return total
            self.context.pulse()
            stop_if_dismissed()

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
        if isinstance(turn.source, str):
            sources = self._sources[turn.source]
        else:
            sources = np.concatenate([self._sources[name] for name in turn.source])
        offered = tried[: len(offers.gap)]
        # Those whose penalties prove unavoidable start over, with these at face value.
        may_start_over = _sharpened(work, offered) if work.has_penalties else None
        passed = judge(known.constraints, work, offered, offers, sources, turn.ending)
        answers = len(offered) - len(passed)
        if may_start_over is not None:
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


def _sharpened(work: Work, programs: np.ndarray) -> np.ndarray:
    return programs[work.facts["is_sharpened"][programs]]
