"""Threads that take turns at our Python, and work side by side only where they step `aside`.

So they can share everything that an engine knows. There is no lock until work is first shared.
"""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from contextvars import Context, ContextVar, copy_context
from typing import TypeVar, TypeVarTuple

from amortize_cli.base.threads import own_threads

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")
Task = Callable[[], float]


class _Dismissed(BaseException):
    """Another thread has failed, or was interrupted."""


class _Crew:
    def __init__(self, jobs: int) -> None:
        self.turn, self.news, self.idle = threading.RLock(), threading.Event(), jobs - 1
        self.waiting: deque[tuple[Context, Task, list[float]]] = deque()
        self.helpers: list[Future[None]] = []
        self.failure: BaseException | None = None
        self.is_over = False

    def lead(self, tasks: Sequence[Task]) -> float:
        pool = own_threads("crew", self.idle)
        _current.set(self)
        try:
            self.turn.acquire()
            for _ in range(self.idle):
                self.helpers.append(pool.submit(copy_context().run, self._help))
            return self.share(tasks)
        except _Dismissed:
            assert self.failure is not None
            raise self.failure from None
        finally:
            self.end()

    def end(self) -> None:
        self.dismiss()
        # After Ctrl-C, this thread may hold the turn twice or not at all.
        with suppress(RuntimeError):
            while True:
                self.turn.release()
        wait([helper for helper in self.helpers if not helper.cancel()])

    def dismiss(self) -> None:
        self.is_over = True
        self.news.set()

    def check(self) -> None:
        if self.is_over:
            raise _Dismissed

    def share(self, tasks: Sequence[Task]) -> float:
        results: list[float] = []
        self.waiting.extend((copy_context(), task, results) for task in tasks[1:])
        self._announce(1 - len(tasks))
        results.append(tasks[0]())
        self.idle += 1
        self._work_until(lambda: len(results) == len(tasks))
        self.idle -= 1
        return sum(results)

    def _announce(self, more_idle: int) -> None:
        self.idle += more_idle
        self.news.set()
        self.news = threading.Event()

    def _help(self) -> None:
        with self.turn:
            try:
                self._work_until(lambda: False)
            except BaseException as error:
                self.failure = self.failure or error
                self.dismiss()

    def _work_until(self, is_done: Callable[[], bool]) -> None:
        while not is_done():
            news = self.news
            self.check()
            if self.waiting:
                context, task, results = self.waiting.popleft()
                results.append(context.run(task))
                self._announce(1)
            else:
                aside(news.wait)


_current: ContextVar[_Crew | None] = ContextVar("crew", default=None)


def idle_threads(jobs: int) -> int:
    crew = _current.get()
    return jobs - 1 if crew is None else max(crew.idle, 0)


def share(jobs: int, tasks: Sequence[Task]) -> float:
    """Do the first task, give the others to `idle_threads`, and add up their results.

    A task may share again. If one raises, the others stop and the first caller raises that.
    """
    if crew := _current.get():
        return crew.share(tasks)
    crew = _Crew(jobs)
    try:
        return copy_context().run(crew.lead, tasks)
    finally:
        crew.end()  # Ctrl-C may have cut the first one short.


def aside(function: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    """Let the others have their turn during a call that changes nothing that they read."""
    if (crew := _current.get()) is None:
        return function(*arguments)
    try:
        crew.turn.release()
        result = function(*arguments)
    except BaseException as error:
        # Whoever has the turn may be in a long solve, and must hear of this first.
        crew.failure = crew.failure or error
        crew.dismiss()
        raise
    finally:
        crew.turn.acquire()
    crew.check()
    return result


@contextmanager
def alone() -> Iterator[Callable[[], None]]:
    """Keep the turn, whatever the block calls. It gets a function that raises once it must stop."""
    crew, token = _current.get(), _current.set(None)
    try:
        yield crew.check if crew else lambda: None
    finally:
        _current.reset(token)


def stop_if_dismissed() -> None:
    if crew := _current.get():
        crew.check()
