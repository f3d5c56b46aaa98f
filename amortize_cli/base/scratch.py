"""Working memory that a thread keeps. New pages cost more than solving small programs in them."""

from __future__ import annotations

import mmap
import threading

import numpy as np


class _Own(threading.local):
    def __init__(self) -> None:
        self.floats: dict[str, np.ndarray] = {}


_own = _Own()


def scratch_floats(purpose: str, count: int) -> np.ndarray:
    """Return what the thread's next call for this purpose returns. Only pages in use take room."""
    floats = _own.floats.get(purpose)
    if floats is None or len(floats) < count:
        # NumPy would ask for huge pages, and clearing one can take milliseconds.
        pages = mmap.mmap(-1, 8 * count, mmap.MAP_PRIVATE)
        floats = _own.floats[purpose] = np.frombuffer(pages)
    return floats[:count]


def scratch_integers(purpose: str, count: int) -> np.ndarray:
    return scratch_floats(purpose, count).view(np.int64)
