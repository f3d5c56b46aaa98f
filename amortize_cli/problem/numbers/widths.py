"""Widening the numbers of constraints without changing what they mean."""

from __future__ import annotations

import numpy as np


def widened(values: np.ndarray) -> np.ndarray:
    """Return float64, where a float32 is still recognised unless it is whole, as 3e10 is."""
    if values.dtype == np.float16:
        return values.astype(str).astype(np.float64)
    wide = values.astype(np.float64)
    if values.dtype == np.float32:
        for at in np.flatnonzero(np.abs(wide) > 2**24):
            if np.float32(short := f"{wide.flat[at]:.6g}") == values.flat[at]:
                wide.flat[at] = float(short)
    return wide
