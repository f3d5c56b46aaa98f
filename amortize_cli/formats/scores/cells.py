"""Checking single values of a row. Errors leave it to the caller to name the place."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from amortize_cli.base.errors import InputError

FROM_ZERO = "counting words from 0"
MAX_DIGITS = 18


@contextmanager
def errors_at(place: object) -> Iterator[None]:
    """Put the file and row in front of the message of bad input."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


def as_list(value: Any, column: str) -> Any:
    if value is None:
        raise InputError(f"`{column}` is missing: add it as a list")
    if not isinstance(value, list | np.ndarray):
        raise InputError(f"`{column}` is {value!r:.40}: make it a list")
    return value


def as_index(value: Any, name: str, counting: str = FROM_ZERO) -> int:
    if type(value) is int and value >= 0:
        return value
    # Data frames turn integers into floats, and spreadsheets into text.
    digits = str(value).strip().removesuffix(".0")
    if not digits.isdecimal() or len(digits) > MAX_DIGITS:
        raise InputError(f"{name} is {value!r:.40}: use a whole number, {counting}")
    return int(digits)


def optional_index(value: Any, column: str) -> int | None:
    return None if value is None else as_index(value, f"`{column}`")


def as_position(value: Any, length: int | None) -> int | None:
    position = optional_index(value, "position")
    if position is not None and length is not None and position >= length:
        raise InputError(f"position {position} is past the {length} words: count words from 0")
    return position
