"""Answering one part of a corpus. The same code runs in a thread, a process or a Dask worker."""

from __future__ import annotations

import os
import threading
import time
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from amortize_cli.base import clock
from amortize_cli.base.arrow import from_numpy, to_numpy
from amortize_cli.base.files import published
from amortize_cli.cache.store import Unwritable
from amortize_cli.cache.support import Span
from amortize_cli.cache.view import Access
from amortize_cli.formats.corpus.classify import Classifier
from amortize_cli.formats.corpus.decode import Rows
from amortize_cli.formats.corpus.files import CorpusFile, files_between, read_rows
from amortize_cli.formats.scoring import count_matches
from amortize_cli.formats.solutions import best_only, solutions_table
from amortize_cli.problem.faults import Fault
from amortize_cli.problem.work import INVALID, OPEN, STATUSES
from amortize_cli.runs.checkpoints import ROW_COLUMN, Checkpoints, Segment
from amortize_cli.runs.options import RunOptions
from amortize_cli.runs.own_answers import CachePlan, Watch, hashes_of
from amortize_cli.runs.slow import SLOW_SECONDS, SlowPrograms
from amortize_cli.schedule.batch import Answers, Batch, Sample
from amortize_cli.schedule.engine import Engine
from amortize_cli.schedule.sources import source_names

LOOK_SECONDS = 0.1
CHECKPOINT_SECONDS = 2.0
CACHE_SAVE_SECONDS = 30.0


@dataclass(frozen=True)
class Job:
    options: RunOptions  # its cache path is absolute
    checkpoints: Checkpoints
    constraints: CorpusFile | None
    sample_rows: np.ndarray  # sorted; the rows to bring back for timing the baseline
    plan: CachePlan
    writer: str | None = None  # the same for all attempts at a run
    warming: bool = False
    threads: int = 1  # of the process that answers the part

    @property
    def access(self) -> Access:
        private = self.checkpoints.folder / "learned" if self.options.avoids_own_answers else None
        return Access(self.plan.allowed, private, self.writer)

    @property
    def cache_failure(self) -> Path:
        """Where any worker notes that it could not save, so that the run says so once."""
        return self.checkpoints.folder / "cache-failure"


class Part(NamedTuple):
    files: Sequence[CorpusFile]
    start: int
    stop: int


class Stopped(Exception):
    """The lease is gone. What was finished has been saved."""


# The workers of this process that are between two parts, with the time since when.
_resting: list[tuple[Checkpoints, Worker, float]] = []
_resting_lock = threading.Lock()


def answer_part(job: Job, part: Part) -> dict[int, Sample]:
    """Write the part's missing segments. What this process has learned serves its next part."""
    with _resting_lock:
        found = next((each for each in _resting if each[0] == job.checkpoints), None)
        if found:
            _resting.remove(found)
    worker = found[1] if found else Worker(job)
    samples = worker.answer_part(part)
    with _resting_lock:
        if job.checkpoints.lease.exists():
            _resting.append((job.checkpoints, worker, time.monotonic()))
    return samples


def forget(checkpoints: Checkpoints, idle_seconds: float = 0) -> None:
    """Drop a run's workers that have rested for so long."""
    since = time.monotonic() - idle_seconds
    with _resting_lock:
        _resting[:] = [each for each in _resting if each[0] != checkpoints or each[2] > since]


class Worker:
    def __init__(self, job: Job) -> None:
        options, self._job = job.options, job
        started = clock.now()
        self.engine = Engine(
            options.settings,
            options.cache,
            options.read_only_cache,
            memory=job.threads * options.memory << 20,
            warming=job.warming,
            access=job.access,
            jobs=job.threads,
        )
        self.engine.context.counts["inference_seconds"] += clock.now() - started  # type: ignore
        view, uses_all = self.engine.cache.view, job.plan.allowed is None
        self.watch = Watch(view.shared, job.plan) if view and uses_all else None
        ranks = options.settings.best, options.settings.min_distance
        self.classifier = Classifier(job.constraints, self.engine.takes_short_cuts, *ranks)
        self._next_save = time.monotonic() + CACHE_SAVE_SECONDS
        # Collecting after each batch spares listing the many batches that teach nothing.
        self._learns_seldom = options.settings.scheme == "auto" and not job.warming
        # Keys label the evidence, so that one cache serves both values of --classes.
        self._needs_keys = (
            job.warming
            or job.constraints is not None
            or options.settings.classes == "key"
            or options.settings.scheme not in ("auto", "baseline")
        )

    def answer_part(self, part: Part) -> dict[int, Sample]:
        job, cache = self._job, self.engine.cache
        samples: dict[int, Sample] = {}
        if not job.checkpoints.lease.exists():
            raise Stopped
        last_starts = None
        try:
            for segment in list(job.checkpoints.cover(part.start, part.stop)):
                if segment.state == "whole":
                    continue
                with closing(self._read(part, segment)) as reader:
                    for rows in reader:
                        first = rows.first_row
                        files = files_between(part.files, first, first + len(rows))
                        if cache.view and (starts := [f.first_row for f in files]) != last_starts:
                            cache.collect()
                            cache.view.begin(tuple(job.plan.origins[row] for row in starts))
                            last_starts = starts
                        samples |= _BatchRun(self, job, files, rows, segment).finish()
                        if self._learns_seldom:
                            cache.collect()
                        self.look_around()
        finally:
            self._save_cache()
        return samples

    def _read(self, part: Part, segment: Segment) -> Generator[Rows]:
        options = self._job.options
        asked = self._needs_keys, options.keep, options.settings.best
        return read_rows(
            part.files,
            segment.start,
            segment.stop,
            *asked,
            # Support is counted by file, and only `auto` counts none.
            across_files=self.engine.takes_short_cuts,
            as_one_batch=segment.state == "partial",
        )

    def look_around(self) -> None:
        if not self._job.checkpoints.lease.exists():
            raise Stopped
        if time.monotonic() > self._next_save:
            self._save_cache()
            self._next_save = time.monotonic() + CACHE_SAVE_SECONDS

    def _save_cache(self) -> None:
        try:
            self.engine.cache.save()
        except Unwritable as failure:
            if self._job.warming:
                raise
            with published(self._job.cache_failure) as draft:
                draft.write_bytes(os.fsencode(str(failure)))


class _BatchRun:
    """One batch on its way to a segment, after the rows that an earlier attempt finished."""

    def __init__(
        self, worker: Worker, job: Job, files: Sequence[CorpusFile], rows: Rows, found: Segment
    ) -> None:
        self._worker, self._job, self._rows = worker, job, rows
        self._segment = Segment(rows.first_row, rows.first_row + len(rows), "partial")
        self._earlier: pa.Table | None = None
        self._earlier_counts: Counter[str] = Counter()
        skipped = None
        if found == self._segment:
            self._earlier = job.checkpoints.table(found).replace_schema_metadata()
            self._earlier_counts = job.checkpoints.header(found)[1]
            skipped = to_numpy(best_only(self._earlier)[ROW_COLUMN].combine_chunks())
        if job.options.settings.classes == "key":
            keyless = np.array([text is None for text in rows.key_texts])[rows.key_codes]
            rows.flag(keyless, lambda row: Fault("class_key", "is missing; --classes key needs it"))

        origins = [job.plan.origins[file.first_row] for file in files]
        if view := worker.engine.cache.view:
            self._hashes = hashes_of(rows)
            cuts = [file.first_row - rows.first_row for file in files[1:]]
            view.learn_from(list(zip(origins, np.split(self._hashes, cuts), strict=True)))

        self._started = clock.now()
        self._batch: Batch = worker.classifier.batch(rows, skipped)
        if rows.faults and job.options.on_error == "stop":
            raise rows.first_error()
        self._invalid = sorted(
            rows.faults.keys() - set(() if skipped is None else skipped.tolist())
        )
        worker.engine.context.span = Span(
            origins[0], rows.chunk.start, rows.chunk.start + len(rows)
        )
        self._saved_rows = 0

    def finish(self) -> dict[int, Sample]:
        engine, batch, first_row = self._worker.engine, self._batch, self._rows.first_row
        next_look = time.monotonic() + LOOK_SECONDS
        next_checkpoint = time.monotonic() + CHECKPOINT_SECONDS
        slow = SlowPrograms(self._job.checkpoints, self._rows.ids, first_row)

        def pulse() -> None:
            nonlocal next_look, next_checkpoint
            if time.monotonic() > next_look:
                with clock.paused():
                    self._worker.look_around()
                    slow.name(batch.slow_programs(SLOW_SECONDS))
                if time.monotonic() > next_checkpoint:
                    self._save("partial")
                    next_checkpoint = time.monotonic() + CHECKPOINT_SECONDS
                next_look = time.monotonic() + LOOK_SECONDS

        engine.context.pulse = pulse
        try:
            batch.solve(engine)
        except Stopped:
            self._save("partial")
            raise
        finally:
            engine.context.pulse = lambda: None
        self._save("whole")
        engine.context.counts.clear()
        wanted = self._job.sample_rows
        wanted = wanted[slice(*wanted.searchsorted(self._segment[:2]))].tolist()
        samples = {row: batch.sample(row - first_row) for row in wanted}
        return {row: sample for row, sample in samples.items() if sample is not None}

    def _save(self, state: str) -> None:
        if state == "partial" and self._batch.count_answered() == self._saved_rows:
            return
        self._saved_rows = self._batch.count_answered()
        rows, answers = self._rows, self._batch.answers()
        counts = self._earlier_counts + self._worker.engine.context.counts
        counts["inference_seconds"] += clock.now() - self._started  # type: ignore[assignment]
        with clock.paused():
            if self._worker.watch:
                counts += self._worker.watch.findings(self._hashes)
            owners = np.arange(len(rows)) if answers.row is None else answers.row.astype(np.int64)
            answers.status[owners.searchsorted(self._invalid)] = INVALID
            counts.update(_answer_counts(rows, answers))
            table = solutions_table(rows, answers)
            if state == "partial" or self._earlier is not None:
                ended = np.flatnonzero(answers.status != OPEN)
                table = table.take(from_numpy(ended))
                table = table.append_column(ROW_COLUMN, from_numpy(owners[ended]))
            if self._earlier is not None:
                # The sort is stable, so each program's ranks stay in order.
                table = pa.concat_tables([self._earlier, table]).sort_by(ROW_COLUMN)
                table = table.drop_columns(ROW_COLUMN) if state == "whole" else table
            self._job.checkpoints.write(self._segment._replace(state=state), table, counts)


def _answer_counts(rows: Rows, answers: Answers) -> Counter[str]:
    """A program counts once, by its best answer. The later ranks are counted apart."""
    firsts = answers.firsts()
    settled = (firsts.status != OPEN) & (firsts.status != INVALID)
    counts = Counter(_named_counts("status", STATUSES, firsts.status[firsts.status != OPEN]))
    counts.update(_named_counts("source", source_names(), firsts.source[settled]))
    if answers.rank is not None:
        counts.update(_named_counts("later", STATUSES, answers.status[answers.rank > 1]))
    if rows.gold is not None:
        counts.update(count_matches(rows.gold, firsts, np.diff(rows.objective.offsets)))
    return counts


def _named_counts(prefix: str, names: tuple[str, ...], codes: np.ndarray) -> dict[str, int]:
    counts = np.bincount(codes, minlength=len(names)).tolist()
    return {f"{prefix}:{name}": count for name, count in zip(names, counts, strict=True) if count}
