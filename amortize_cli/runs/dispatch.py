"""Handing parts to executors until every row has a segment, or until the run is told to stop."""

from __future__ import annotations

import logging
from collections import Counter, deque
from collections.abc import Callable, Collection
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from queue import Empty, SimpleQueue
from typing import Any

from amortize_cli.base.errors import AmortizeError
from amortize_cli.formats.corpus.files import Corpus
from amortize_cli.runs.checkpoints import Segment
from amortize_cli.runs.executors import Pool, Slot, count_processes, local_pool
from amortize_cli.runs.plan import plan_parts
from amortize_cli.runs.progress import progress_shown
from amortize_cli.runs.signals import OutOfTime
from amortize_cli.runs.worker import Job, Part, Stopped, answer_part, forget
from amortize_cli.schedule.batch import Sample

# How long workers get to save their work after a stop.
GRACE_SECONDS = 5.0
MAX_DEATHS_PER_PART = 3
log = logging.getLogger(__name__)


def answer_corpus(
    job: Job, corpus: Corpus, on_answered: Callable[[], None] = lambda: None
) -> dict[int, Sample]:
    """Fill in the job's checkpoints, and return the sample rows met on the way."""

    def left() -> list[Segment]:
        return [s for s in job.checkpoints.cover(0, corpus.rows) if s.state != "whole"]

    samples: dict[int, Sample] = {}
    job.checkpoints.lease.touch()
    try:
        with (
            _pool(job, corpus.rows) as pool,
            progress_shown(job.checkpoints, corpus.rows, job.options.quiet) as show,
        ):
            while segments := left():
                parts = plan_parts(corpus, segments, len(pool.slots), job.options.settings.scheme)
                samples |= _answer_parts(job, deque(parts), pool, show)
            on_answered()
    except OutOfTime:
        if left():
            raise
    finally:
        job.checkpoints.lease.unlink(missing_ok=True)
        forget(job.checkpoints)
    corpus.confirm_unchanged()
    return samples


def _pool(job: Job, rows: int) -> AbstractContextManager[Pool]:
    options = job.options
    if options.scheduler is None:
        processes = options.jobs if job.warming else count_processes(options, rows)
        return local_pool(options.jobs, processes)
    from amortize_cli.runs.cluster import cluster_pool

    return cluster_pool(options.scheduler, job.checkpoints)


def _answer_parts(
    job: Job, waiting: deque[Part], pool: Pool, show: Callable[[], None]
) -> dict[int, Sample]:
    samples, deaths, idle = dict[int, Sample](), Counter[int](), deque[Slot]()
    starting: dict[Future[Any], Slot] = {}
    running: dict[Future[Any], tuple[Slot, Part]] = {}
    ended: SimpleQueue[Future[Any]] = SimpleQueue()

    def submit(slot: Slot, *task: Any) -> Future[Any]:
        (future := slot.executor.submit(*task)).add_done_callback(ended.put)
        return future

    def settle(future: Future[Any]) -> None:
        has_died = isinstance(error := future.exception(), pool.death)
        if slot := starting.pop(future, None):
            if has_died:
                log.warning("a worker process ended before its first part; going on without it")
            else:
                idle.append(slot)
            return
        slot, part = running[future]
        if has_died:
            deaths[part.start] += 1
            if deaths[part.start] == MAX_DEATHS_PER_PART:
                problem = f"workers kept dying on {part.files[0].source.name}"
                raise AmortizeError(f"{problem}; give them more memory, or lower --memory")
            log.warning("a worker process ended; its unfinished rows go to another")
            waiting.appendleft(part)
            starting[submit(slot, int)] = slot
        elif error:
            raise _first_failure(job, running, pool)
        else:
            samples.update(future.result())
            idle.append(slot)
        del running[future]

    try:
        # An empty task comes first, so that no part waits for a process that is still loading.
        starting.update({submit(slot, int): slot for slot in pool.slots})
        while waiting or running:
            while waiting and idle:
                slot, part = idle.popleft(), waiting.popleft()
                own = replace(job, threads=slot.threads)
                running[submit(slot, answer_part, own, part)] = slot, part
            try:
                future = ended.get(timeout=0.2)
            except Empty:
                pool.check()
            else:
                settle(future)
            show()
    except BaseException:
        _stop(job, running)
        raise
    return samples


def _stop(job: Job, running: Collection[Future[Any]]) -> None:
    with suppress(FileNotFoundError):
        job.checkpoints.lease.unlink()
        wait(running, GRACE_SECONDS)


def _first_failure(
    job: Job, running: dict[Future[Any], tuple[Slot, Part]], pool: Pool
) -> BaseException:
    """Stop all workers. The earliest rows' error counts, so that it is the one of one job."""
    _stop(job, running)
    for future in sorted(running, key=lambda future: running[future][1].start):
        error = future.exception() if future.done() else None
        if error and not isinstance(error, (Stopped, pool.death)):
            return error
    return AmortizeError(f"a worker cannot see {job.checkpoints.lease}")
