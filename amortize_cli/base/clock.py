"""The clock behind `inference_seconds`. It stands still for imports, JIT start-up and writing."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass
class _Pauses:
    total: float = 0.0


# A thread has its own clock, which those that it shares work with inherit.
_pauses: ContextVar[_Pauses] = ContextVar("pauses")


def _own_pauses() -> _Pauses:
    if (pauses := _pauses.get(None)) is None:
        _pauses.set(pauses := _Pauses())
    return pauses


def now() -> float:
    """Seconds outside pauses, from an arbitrary start."""
    return time.perf_counter() - _own_pauses().total


@contextmanager
def paused() -> Iterator[None]:
    stopped_at = now()
    try:
        yield
    finally:
        _own_pauses().total = time.perf_counter() - stopped_at
