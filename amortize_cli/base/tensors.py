"""Users' numbers as NumPy arrays. A tensor is known by its methods, without importing torch."""

from __future__ import annotations

from typing import Any

import numpy as np

from amortize_cli.base.errors import InputError, first_line


def as_array(name: str, values: Any) -> np.ndarray:
    try:
        if hasattr(values, "detach"):
            values = values.detach().cpu()
            # NumPy has no bfloat16, and float32 holds every shorter float exactly.
            is_short = values.is_floating_point() and values.element_size() < 4
            values = (values.float() if is_short else values).numpy(force=True)
        return np.asarray(values)
    except (TypeError, ValueError, RuntimeError) as error:
        raise not_numbers(name, error) from error


def not_numbers(name: str, error: Exception) -> InputError:
    return InputError(f"{name}: not an array of numbers ({first_line(error)})")
