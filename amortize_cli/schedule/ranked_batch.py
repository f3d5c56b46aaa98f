"""A batch whose programs each get their k best answers."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from amortize_cli.cache.origins import ranges
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.faults import Fault
from amortize_cli.problem.work import FEASIBLE, OPEN, OPTIMAL, Work
from amortize_cli.proof.ranks import Ranks
from amortize_cli.schedule.batch import Answers, Batch, InHand, Programs
from amortize_cli.schedule.engine import Engine
from amortize_cli.schedule.gathering import NO_CLASS
from amortize_cli.schedule.ranked import Ranked, rank_matrix, ranked_at_once, too_many, with_values
from amortize_cli.schedule.sharing import threads_for, work_through


class _Entries(NamedTuple):
    """One for each program and rank."""

    status: np.ndarray
    source: np.ndarray
    value: np.ndarray
    bound: np.ndarray
    ones: np.ndarray  # the number of each
    active: np.ndarray
    row: np.ndarray
    rank: np.ndarray


class RankedBatch(Batch):
    def __init__(
        self, programs: Programs, classes: list[Constraints], k: int, distance: int
    ) -> None:
        super().__init__(programs, classes)
        self._k, self._distance = k, distance
        self._found: list[_Entries] = []
        self._in_progress: dict[int, tuple[np.ndarray, Work, Ranks]] = {}
        for owner, own in enumerate(classes):
            if problem := too_many(k, own.variables):
                is_own = self._class_of == owner
                self.faults |= dict.fromkeys(
                    is_own.nonzero()[0].tolist(), Fault("objective", problem)
                )
                self._sort(np.where(is_own, NO_CLASS, self._class_of))

    def solve(self, engine: Engine) -> None:
        work_through(engine.context.jobs, partial(self._rank_block, engine), 0, len(self._order))

    def _rank_block(self, engine: Engine, first: int, stop: int) -> tuple[int, int]:
        owner = self._class_of.item(self._order[first])
        constraints, programs, jobs = self._classes[owner], self._programs, engine.context.jobs
        most = ranked_at_once(self._k, constraints.variables)
        # The first few show soon whether the others are worth more threads.
        most = most if jobs == 1 else min(most, first + 1, (stop - first) // jobs + 1)
        end = min(self._class_starts[owner + 1], first + most, stop)
        rows = self._order[first:end]
        matrix = programs.values[programs.offsets[rows, None] + np.arange(constraints.variables)]

        def watch(some: np.ndarray, work: Work, ranks: Ranks) -> None:
            work.facts["key"] = programs.keys[rows[some]]
            self._in_progress[first] = rows[some], work, ranks

        asked = programs.signs[rows], programs.constants[rows], self._k, self._distance
        found, effort = rank_matrix(
            engine, constraints, matrix, *asked, programs.locks.of(rows), watch
        )
        self._found.append(_entries(rows, found))
        self._in_progress.pop(first, None)
        engine.context.pulse()
        return end, threads_for(jobs, effort, len(rows), stop - end, constraints.variables)

    def count_answered(self) -> int:
        in_progress = sum(int(ranks.is_done.sum()) for _, _, ranks in self._in_progress.values())
        return in_progress + sum(int((own.rank == 1).sum()) for own in self._found)

    def _in_hand(self) -> Iterator[InHand]:
        for rows, work, ranks in self._in_progress.values():
            is_begun = work.facts["is_begun"] | ranks.facts["is_begun"][:, 0]
            for at in (is_begun & ~ranks.is_done).nonzero()[0].tolist():
                facts = ranks.facts[at, 0]
                yield InHand(rows.item(at), work.objectives[at], ranks.chosen[at, 0], facts)

    def answers(self) -> Answers:
        programs, found = self._programs, list(self._found)
        for rows, work, ranks in self._in_progress.values():
            own = rows[done := ranks.is_done.nonzero()[0]]
            figured = (
                programs.signs[own],
                programs.constants[own],
                work.part(done),
                ranks.part(done),
            )
            found.append(_entries(own, with_values(*figured)))
        is_open = np.ones(len(programs.signs), bool)
        for entries in found:
            is_open[entries.row] = False
        codes, none = np.full(count := int(is_open.sum()), OPEN, np.uint8), np.full(count, np.nan)
        ones, rank = np.zeros(count, np.int64), np.ones(count, np.int32)
        unanswered = _Entries(codes, codes, none, none, ones, rank[:0], is_open.nonzero()[0], rank)
        all_ = _Entries(*map(np.concatenate, zip(*found, unanswered, strict=True)))
        order, starts = all_.row.argsort(kind="stable"), all_.ones.cumsum() - all_.ones
        offsets = np.cumsum(np.append(0, all_.ones[order]), dtype=np.int32)
        active = all_.active[ranges(starts[order], all_.ones[order])]
        figures = (column[order] for column in all_[:4])
        return Answers(*figures, offsets, active, all_.row[order], all_.rank[order])  # type: ignore[call-arg]


def _entries(rows: np.ndarray, found: Ranked) -> _Entries:
    programs, ranks = (found.facts["status"] != OPEN).nonzero()
    facts, chosen = found.facts[programs, ranks], found.chosen[programs, ranks]
    chosen[(facts["status"] != OPTIMAL) & (facts["status"] != FEASIBLE)] = 0
    owners, active = np.divmod(np.flatnonzero(chosen.view(bool)), max(chosen.shape[1], 1))
    ones, (value, bound) = (
        np.bincount(owners, minlength=len(facts)),
        found.figures[:, programs, ranks],
    )
    places = rows[programs], (ranks + 1).astype(np.int32)
    return _Entries(
        facts["status"], facts["source"], value, bound, ones, active.astype(np.int32), *places
    )
