"""This machine's executors. Light to import, so that children can load while this process does."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from amortize_cli.base.errors import first_line
from amortize_cli.runs.options import RunOptions

# A process of `auto` is worth its start-up, and setting up its own classes, from this many rows.
AUTO_PROCESS_ROWS = 500_000
log = logging.getLogger(__name__)
_children: list[Executor] = []


class Slot(NamedTuple):
    """Takes one part at a time."""

    executor: Executor
    threads: int = 1


class Pool(NamedTuple):
    slots: list[Slot]
    death: type[Exception] = BrokenExecutor  # what the task of a dead worker raises
    check: Callable[[], object] = lambda: None  # raises if waiting is in vain


class DaemonThreads(Executor):
    """A `ThreadPoolExecutor` would hold up the exit after Ctrl-C while a loop is being compiled."""

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        def call() -> None:
            try:
                future.set_result(fn(*args, **kwargs))
            except BaseException as error:
                future.set_exception(error)

        future: Future[Any] = Future()
        threading.Thread(target=call, daemon=True).start()
        return future


def count_processes(options: RunOptions, rows: int) -> int:
    """The other jobs are threads. They gain little where Python's work for each row counts."""
    if options.settings.scheme != "auto":
        return options.jobs
    return max(min(options.jobs, rows // AUTO_PROCESS_ROWS), 1)


@contextmanager
def children_started(count: int) -> Iterator[list[Executor]]:
    """Yield so many worker processes, of which an enclosing call may have started some."""
    with ExitStack() as stack:
        stack.callback(_children.clear)
        for child in _children:
            stack.enter_context(child)
        while len(_children) < count:
            from amortize_cli.runs.child_process import ChildProcess

            try:
                _children.append(stack.enter_context(ChildProcess()))
            except (OSError, NotImplementedError) as error:  # As without /dev/shm.
                log.warning("cannot start a worker process (%s)", first_line(error))
                break
        yield _children[:count]


@contextmanager
def local_pool(jobs: int, processes: int) -> Iterator[Pool]:
    """This process works too, so a run that ends before its children are up loses nothing."""
    with children_started(processes - 1) as children:
        threads, more = divmod(jobs, len(children) + 1)
        yield Pool([Slot(DaemonThreads(), threads + more), *(Slot(c, threads) for c in children)])
