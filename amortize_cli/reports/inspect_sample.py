"""A uniform sample of a corpus that fits in memory, and solving as much of it as time allows."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from amortize_cli.base import clock
from amortize_cli.base.settings import Settings
from amortize_cli.formats.corpus.decode import Rows
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.limits import Limits
from amortize_cli.schedule.batch import Batch, Programs, Sample, Shared
from amortize_cli.schedule.engine import Engine
from amortize_cli.structures.base import Structured

SAMPLE_BYTES = 128 << 20
ROW_OVERHEAD_BYTES = 300
ENGINE_BYTES = 128 << 20
# Each round is this share of all before it: little is lost when time runs out during one.
ROUND_GROWTH = 0.3
MAX_ROUND_ROWS = 4096
# One program may take this share of the time, so that a very hard one does not take it all.
SOLVE_SHARE = 0.25


class Reservoir:
    """Gives each row a random rank, and keeps the highest-ranked rows that fit."""

    def __init__(self, size: int, seed: int, max_bytes: int = SAMPLE_BYTES) -> None:
        self._size, self._bytes_left = size, max_bytes
        self._rng = np.random.default_rng(seed)
        self._heap: list[tuple[float, int, Sample]] = []
        self._classes: dict[bytes, Constraints] = {}
        self._members: Counter[bytes] = Counter()
        # Once a row has been dropped, admitting a lower rank would favour the later rows.
        self._floor = -1.0 if size else 1.0

    def offer(self, rows: Rows, batch: Batch) -> None:
        ranks = self._rng.random(len(rows))
        for row in np.flatnonzero(ranks > self._floor).tolist():
            if row not in rows.faults and (sample := batch.sample(row)):
                self._admit(float(ranks[row]), rows.first_row + row, sample)

    def shuffled(self) -> list[Sample]:
        """Return the sample in an order that makes any first few of it a uniform sample too."""
        return [sample for _, _, sample in sorted(self._heap, reverse=True)]

    def _admit(self, rank: float, row: int, sample: Sample) -> None:
        if rank <= self._floor:
            return
        shared = self._classes.setdefault(sample.constraints.fingerprint, sample.constraints)
        heapq.heappush(self._heap, (rank, row, sample._replace(constraints=shared)))
        self._count(sample, 1)
        while len(self._heap) > (self._size if self._bytes_left >= 0 else 1):
            self._floor, _, dropped = heapq.heappop(self._heap)
            self._count(dropped, -1)

    def _count(self, sample: Sample, change: int) -> None:
        constraints, nbytes = sample.constraints, sample.objective.nbytes + ROW_OVERHEAD_BYTES
        name = constraints.fingerprint
        before = self._members[name]
        self._members[name] += change
        is_only_member = not (before and self._members[name])
        self._bytes_left -= change * (nbytes + is_only_member * _held_bytes(constraints))
        if not self._members[name]:
            del self._members[name], self._classes[name]


def _held_bytes(constraints: Constraints) -> int:
    """To ask a structure for its size would build its matrix, which its search never needs."""
    if not isinstance(constraints, Structured):
        return constraints.nbytes
    return ROW_OVERHEAD_BYTES + (constraints.own_rows.nbytes if constraints.own_rows else 0)


class Solved(NamedTuple):
    """One entry for each program that was attempted."""

    sizes: np.ndarray
    classes: np.ndarray
    active_offsets: np.ndarray
    active: np.ndarray
    status: np.ndarray
    source: np.ndarray
    decomposed: int  # how many of them were answered in independent parts
    seconds: float


class _OutOfTime(Exception):
    pass


def solve_within(
    samples: list[Sample], seconds: float, progress: Callable[[int], object]
) -> Solved:
    """Solve with `auto` in rounds. An unfinished round is dropped: its easy rows came first."""
    engine = Engine(Settings(time_limit=SOLVE_SHARE * seconds), memory=ENGINE_BYTES)
    deadline, done, decomposed = clock.now() + seconds, 0, 0
    ones, status, source = np.zeros((3, len(samples)), int)
    active = [np.zeros(0, np.int32)]

    def pulse() -> None:
        if clock.now() > deadline:
            raise _OutOfTime

    engine.context.pulse, spent = pulse, 0.0
    with suppress(_OutOfTime):
        while done < len(samples):
            pulse()
            here = slice(done, done + min(int(ROUND_GROWTH * done) + 1, MAX_ROUND_ROWS))
            batch, started = _batch(samples[here]), clock.now()
            batch.solve(engine)
            answers = batch.answers()
            spent += clock.now() - started
            ones[here] = np.diff(answers.active_offsets)
            active.append(answers.active[: answers.active_offsets[-1]].copy())
            status[here], source[here] = answers.status, answers.source
            done += len(answers.status)
            decomposed = min(engine.context.counts["decomposed"], done)
            progress(len(answers.status))
    sizes = np.array([sample.constraints.variables for sample in samples[:done]], np.int64)
    _, classes = _numbered(samples[:done])
    lists = np.append(0, ones[:done].cumsum()), np.concatenate(active)
    return Solved(sizes, classes, *lists, status[:done], source[:done], decomposed, spent)


def _numbered(samples: list[Sample]) -> tuple[list[Constraints], np.ndarray]:
    """Return the classes, and each sample's number among them. Equal classes are one object."""
    numbers: dict[Constraints, int] = {}
    class_of = [numbers.setdefault(sample.constraints, len(numbers)) for sample in samples]
    return list(numbers), np.array(class_of, np.int64)


def _batch(samples: list[Sample]) -> Batch:
    """Put programs together again, to be solved as in a run."""
    members: dict[object, list[int]] = {}
    for row, sample in enumerate(samples):
        members.setdefault(sample.alone.key if sample.alone else sample.constraints, []).append(row)
    classes, shared, class_of = [], {}, np.empty(len(samples), np.int64)
    for owner, rows in enumerate(members.values()):
        class_of[rows], own = owner, samples[rows[0]].constraints
        if alike := [alone for row in rows if (alone := samples[row].alone)]:
            bounds = (
                np.vstack([one.lower for one in alike]),
                np.vstack([one.upper for one in alike]),
            )
            bounded = replace(alike[0], lower=bounds[0], upper=bounds[1])
            own, shared[owner] = bounded.envelope() or own, Shared(np.array(rows), bounded)
        classes.append(own)
    values = np.concatenate([sample.objective for sample in samples])
    offsets, zeros = (
        np.cumsum([0, *(len(own.objective) for own in samples)]),
        np.zeros(len(samples)),
    )
    locked = [sample.locks.own(0)["cell"] for sample in samples]
    locks = Limits.of_locks(np.concatenate(locked), np.cumsum([0, *map(len, locked)]))
    return Batch(
        Programs(values, offsets, zeros + 1, zeros, 0 * class_of, class_of, locks), classes, shared
    )
