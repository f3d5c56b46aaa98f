"""A binary heap of items with whole keys, the least first. Its size goes in and comes out."""

from __future__ import annotations

import numpy as np

from amortize_cli.base.jit import inlined, unsigned

ENTRY = np.dtype([("key", "i8"), ("item", "i8")])


@inlined
def push(heap: np.ndarray, size: int, key: int, item: int) -> int:
    at = size
    while at and heap[unsigned((at - 1) >> 1)].key > key:
        heap[unsigned(at)] = heap[unsigned((at - 1) >> 1)]
        at = (at - 1) >> 1
    heap[unsigned(at)].key, heap[unsigned(at)].item = key, item
    return size + 1


@inlined
def drop_least(heap: np.ndarray, size: int) -> int:
    """The hole sinks to the bottom first, which takes no branch that is hard to predict."""
    last, at, child = size - 1, 0, 1
    while child < last:
        child += heap[unsigned(child + 1)].key < heap[unsigned(child)].key
        heap[unsigned(at)] = heap[unsigned(child)]
        at, child = child, 2 * child + 1
    push(heap, at, heap[unsigned(last)].key, heap[unsigned(last)].item)
    return last
