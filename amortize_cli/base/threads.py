"""The threads that each solving thread keeps, so that their working memory serves again."""

from __future__ import annotations

import os
import threading
from concurrent.futures import ThreadPoolExecutor

_own = threading.local()


def own_threads(purpose: str, count: int) -> ThreadPoolExecutor:
    # A forked child inherits the executors, but not their threads.
    if getattr(_own, "process", None) != os.getpid():
        _own.process, _own.executors = os.getpid(), {}
    if (purpose, count) not in _own.executors:
        _own.executors[purpose, count] = ThreadPoolExecutor(count, f"amortize-{purpose}")
    return _own.executors[purpose, count]


def helper_thread() -> ThreadPoolExecutor:
    """Where a solver runs apart from its caller."""
    return own_threads("solver", 1)


def leave_helper_thread() -> None:
    """Let it end what it is doing on its own. The next solve gets a new one."""
    _own.executors.pop(("solver", 1)).shutdown(wait=False)
