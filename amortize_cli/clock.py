"""The clock behind `inference_seconds`. It stands still for imports, JIT start-up and writing."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class _Pauses(threading.local):
    depth = 0
    since = 0.0
    total = 0.0


_pauses = _Pauses()


def now() -> float:
    """Seconds of this thread's time outside pauses, from an arbitrary start."""
    return time.perf_counter() - _pauses.total


def pause() -> None:
    if not _pauses.depth:
        _pauses.since = time.perf_counter()
    _pauses.depth += 1


def resume() -> None:
    _pauses.depth -= 1
    if not _pauses.depth:
        _pauses.total += time.perf_counter() - _pauses.since


@contextmanager
def paused() -> Iterator[None]:
    pause()
    try:
        yield
    finally:
        resume()
