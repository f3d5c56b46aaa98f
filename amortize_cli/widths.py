"""A constraint's number means its shortest decimal at the width it was stored in."""

from __future__ import annotations

import numpy as np


def respell(values: np.ndarray, dtype: type) -> np.ndarray:
    """Widen narrow floats through text, so that 0.1 stays 0.1."""
    if values.dtype.kind == "f" and values.itemsize < np.dtype(dtype).itemsize:
        return values.astype(str).astype(dtype)
    return values.astype(dtype, copy=False)


def undo_widening(bounds: np.ndarray) -> np.ndarray:
    """`LinearConstraint` makes a float32 bound of 0.7 into 0.699999988, which 0.1 + 0.6 exceeds."""
    with np.errstate(over="ignore"):
        narrow = bounds.astype(np.float32)
    was_narrow = (narrow == bounds) & (bounds != np.round(bounds))
    return np.where(was_narrow, respell(narrow, np.float64), bounds)
