"""Widening the numbers of constraints without changing what they mean."""

from __future__ import annotations

import numpy as np


def widened(values: np.ndarray) -> np.ndarray:
    """Return float64. A float32 is still recognised there, unless it is whole, as 3e10 is."""
    wide = values.astype(np.float64)
    if values.dtype.kind == "f" and values.itemsize < wide.itemsize:
        by_spelling = (values == np.rint(values)) | (values.dtype == np.float16)
        wide[by_spelling] = values[by_spelling].astype(str)
    return wide
