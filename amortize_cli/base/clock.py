"""The clock behind `inference_seconds`. It stands still for imports, JIT start-up and writing."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass
class _Pauses:
    total: float = 0.0
    began: float = 0.0
    open: int = 0  # they may overlap


# A thread has its own clock, which those that it shares work with inherit.
_pauses: ContextVar[_Pauses] = ContextVar("pauses")
_counting = threading.Lock()


def _own_pauses() -> _Pauses:
    if (pauses := _pauses.get(None)) is None:
        _pauses.set(pauses := _Pauses())
    return pauses


def now() -> float:
    """Seconds outside pauses, from an arbitrary start."""
    pauses = _own_pauses()
    return (pauses.began if pauses.open else time.perf_counter()) - pauses.total


@contextmanager
def paused() -> Iterator[None]:
    pauses = _own_pauses()
    with _counting:
        pauses.began = pauses.began if pauses.open else time.perf_counter()
        pauses.open += 1
    try:
        yield
    finally:
        with _counting:
            pauses.open -= 1
            pauses.total += 0.0 if pauses.open else time.perf_counter() - pauses.began
