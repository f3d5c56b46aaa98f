"""Coefficients and bounds as floats that mean what was given."""

from __future__ import annotations

from typing import Any

import numpy as np

from amortize_cli.base.errors import InputError
from amortize_cli.base.tensors import as_array, not_numbers
from amortize_cli.problem.numbers.large_integers import LARGEST_EXACT
from amortize_cli.problem.numbers.widths import widened

NO_BOUND = {"lower": -np.inf, "upper": np.inf}


def exact_floats(name: str, values: Any, null: float = np.nan) -> np.ndarray:
    """Return a copy in float64, or in float32, whose numbers get more slack. None is `null`."""
    array = as_array(name, values)
    if array.dtype.kind == "O":
        array = as_array(name, np.where(np.equal(array, np.array(None)), null, array).tolist())
    if array.dtype.kind not in "biufO":
        raise InputError(f"{name}: holds {array.dtype}; give real numbers")
    if array.dtype.kind in "iu" and ((abs(array) > LARGEST_EXACT) & (abs(array) < 2**62)).any():
        remedy = "scale the row down, or write a corpus in JSON Lines"
        raise InputError(f"{name}: float64 would round integers above 2^53; {remedy}")
    try:
        return array.copy() if array.dtype == np.float32 else widened(array)
    except (TypeError, ValueError, OverflowError) as error:
        raise not_numbers(name, error) from error
