"""The clock behind `inference_seconds`. It stands still for imports, JIT start-up and writing."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class _Pauses(threading.local):
    total = 0.0


_pauses = _Pauses()


def now() -> float:
    """Seconds of this thread's time outside pauses, from an arbitrary start."""
    return time.perf_counter() - _pauses.total


@contextmanager
def paused() -> Iterator[None]:
    stopped_at = now()
    try:
        yield
    finally:
        _pauses.total = time.perf_counter() - stopped_at
