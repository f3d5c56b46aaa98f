"""Threads that take turns at our Python, and work side by side only where they step `aside`.

So they can share everything that an engine knows. There is no lock until work is first shared.
"""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from contextvars import Context, ContextVar, copy_context
from typing import ParamSpec, TypeVar

from amortize_cli.base.threads import own_threads

Arguments = ParamSpec("Arguments")
Argument = TypeVar("Argument")
Result = TypeVar("Result")
Task = Callable[[], float]


class _Dismissed(BaseException):
    """Another thread has failed, or was interrupted."""


class _Crew:
    def __init__(self, jobs: int) -> None:
        self.turn, self.idle = threading.Condition(), jobs - 1
        self.waiting: deque[tuple[Context, Task, list[float]]] = deque()
        self.failure: BaseException | None = None
        self.is_over = False

    def lead(self, tasks: Sequence[Task]) -> float:
        pool, helpers = own_threads("crew", self.idle), list[Future[None]]()
        _current.set(self)
        try:
            self.turn.acquire()
            helpers.extend(pool.submit(self._help) for _ in range(self.idle))
            return self.share(tasks)
        except _Dismissed:
            assert self.failure is not None
            raise self.failure from None
        finally:
            self.is_over = True
            # Ctrl-C may have struck while this thread was giving up its turn, or taking it.
            self.turn.acquire()
            self.turn.notify_all()
            with suppress(RuntimeError):
                while True:
                    self.turn.release()
            wait([helper for helper in helpers if not helper.cancel()])

    def share(self, tasks: Sequence[Task]) -> float:
        results: list[float] = []
        self.waiting.extend((copy_context(), task, results) for task in tasks[1:])
        self.idle -= len(tasks) - 1
        self.turn.notify_all()
        results.append(tasks[0]())
        self.idle += 1
        self._work_until(lambda: len(results) == len(tasks))
        self.idle -= 1
        return sum(results)

    def _help(self) -> None:
        with self.turn:
            try:
                self._work_until(lambda: self.is_over)
            except BaseException as error:
                self.failure, self.is_over = self.failure or error, True
                self.turn.notify_all()

    def _work_until(self, is_done: Callable[[], bool]) -> None:
        while not is_done():
            if self.is_over:
                raise _Dismissed
            if self.waiting:
                context, task, results = self.waiting.popleft()
                results.append(context.run(task))
                self.idle += 1
                self.turn.notify_all()
            else:
                self.turn.wait()


_current: ContextVar[_Crew | None] = ContextVar("crew", default=None)


def idle_threads(jobs: int) -> int:
    crew = _current.get()
    return jobs - 1 if crew is None else max(crew.idle, 0)


def share(jobs: int, tasks: Sequence[Task]) -> float:
    """Do the first task, give the others to `idle_threads`, and add up their results.

    A task may share again. If one raises, the others stop and the first caller raises that.
    """
    crew = _current.get()
    return crew.share(tasks) if crew else copy_context().run(_Crew(jobs).lead, tasks)


def aside(
    function: Callable[Arguments, Result], *given: Arguments.args, **named: Arguments.kwargs
) -> Result:
    """Let the others have their turn during a call that changes nothing that they read."""
    if (crew := _current.get()) is None:
        return function(*given, **named)
    try:
        crew.turn.release()
        result = function(*given, **named)
    finally:
        crew.turn.acquire()
    stop_if_dismissed()
    return result


def alone(function: Callable[[Argument], Result], argument: Argument) -> Result:
    """Keep the turn during a call, whatever that does."""
    crew = _current.set(None)
    try:
        return function(argument)
    finally:
        _current.reset(crew)


def stop_if_dismissed() -> None:
    if (crew := _current.get()) and crew.is_over:
        raise _Dismissed
