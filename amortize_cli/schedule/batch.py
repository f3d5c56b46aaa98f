"""Programs of many classes: sorted into a matrix for each, and back into input order afterwards."""

from __future__ import annotations

import itertools
import time
from bisect import bisect_right
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from amortize_cli.base.scratch import borrowed_floats, untouched_floats
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.envelope import Envelope
from amortize_cli.problem.faults import Faults
from amortize_cli.problem.limits import NO_LIMITS, Limits
from amortize_cli.problem.sentences import Sentences
from amortize_cli.problem.work import FACTS, FEASIBLE, OPEN, Work
from amortize_cli.proof.masks import sharpened_copy
from amortize_cli.proof.rounding import MAX_PIECES
from amortize_cli.schedule import gathering
from amortize_cli.schedule.bounded import Bounded
from amortize_cli.schedule.engine import Engine
from amortize_cli.schedule.gathering import NO_CLASS
from amortize_cli.schedule.matrix import (
    block_scores,
    objective_fault,
    values_and_bounds,
)
from amortize_cli.schedule.sentences import is_searched, search
from amortize_cli.schedule.sharing import threads_for, work_through
from amortize_cli.structures.base import Structure


class Programs(NamedTuple):
    """Programs in input order. Rows of NO_CLASS are left alone."""

    values: np.ndarray  # all objectives end to end, float32 or float64
    offsets: np.ndarray
    signs: np.ndarray  # 1.0 to maximise, -1.0 to minimise
    constants: np.ndarray
    keys: np.ndarray
    class_of: np.ndarray
    locks: Limits = NO_LIMITS


class Answers(NamedTuple):
    """Answers in input order. `value` and `bound` are NaN where there is none.

    For the k best there is an entry for each program and rank, and every row has a first.
    """

    status: np.ndarray
    source: np.ndarray
    value: np.ndarray
    bound: np.ndarray
    active_offsets: np.ndarray
    active: np.ndarray
    row: np.ndarray | None = None
    rank: np.ndarray | None = None  # from 1

    def firsts(self) -> Answers:
        """Return one answer for each row: its best."""
        if self.rank is None:
            return self
        is_first, counts = self.rank == 1, np.diff(self.active_offsets)
        offsets = np.cumsum(np.append(0, counts[is_first]), dtype=np.int32)
        active = self.active[: self.active_offsets[-1]][is_first.repeat(counts)]
        status, source, value, bound = (column[is_first] for column in self[:4])
        return Answers(status, source, value, bound, offsets, active)


class Shared(NamedTuple):
    """The programs of a class that is an envelope."""

    rows: np.ndarray  # ascending
    bounded: Bounded  # in that order


class InHand(NamedTuple):
    """A program that is being worked on."""

    row: int
    objective: np.ndarray
    chosen: np.ndarray
    facts: np.void


class Sample(NamedTuple):
    """One program on its own, to be maximised."""

    constraints: Constraints
    objective: np.ndarray
    locks: Limits = NO_LIMITS
    alone: Bounded | None = None  # if it would go to an envelope first


class _Block(NamedTuple):
    """Programs that follow each other in the order of classes, with their scores end to end."""

    rows: np.ndarray
    starts: np.ndarray
    objectives: np.ndarray
    chosen: np.ndarray
    facts: np.ndarray


class Batch:
    def __init__(
        self,
        programs: Programs,
        classes: list[Constraints],
        shared: dict[int, Shared] | None = None,
    ) -> None:
        self._programs, self._classes, self._shared = programs, classes, shared or {}
        self._begun: dict[int, float] = {}
        values, offsets, signs, _, _, class_of, _ = programs
        invalid = gathering.invalid_programs(values, offsets, signs, class_of)
        self.faults: Faults = {
            row: objective_fault(values[offsets[row] : offsets[row + 1]], signs[row])
            for row in invalid.tolist()
        }
        if self.faults:
            class_of = class_of.copy()
            class_of[invalid] = NO_CLASS
        self._sort(class_of)
        self._open_blocks: dict[int, _Block] = {}
        self._pieces = np.empty(MAX_PIECES)
        # By row: the status and source, the value and bound, and the start and number of its ones.
        self._codes = np.zeros((2, len(signs)), np.uint8)
        self._figures = np.full((2, len(signs)), np.nan)
        self._places = np.zeros((2, len(signs)), np.int32)
        self._ones, self._listed = (
            untouched_floats(self._starts.item(-1) // 2 + 1).view(np.int32),
            0,
        )

    def solve(self, engine: Engine) -> None:
        """Answer every valid program. If the engine's pulse raises, those done so far stand."""
        self._search(engine)
        solve_block = partial(self._solve_block, engine)
        work_through(engine.context.jobs, solve_block, 0, len(self._order))
        if self._shared:
            self._sort_what_envelopes_left()
            work_through(engine.context.jobs, solve_block, 0, len(self._order))

    def _sort_what_envelopes_left(self) -> None:
        class_of = np.full(len(self._class_of), NO_CLASS)
        for owner, (rows, bounded) in self._shared.items():
            is_left = (self._codes[0, rows] == OPEN) & (self._class_of[rows] == owner)
            for own, some in bounded.own_classes(is_left.nonzero()[0]):
                class_of[rows[some]] = len(self._classes)
                self._classes.append(own)
        self._sort(class_of)

    def _sort(self, class_of: np.ndarray) -> None:
        offsets, self._class_of = self._programs.offsets, class_of
        self._order, self._starts, starts = gathering.sort_by_class(
            offsets, class_of, len(self._classes)
        )
        self._class_starts: list[int] = starts.tolist()

    def _search(self, engine: Engine) -> None:
        """Answer the programs of bare structures, and leave only the others in their classes."""
        by_structure: dict[Structure, np.ndarray] = {}  # the length of each class, or -1
        for owner, own in enumerate(self._classes):
            if is_searched(own, engine):
                if (lengths := by_structure.get(own.structure)) is None:
                    lengths = by_structure[own.structure] = np.full(len(self._classes) + 1, -1)
                lengths[owner] = own.length
        for structure, lengths in by_structure.items():
            rows = (lengths[self._class_of] >= 0).nonzero()[0]
            values, offsets, signs, constants, _, _, locks = self._programs
            words = lengths[self._class_of[rows]]
            places, picks = words.cumsum() - words, np.empty(words.sum(), np.int64)
            asked = offsets[rows], words, places, picks, signs[rows], constants[rows]
            found = Sentences.of(values, *asked)
            search(engine, structure, found.locked(locks.of(rows), np.diff(offsets)[rows]))
            noted = self._codes, self._figures, self._places, self._ones
            self._listed = gathering.collect_picks(rows, offsets, *noted, self._listed, *found)
        if by_structure:
            self._sort(np.where(self._codes[0] == OPEN, self._class_of, NO_CLASS))

    def _solve_block(self, engine: Engine, first: int, stop: int) -> tuple[int, int]:
        origin = self._starts.item(first)
        size = block_scores(self._starts.item(first + 1) - origin)
        end = min(int(self._starts.searchsorted(origin + size)), stop)
        starts, count = self._starts[first : end + 1] - origin, end - first
        scores, words = starts.item(-1), FACTS.itemsize // 8 * count
        with borrowed_floats("block", words + scores + scores // 8 + 1) as room:
            facts, objectives = room[:words].view(FACTS), room[words : words + scores]
            room[:words] = room[words + scores :] = 0
            chosen = room[words + scores :].view(np.uint8)
            block = _Block(self._order[first:end], starts, objectives, chosen, facts)
            self._open_blocks[first] = block
            try:
                count, threads = self._solve_classes(engine, block, first, stop)
            finally:
                del self._open_blocks[first]
                self._listed = self._collect(block, count, self._listed)
        return first + count, threads

    def _solve_classes(
        self, engine: Engine, block: _Block, first: int, stop: int
    ) -> tuple[int, int]:
        """Solve the block up to where more threads should share the rest. Return both numbers."""
        (rows, starts, objectives, chosen, facts), class_starts = block, self._class_starts
        values, offsets, signs, constants, keys, _, locks = self._programs
        sharpened, done, threads = objectives, 0, 1
        if gathering.gather(
            values, offsets, signs, constants, keys, rows, starts, objectives, facts
        ):
            sharpened = sharpened_copy(objectives, starts, facts)
        while done < len(rows) and threads == 1:
            owner = bisect_right(class_starts, first + done) - 1
            constraints, class_stop = self._classes[owner], class_starts[owner + 1] - first
            last, at = min(class_stop, len(rows)), starts.item(done)
            shape = last - done, constraints.variables
            scores = slice(at, at + shape[0] * shape[1])
            stated = objectives[scores].reshape(shape)
            own = stated if sharpened is objectives else sharpened[scores].reshape(shape)
            limits = locks.of(rows[done:last]) if len(locks.starts) else locks
            if isinstance(constraints, Envelope):
                all_rows, bounded = self._shared[owner]
                some = bounded.part(all_rows.searchsorted(rows[done:last]))
                limits = constraints.limits_for(some.lower, some.upper, limits)
            work = Work(stated, own, chosen[scores].reshape(shape), facts[done:last], limits)
            effort = engine.solve(constraints, work, ahead=class_stop - last)
            engine.context.pulse()
            threads = threads_for(
                engine.context.jobs, effort, shape[0], stop - first - last, shape[1]
            )
            done = last
        return done, threads

    def _collect(self, block: _Block, count: int, listed: int) -> int:
        """Note a block's first answers while they are in the cache. Return where their ones end."""
        signs, constants = self._programs.signs, self._programs.constants
        found = self._codes, self._figures, self._places, self._ones, self._pieces
        return gathering.collect(count, *block, signs, constants, *found, listed)

    def count_sharing(self) -> int:
        """The programs that go to an envelope first."""
        return sum(len(own.rows) for own in self._shared.values())

    def count_answered(self) -> int:
        done = self._codes[0].copy()
        for block in self._open_blocks.values():
            done[block.rows] = block.facts["status"]
        return int(np.count_nonzero(done))

    def sample(self, row: int) -> Sample | None:
        values, offsets, signs, _, _, class_of, locks = self._programs
        if class_of[row] == NO_CLASS or row in self.faults:
            return None
        objective = signs[row] * values[offsets[row] : offsets[row + 1]].astype(np.float64)
        own_locks = locks.of(np.array([row]))
        if (shared := self._shared.get(class_of.item(row))) is None:
            return Sample(self._classes[class_of[row]], objective, own_locks)
        alone = shared.bounded.part(shared.rows.searchsorted([row]))
        return Sample(alone.own_class(0), objective, own_locks, alone)

    def slow_programs(self, seconds: float) -> list[tuple[int, float, float, float]]:
        """Those in hand for so long, by the calls of this: row, time, best value and bound."""
        now, slow = time.monotonic(), []
        in_hand = list(self._in_hand())
        self._begun = {own.row: self._begun.get(own.row, now) for own in in_hand}
        for row, objective, chosen, facts in in_hand:
            if (taken := now - self._begun[row]) >= seconds:
                own, sign = np.array([facts], FACTS), self._programs.signs.item(row)
                own["status"] = FEASIBLE
                if not facts["has_answer"] and len(self._programs.locks.own(row)):
                    own["gap"] = np.inf  # It is under the scores that hold the locks.
                work = Work(objective[None], objective[None], chosen[None], own)
                value, bound = values_and_bounds(sign, work, self._programs.constants[[row]])[:, 0]
                value, bound = (
                    value if facts["has_answer"] else np.nan,
                    bound if abs(bound) < np.inf else np.nan,
                )
                slow.append((row, taken, float(value), float(bound)))
        return slow

    def _in_hand(self) -> Iterator[InHand]:
        for rows, starts, objectives, chosen, facts in self._open_blocks.values():
            for at in (facts["is_begun"] & (facts["status"] == OPEN)).nonzero()[0].tolist():
                own = slice(*starts[at : at + 2])
                yield InHand(rows.item(at), objectives[own], chosen[own], facts[at])

    def keys_by_class(self) -> Iterator[tuple[Constraints, np.ndarray]]:
        """Yield each class that has valid programs, with their keys."""
        spans = itertools.pairwise(self._class_starts)
        for owner, (first, last) in enumerate(spans):
            rows = self._order[first:last]
            if shared := self._shared.get(owner):
                for own, some in shared.bounded.own_classes(shared.rows.searchsorted(rows)):
                    yield own, self._programs.keys[shared.rows[some]]
            elif first < last:
                yield self._classes[owner], self._programs.keys[rows]

    def answers(self) -> Answers:
        """What has been answered so far, valid until more is. The others have the status OPEN."""
        listed = self._listed
        for block in self._open_blocks.values():
            listed = self._collect(block, len(block.rows), listed)
        (status, source), (value, bound) = self._codes.copy(), self._figures
        return Answers(
            status, source, value, bound, *gathering.in_input_order(self._places, self._ones)
        )
