"""Several integer arrays as one, since each array adds to the cost of calling a compiled loop."""

from __future__ import annotations

import itertools

import numpy as np

from amortize_cli.base.jit import inlined


@inlined
def pack(arrays: tuple[np.ndarray, ...]) -> np.ndarray:
    """The array starts with the position of each field, and that of its own end."""
    at = size = len(arrays) + 1
    for array in arrays:
        size += len(array)
    packed = np.full(size, size, np.int64)
    for position in range(len(arrays)):
        packed[position] = at
        for value in arrays[position]:
            packed[at] = value
            at += 1
    return packed


@inlined
def field(packed: np.ndarray, position: int) -> np.ndarray:
    return packed[packed[position] : packed[position + 1]]


def fields(packed: np.ndarray) -> list[np.ndarray]:
    bounds = itertools.pairwise(packed[: packed.item(0)].tolist())
    return [packed[first:stop] for first, stop in bounds]
