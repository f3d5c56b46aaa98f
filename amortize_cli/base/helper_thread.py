"""A second thread for each thread that solves, where a solver runs apart from its caller."""

from __future__ import annotations

import os
import threading
from concurrent.futures import ThreadPoolExecutor

_own = threading.local()


def helper_thread() -> ThreadPoolExecutor:
    # A forked child inherits the executor, but not its thread.
    if getattr(_own, "process", None) != os.getpid():
        _own.process, _own.executor = os.getpid(), ThreadPoolExecutor(1, "amortize-solver")
    return _own.executor
