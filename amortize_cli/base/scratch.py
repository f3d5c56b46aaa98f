"""Working memory that a thread keeps. New pages cost more than solving small programs in them."""

from __future__ import annotations

import threading

import numpy as np

# From this size, NumPy asks for huge pages, which are far quicker to come by.
LEAST_FLOATS, HUGE_PAGE = 1 << 19, 2 << 20


class _Own(threading.local):
    def __init__(self) -> None:
        self.floats: dict[str, np.ndarray] = {}


_own = _Own()


def scratch_floats(purpose: str, count: int) -> np.ndarray:
    """Return what the thread's next call for this purpose returns. Only pages in use take room."""
    floats = _own.floats.get(purpose)
    if floats is None or len(floats) < count:
        room = np.empty(max(count, LEAST_FLOATS) + HUGE_PAGE // 8)
        floats = _own.floats[purpose] = room[-room.ctypes.data % HUGE_PAGE // 8 :]
    return floats[:count]
