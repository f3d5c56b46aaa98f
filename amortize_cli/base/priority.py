"""A priority queue for compiled loops: a binary heap of items, the one of least key first."""

from __future__ import annotations

import numpy as np

from amortize_cli.base.jit import inlined


@inlined
def push(keys: np.ndarray, heap: np.ndarray, count: int, item: int) -> None:
    """Add to a heap of `count` items. `keys` is by item."""
    at = count
    while at and keys[heap[(at - 1) >> 1]] > keys[item]:
        heap[at] = heap[(at - 1) >> 1]
        at = (at - 1) >> 1
    heap[at] = item


@inlined
def pop(keys: np.ndarray, heap: np.ndarray, count: int) -> int:
    """Take the first of `count` items out."""
    first, item, at = heap[0], heap[count - 1], 0
    while 2 * at + 2 < count:
        child = 2 * at + 1
        child += child + 2 < count and keys[heap[child + 1]] < keys[heap[child]]
        if keys[heap[child]] >= keys[item]:
            break
        heap[at], at = heap[child], child
    heap[at] = item
    return first
