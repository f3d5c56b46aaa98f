"""The engine that the Python API and the command line both drive."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from amortize_cli.base import clock
from amortize_cli.base.machine_code.building import expect
from amortize_cli.base.settings import DEFAULT_MEMORY_MIB, Settings
from amortize_cli.cache.context import Context
from amortize_cli.cache.memory import Cache
from amortize_cli.methods.by_words import MAX_SAVINGS
from amortize_cli.methods.solver.protocol import Solver
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.work import Work
from amortize_cli.proof.locks import restate_bounds, with_locks_scored
from amortize_cli.proof.ranks import Ranks
from amortize_cli.reuse.learn import Learner
from amortize_cli.schedule.first_run import USUAL_KERNELS
from amortize_cli.schedule.ranking import Ranking
from amortize_cli.schedule.scheduler import Scheduler
from amortize_cli.schedule.schemes import SCHEMES, for_envelopes
from amortize_cli.structures.base import Structured

if TYPE_CHECKING:
    from amortize_cli.cache.view import Access


@dataclass
class Searched:
    """What the search of one structure has done."""

    lengths: set[int] = field(default_factory=set)
    savings: float = MAX_SAVINGS


class Engine:
    """One scheme over one cache. It takes one caller at a time, who may share it with a crew."""

    def __init__(
        self,
        settings: Settings,
        cache: Path | None = None,
        read_only: bool = False,
        solver: Solver | None = None,
        memory: int = DEFAULT_MEMORY_MIB << 20,
        warming: bool = False,
        access: Access | None = None,
        jobs: int = 1,
    ) -> None:
        view = None
        if cache is not None and settings.scheme != "baseline":
            with clock.paused():
                from amortize_cli.cache.view import View
            view = View(cache, read_only, access)
        if warming:
            settings = replace(settings, classes="key")
        self.cache = Cache(view, memory)
        self.context = Context(settings, self.cache, solver, jobs)
        self._scheduler = SCHEMES["auto" if warming else settings.scheme](self.context)
        # Pruning within each key alone leaves a warmed cache complete for `--classes key` too.
        self._warmer = Learner(self.context) if warming else None
        # The other schemes are measurements, in which every program meets its own class.
        self.takes_short_cuts = settings.scheme == "auto" and not warming
        if self.takes_short_cuts:
            expect(USUAL_KERNELS)
        self.searched: defaultdict[bytes, Searched] = defaultdict(Searched)  # by digest
        self.effort = 0.0  # of all solves so far

    def solve(self, constraints: Constraints, work: Work, ahead: int | None = None) -> float:
        """End every program, and return the effort. `ahead` more follow, if that is known.

        If the context's pulse raises, those ended so far stand. An envelope may leave some open.
        """
        if not len(work.facts):
            return 0.0
        self._begin(constraints, work)
        effort = self._solve(constraints, work, ahead)
        self.effort += effort
        return effort

    def rank(self, constraints: Constraints, work: Work, ranks: Ranks) -> float:
        """Find several answers to each program, and return the effort."""
        if not len(work.facts):
            return 0.0
        self._begin(constraints, work)
        known = self.cache.acquire(constraints, 2)  # Its lists are worth keeping.
        try:
            return Ranking(self.context, self._solve, self.takes_short_cuts).rank(
                known, work, ranks
            )
        finally:
            self.cache.release(known)

    def _begin(self, constraints: Constraints, work: Work) -> None:
        if constraints not in self.cache and not self._is_counted(constraints):
            self.context.counts["classes"] += 1
        if gap := self.context.settings.gap:
            work.facts["gap_share"] = gap

    def _solve(self, constraints: Constraints, work: Work, ahead: int | None = None) -> float:
        programs, has_limits = np.arange(len(work.facts)), len(work.limits.starts) > 0
        scheduler = self._for_envelopes if constraints.open_rows else self._scheduler
        if not self._warmer and not has_limits:
            return scheduler.solve(constraints, work, programs, ahead)
        known = self.cache.acquire(constraints, 0)
        try:
            scored = with_locks_scored(known.problem.packed_groups, work) if has_limits else work
            effort = scheduler.solve(constraints, scored, programs, ahead)
            if has_limits:
                restate_bounds(work, scored)
            for program in programs.tolist() if self._warmer else ():
                self._warmer.learn_unless_implied(known, work, program)  # type: ignore[union-attr]
            return effort
        finally:
            self.cache.release(known)

    @cached_property
    def _for_envelopes(self) -> Scheduler:
        return for_envelopes(self.context)

    def _is_counted(self, constraints: Constraints) -> bool:
        if not isinstance(constraints, Structured) or not constraints.is_bare:
            return False
        return constraints.length in self.searched[constraints.structure.digest].lengths
