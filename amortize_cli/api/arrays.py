"""Scores and lengths as NumPy arrays of the types that the engine takes."""

from __future__ import annotations

from typing import Any

import numpy as np

from amortize_cli.base.errors import InputError
from amortize_cli.base.tensors import as_array, not_numbers
from amortize_cli.problem.numbers.large_integers import blurred_rows


def as_floats(name: str, given: np.ndarray) -> np.ndarray:
    if given.dtype.kind == "c":
        raise InputError(f"{name}: holds complex numbers; give real ones")
    is_short = given.dtype.kind == "f" and given.itemsize <= 4
    try:
        return np.asarray(given, np.float32 if is_short else np.float64, "C")
    except (TypeError, ValueError, OverflowError) as error:
        raise not_numbers(name, error) from error


def refuse_blurred(given: np.ndarray) -> None:
    """Integers that floats would round, in objectives along the last axis."""
    if given.dtype.kind in "iuO" and given.size:
        offsets = np.arange(0, given.size + 1, given.shape[-1])
        if faults := blurred_rows(given.ravel(), offsets):
            raise faults[min(faults)]


def as_lengths(lengths: Any, count: int, longest: int) -> np.ndarray:
    if lengths is None:
        return np.full(count, longest)
    given = as_array("lengths", lengths)
    if given.shape != (count,):
        remedy = "pass mask.sum(1)" if given.ndim == 2 else "give one for each"
        raise InputError(f"lengths: has the shape {given.shape} for {count} items; {remedy}")
    if given.dtype.kind not in "iuf":
        raise InputError(f"lengths: holds {given.dtype}; give whole numbers")
    # Python is quicker than NumPy on a batch's few numbers.
    for item, length in enumerate(given.tolist()):
        if not 0 <= length <= longest or length % 1:
            remedy = f"use a whole number from 0 to {longest}, the padded length"
            raise InputError(f"lengths: is {length} for item {item}; {remedy}")
    return given.astype(np.int64)
