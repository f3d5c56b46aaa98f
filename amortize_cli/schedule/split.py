"""Answering a class part by part. Each is a class of its own, so unlike programs share work."""

from __future__ import annotations

from contextvars import ContextVar
from dataclasses import dataclass

import numpy as np

from amortize_cli.base import clock
from amortize_cli.cache.context import Turn
from amortize_cli.cache.known import KnownClass
from amortize_cli.methods.table import SPECIALISTS
from amortize_cli.problem.limits import DROPPED, NO_LIMITS
from amortize_cli.problem.parts import Part, count_parts, split
from amortize_cli.problem.structure import Problem
from amortize_cli.problem.work import FEASIBLE, INFEASIBLE, OPEN, UNKNOWN, Offers, Work
from amortize_cli.proof.masks import unsharpen
from amortize_cli.proof.rounding import ROUNDOFF
from amortize_cli.proof.verdict import IF_FEASIBLE, are_within_gap
from amortize_cli.schedule import constants
from amortize_cli.schedule.deadlines import charge, overtime, seconds_left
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
        count, whole = len(programs), work.part(programs)
        pieces = [_piece_of(whole, part.variables) for part in parts]
        effort = self._solve_pieces(parts, pieces, whole, known.problem.groups.fixed == 1)
        gap, source = _total_gap(pieces, count), np.zeros(count, np.uint8)
        for piece in pieces:
            effort += constants.PART_EFFORT + constants.HANDLING_EFFORT * piece.chosen.size
            np.maximum(source, piece.facts["source"], out=source)
        # Each part has gone back to its stated scores if it had to.
        for program in programs[work.facts["is_sharpened"][programs]].tolist():
            unsharpen(work.objectives, work.sharpened, work.facts, program)
        names = source_names()
        return Offers(whole.chosen, gap, effort), [names[code] for code in source.tolist()]

    def _solve_pieces(
        self, parts: list[Part], pieces: list[Work], whole: Work, are_fixed_ones: np.ndarray
    ) -> float:
        """Leave the answers in `whole`.

        Parts share the time that is left, and each may stop within the gap of its own value. Those
        that this leaves unproven come again, if that was too little time or too wide a gap.
        """
        settings, everyone = self.scheduler.context.settings, np.arange(len(whole.facts))
        effort, whole.chosen[:] = 0.0, are_fixed_ones
        is_open, is_wanted = (
            np.ones((len(parts), len(everyone)), bool),
            np.ones(len(everyone), bool),
        )

        def shares() -> np.ndarray:
            return seconds_left(settings, whole, everyone) / np.maximum(is_open.sum(0), 1)

        while True:
            given, waiting = shares(), is_open.sum(0)
            for part, piece, own in zip(parts, pieces, is_open, strict=True):
                if len(programs := (own & is_wanted).nonzero()[0]):
                    effort += self._solve_piece(part, piece, whole, programs, waiting[programs])
                    status, waiting = piece.facts["status"], waiting - own
                    own[:] = (status == FEASIBLE) | (status == UNKNOWN)
                    is_wanted &= status != INFEASIBLE
                if settings.time_limit is not None:
                    # Even without time, thousands of parts take longer than one dive.
                    is_wanted &= seconds_left(settings, whole, everyone) > -overtime(settings) / 2
            is_wanted &= is_open.any(0)
            if not is_wanted.any():
                return effort
            is_wanted &= ~are_within_gap(whole, _total_gap(pieces, len(everyone)))
            was_loose = (pieces[0].facts["gap_share"] > 0) & (shares() > 0)
            is_wanted &= was_loose | (shares() > 2 * np.abs(given))
            for piece in pieces:
                piece.facts["gap_share"] = 0

    def _solve_piece(
        self, part: Part, piece: Work, whole: Work, programs: np.ndarray, waiting: np.ndarray
    ) -> float:
        """Each program's time is for so many `waiting` parts."""
        context, facts, began = self.scheduler.context, piece.facts, clock.now()
        facts["status"][programs] = OPEN
        if is_timed := context.settings.time_limit is not None:
            spared = seconds_left(context.settings, whole, programs) * (1 - 1 / waiting)
            facts["seconds"][programs] = before = whole.facts["seconds"][programs] + spared
        effort = self.scheduler.solve(part.constraints, piece, programs)
        context.pulse()
        if is_timed:
            whole.facts["seconds"][programs] += (spent := facts["seconds"][programs] - before)
            charge(whole, programs, max(clock.now() - began - spent.sum(), 0.0))
        whole.chosen[:, part.variables] = piece.chosen
        return effort


def _piece_of(whole: Work, variables: np.ndarray) -> Work:
    facts, stated = whole.facts.copy(), whole.objectives.take(variables, 1)
    # Errors add up over the parts, so they share the tolerance.
    facts["tolerance"] *= len(variables) / (whole.chosen.shape[1] + 1)
    facts["gap"], facts["has_answer"], facts["constant"] = np.inf, False, 0
    own, limits = whole.sharpened.take(variables, 1) if whole.has_penalties else stated, NO_LIMITS
    if len(whole.limits.starts):
        renumbered = np.full(whole.chosen.shape[1], DROPPED)
        renumbered[variables] = np.arange(len(variables))
        limits = whole.limits.of(np.arange(len(facts)), renumbered)
    return Work(stated, own, np.zeros(stated.shape, np.uint8), facts, limits)


def _total_gap(pieces: list[Work], count: int) -> np.ndarray:
    gap, is_infeasible = np.zeros(count), np.zeros(count, bool)
    with np.errstate(over="ignore"):  # Beside masks, inf is still a true limit.
        for piece in pieces:
            is_infeasible |= piece.facts["status"] == INFEASIBLE
            gap += np.where(is_infeasible, 0.0, piece.facts["gap"])
            gap += 2 * ROUNDOFF * np.abs(gap)
    return np.where(is_infeasible, -np.inf, gap)


def _keep_parts(known: KnownClass) -> list[Part]:
    # The smallest go first, so that the time which they leave goes to the largest.
    parts = sorted(split(known.problem) or [], key=lambda part: part.constraints.size)
    problems = [Problem(part.constraints) for part in parts]
    is_served = any(one.likely_cost(part) for part in problems for one in SPECIALISTS)
    largest = max((part.variables for part in problems), default=0)
    is_nearly_all = largest > constants.NEARLY_ALL * known.problem.variables
    if known.programs_seen > 1 and is_nearly_all and not is_served:
        parts = []
    known.keep("has a specialist", is_served, 0)
    known.next_levels.clear()
    return known.keep("parts", parts, sum(part.constraints.nbytes for part in parts))
