"""Handing parts to slots until every row has a segment, or until the run is told to stop."""

from __future__ import annotations

import logging
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from amortize_cli.base.errors import AmortizeError
from amortize_cli.base.jit import is_first_use
from amortize_cli.formats.corpus.files import Corpus
from amortize_cli.runs.checkpoints import Segment
from amortize_cli.runs.plan import plan_parts
from amortize_cli.runs.slots import Slot, WorkerLost, open_slots
from amortize_cli.runs.slow import take_notes
from amortize_cli.runs.total_time import OutOfTime
from amortize_cli.runs.worker import Job, Part, Stopped
from amortize_cli.schedule.batch import Sample

# How long workers get to save their work after a stop.
GRACE_SECONDS = 5.0
MAX_LOSSES_PER_PART = 3
log = logging.getLogger(__name__)


def answer_corpus(
    job: Job, corpus: Corpus, on_answered: Callable[[], None] = lambda: None
) -> dict[int, Sample]:
    """Fill in the job's checkpoints, and return the sample rows met on the way."""

    def left() -> list[Segment]:
        return [s for s in job.checkpoints.cover(0, corpus.rows) if s.state != "whole"]

    if is_first_use() and _shows_progress(job.options.quiet):
        print("Compiling the inner loops. This is done once, as each is needed.", file=sys.stderr)
    samples: dict[int, Sample] = {}
    take_notes(job.checkpoints)  # They are of an earlier attempt.
    job.checkpoints.lease.touch()
    try:
        with open_slots(job, corpus.rows) as slots:
            while segments := left():
                parts = plan_parts(corpus, segments, len(slots), job.options.settings.scheme)
                samples |= _Round(job, parts, corpus.rows).run(slots)
            on_answered()
    except OutOfTime:
        if left():
            raise
    finally:
        job.checkpoints.lease.unlink(missing_ok=True)
    corpus.confirm_unchanged()
    return samples


@contextmanager
def signals_interrupt() -> Iterator[None]:
    """Make SIGTERM raise KeyboardInterrupt, and SIGINT too where a shell had it ignored."""
    is_main = threading.current_thread() is threading.main_thread()
    names = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    before = {name: signal.signal(name, signal.default_int_handler) for name in names}
    try:
        yield
    finally:
        for name, handler in before.items():
            signal.signal(name, handler)


class _Round:
    def __init__(self, job: Job, parts: list[Part], total: int) -> None:
        self._job, self._total = job, total
        self._waiting = deque((part, 0) for part in parts)
        self._unfinished, self._busy = len(parts), 0
        self._earlier = total - sum(part.stop - part.start for part in parts)
        self._done_by_part: dict[int, int] = {}
        self._samples: dict[int, Sample] = {}
        self._errors: list[tuple[int, BaseException]] = []
        self._changed = threading.Condition()
        self._over = False

    def run(self, slots: list[Slot]) -> dict[int, Sample]:
        try:
            for slot in slots:
                threading.Thread(target=self._drive, args=[slot], daemon=True).start()
            quiet = self._job.options.quiet
            with _progress_bar(self._total, self._earlier, quiet) as show, self._changed:
                while self._unfinished and not self._errors:
                    self._changed.wait(0.2)
                    notes = [] if quiet else take_notes(self._job.checkpoints)
                    show(self._earlier + sum(self._done_by_part.copy().values()), notes)
        finally:
            self._wind_down()
        if self._errors:
            # A worker that was merely stopped has nothing to say about why.
            _, error = min(self._errors, key=lambda pair: (isinstance(pair[1], Stopped), pair[0]))
            if isinstance(error, Stopped):
                raise AmortizeError(f"a worker cannot see {self._job.checkpoints.lease}")
            raise error
        return self._samples

    def _wind_down(self) -> None:
        with self._changed:
            self._over = True
            self._changed.notify_all()
            if self._unfinished:
                self._job.checkpoints.lease.unlink(missing_ok=True)
                self._changed.wait_for(lambda: not self._busy, GRACE_SECONDS)

    def _drive(self, slot: Slot) -> None:
        while not self._over:
            try:
                slot.prepare()
            except WorkerLost as loss:
                if not self._over:
                    log.warning("%s before its first part; going on without it", loss)
                return
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._over)
                if self._over or self._errors:
                    return
                part, losses = self._waiting.popleft()
                self._busy += 1
            self._attempt(slot, part, losses)

    def _attempt(self, slot: Slot, part: Part, losses: int) -> None:
        def progress(rows: int) -> None:
            self._done_by_part[part.start] = rows

        samples, failure = {}, None
        try:
            samples = slot.answer(self._job, part, progress)
        except BaseException as error:
            failure = error
        with self._changed:
            self._busy -= 1
            if failure is None:
                self._samples |= samples
                self._unfinished -= 1
                progress(part.stop - part.start)
            elif isinstance(failure, WorkerLost) and losses + 1 < MAX_LOSSES_PER_PART:
                if not self._over:
                    log.warning("%s; its unfinished rows go to another", failure)
                self._waiting.appendleft((part, losses + 1))
            else:
                self._errors.append((part.start, failure))
            self._changed.notify_all()


def _shows_progress(quiet: bool) -> bool:
    return not quiet and sys.stderr.isatty()


@contextmanager
def _progress_bar(total: int, done: int, quiet: bool) -> Iterator[Callable[[int, list[str]], None]]:
    """Yield a function that takes the rows done, and lines to print above the bar."""

    def say(notes: list[str]) -> None:
        for note in notes:
            print(note, file=sys.stderr, flush=True)

    if not _shows_progress(quiet):
        yield lambda rows, notes: say(notes)
        return
    from tqdm import tqdm

    with tqdm(total=total, initial=done, unit=" rows", unit_scale=True, leave=False) as bar:

        def show(rows: int, notes: list[str]) -> None:
            if notes:
                bar.clear()
                say(notes)
            if not bar.update(rows - bar.n):
                bar.refresh()

        yield show
