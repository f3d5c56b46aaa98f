"""A worker process, as an `Executor` of its own: one that dies takes no other with it."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

from amortize_cli.base import process
from amortize_cli.base.console import compiling_notice

# Python's helpers would import from the current folder, and lament what a killed run leaves them.
_ENVIRONMENT = {"PYTHONSAFEPATH": "1", "PYTHONWARNINGS": "ignore:resource_tracker"}


class ChildProcess(Executor):
    """Starts at once, and again for the next task if it has died."""

    def __init__(self) -> None:
        self._start()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        try:
            return self._pool.submit(fn, *args, **kwargs)
        except BrokenExecutor:
            self._start()
            return self._pool.submit(fn, *args, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Kill it. A run has waited for its parts by now, or has given them up."""
        for child in self._children:
            child.kill()
        self._pool.shutdown(wait)

    def _start(self) -> None:
        others = multiprocessing.active_children()
        with _clean_start(), ExitStack() as stack:
            self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _set_up)
            if hasattr(signal, "pthread_sigmask"):
                # The child inherits this, so Ctrl-C cannot reach it while it starts either.
                before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
                stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
            self._pool.submit(int)  # A pool starts its process for the first task.
            self._children = set(multiprocessing.active_children()).difference(others)
        # While this end is open, the pool waits for ever on a child that died while replying.
        self._pool._result_queue._writer.close()  # type: ignore[attr-defined]


@contextmanager
def _clean_start() -> Iterator[None]:
    """Hide the main module too: a child would run it again, and it may be a user's script."""
    main, before = sys.modules["__main__"], os.environ.copy()
    sys.modules["__main__"] = ModuleType("__main__")
    os.environ.update(_ENVIRONMENT | before)
    try:
        yield
    finally:
        sys.modules["__main__"] = main
        for name in _ENVIRONMENT.keys() - before.keys():
            del os.environ[name]


def _set_up() -> None:
    def end_with_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()
    # These are for the parent, which stops its workers through the lease.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    process.configure()
    compiling_notice.disabled = True  # The parent gives it.
    import_module("amortize_cli.runs.worker")
