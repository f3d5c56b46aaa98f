"""Working memory that a thread keeps. New pages cost more than solving small programs in them."""

from __future__ import annotations

import mmap
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

# From this size NumPy asks for huge pages, and clearing one can take milliseconds.
HUGE_BYTES = 4 << 20


class _Own(threading.local):
    def __init__(self) -> None:
        self.floats: dict[str, np.ndarray] = {}


_own = _Own()


def untouched_floats(count: int) -> np.ndarray:
    """Only the pages that come into use take room."""
    if 8 * count < HUGE_BYTES:
        return np.empty(count)
    return np.frombuffer(mmap.mmap(-1, 8 * count, access=mmap.ACCESS_COPY))


def scratch_floats(purpose: str, count: int) -> np.ndarray:
    """Return what the thread's next call for this purpose returns."""
    floats = _own.floats.get(purpose)
    if floats is None or len(floats) < count:
        floats = _own.floats[purpose] = untouched_floats(count)
    return floats[:count]


def scratch_integers(purpose: str, count: int) -> np.ndarray:
    return scratch_floats(purpose, count).view(np.int64)


@contextmanager
def borrowed_floats(purpose: str, count: int) -> Iterator[np.ndarray]:
    """The same for memory that stays in use while the thread may ask again."""
    floats, whole = scratch_floats(purpose, count), _own.floats.pop(purpose)
    try:
        yield floats
    finally:
        _own.floats[purpose] = whole
