"""Working memory that a thread keeps. New pages cost more than solving small programs in them."""

from __future__ import annotations

import mmap
import threading

import numpy as np


class _Own(threading.local):
    floats = np.empty(0)


_own = _Own()


def scratch_floats(count: int) -> np.ndarray:
    """Return floats that the thread's next call returns again. Only the pages in use take room."""
    if len(_own.floats) < count:
        # NumPy would ask for huge pages, which are cleared whole.
        _own.floats = np.frombuffer(mmap.mmap(-1, 8 * count, mmap.MAP_PRIVATE))
    return _own.floats[:count]
