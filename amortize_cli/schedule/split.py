"""Answering a class part by part. Each is a class of its own, so unlike programs share work."""

from __future__ import annotations

from contextvars import ContextVar
from dataclasses import dataclass

import numpy as np

from amortize_cli.cache.context import Turn
from amortize_cli.cache.known import KnownClass
from amortize_cli.methods.table import SPECIALISTS
from amortize_cli.problem.parts import Part, count_parts, split
from amortize_cli.problem.structure import Problem
from amortize_cli.problem.work import INFEASIBLE, Offers, Work
from amortize_cli.proof.masks import unsharpen
from amortize_cli.proof.rounding import ROUNDOFF
from amortize_cli.proof.verdict import IF_FEASIBLE
from amortize_cli.schedule import constants
from amortize_cli.schedule.funds import Allowance
from amortize_cli.schedule.scheduler import Scheduler
from amortize_cli.schedule.sources import source_names

_depth = ContextVar("splits", default=0)


@dataclass
class Split:
    scheduler: Scheduler
    needs_specialist: bool = False

    def applies(self, known: KnownClass) -> bool:
        return known.kept("has a specialist", True) and count_parts(known.problem) > 1

    def take_turn(
        self, known: KnownClass, work: Work, programs: np.ndarray, allowance: Allowance
    ) -> Turn | None:
        if (parts := known.kept("parts")) is None:
            effort = constants.PART_EFFORT * count_parts(known.problem)
            if self.needs_specialist and allowance.for_plan < effort:
                return None
            parts = _keep_parts(known)
        if self.needs_specialist and not known.kept("has a specialist"):
            parts = []
        if not parts or _depth.get() == constants.MAX_SPLITS:
            return Turn(programs, programs[:0])
        # A program ends only when all its parts have, so an interruption loses a whole turn.
        count = known.kept("programs in parts", constants.FIRST_PASSED)
        some, counts = programs[:count], self.scheduler.context.counts
        outer = _depth.set(_depth.get() + 1)
        try:
            offers, sources = self._answer_in_parts(known, parts, work, some)
        finally:
            _depth.reset(outer)
        affordable = int(constants.MAX_BUDGET * len(some) / (offers.effort + 1))
        known.keep("programs in parts", min(constants.PASSED_GROWTH * count, affordable + 1), 0)
        counts["decomposed"] += 0 if _depth.get() else len(some)
        return Turn(some, programs[count:], offers, sources, IF_FEASIBLE)

    def _answer_in_parts(
        self, known: KnownClass, parts: list[Part], work: Work, programs: np.ndarray
    ) -> tuple[Offers, list[str]]:
        count, objectives, sharpened = len(programs), work.objectives, work.sharpened
        chosen = np.tile((known.problem.groups.fixed == 1).astype(np.uint8), (count, 1))
        gap, source, effort = np.zeros(count), np.zeros(count, np.uint8), 0.0
        possible = np.arange(count)
        for variables, constraints in parts:
            facts, cells = work.facts[programs], np.ix_(programs, variables)
            # Errors add up over the parts, so they share the tolerance.
            facts["tolerance"] *= len(variables) / (known.problem.variables + 1)
            facts["gap"], facts["has_answer"] = np.inf, False
            stated = objectives[cells]
            own = sharpened[cells] if work.has_penalties else stated
            piece = Work(stated, own, np.zeros(stated.shape, np.uint8), facts)
            if len(possible):
                effort += self.scheduler.solve(constraints, piece, possible)
            chosen[:, variables] = piece.chosen
            effort += constants.PART_EFFORT + constants.HANDLING_EFFORT * stated.size
            with np.errstate(over="ignore"):  # Beside masks, inf is still a true limit.
                gap[possible] += facts["gap"][possible]
                gap += 2 * ROUNDOFF * np.abs(gap)
            np.maximum(source, facts["source"], out=source)
            possible = possible[facts["status"][possible] != INFEASIBLE]
        gaps = np.full(count, -np.inf)
        gaps[possible] = gap[possible]
        # Each part has gone back to its stated scores if it had to.
        for program in programs[work.facts["is_sharpened"][programs]].tolist():
            unsharpen(objectives, sharpened, work.facts, program)
        names = source_names()
        return Offers(chosen, gaps, effort), [names[code] for code in source.tolist()]


def _keep_parts(known: KnownClass) -> list[Part]:
    parts = split(known.problem) or []
    problems = [Problem(part.constraints) for part in parts]
    is_served = any(one.likely_cost(part) for part in problems for one in SPECIALISTS)
    largest = max((part.variables for part in problems), default=0)
    is_nearly_all = largest > constants.NEARLY_ALL * known.problem.variables
    if known.programs_seen > 1 and is_nearly_all and not is_served:
        parts = []
    known.keep("has a specialist", is_served, 0)
    known.next_levels.clear()
    return known.keep("parts", parts, sum(part.constraints.nbytes for part in parts))
