"""Reading a function's annotations as Numba's types."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable, Iterable
from typing import Annotated, Any, Union, Unpack, get_args, get_origin, get_type_hints

import numba
import numpy as np
from numba import types

_SCALARS = {bool: types.boolean, int: types.int64, float: types.float64}


def argument_types(function: Callable[..., Any]) -> list[tuple[Any, ...]]:
    """Return one tuple of types, or one for each way to resolve the unions."""
    hints = get_type_hints(function, include_extras=True)
    return _combinations(hints[name] for name in inspect.signature(function).parameters)


def return_type(function: Callable[..., Any]) -> Any:
    (only,) = _choices(get_type_hints(function)["return"])
    return only


def _combinations(hints: Iterable[Any]) -> list[tuple[Any, ...]]:
    return list(itertools.product(*(_choices(hint) for hint in hints)))


def _choices(hint: Any) -> list[Any]:
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Annotated:
        _, dtype, dimensions, *_ = *parts, 1
        return [types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C")]
    if origin is Union:
        return [choice for part in parts for choice in _choices(part)]
    if origin is Unpack:
        return [types.Tuple(tuple(choice)) for choice in _choices(parts[0])]
    if origin is tuple and get_origin(parts[0]) is Unpack:
        return _choices(parts[0])
    if origin is tuple:
        return [types.Tuple(members) for members in _combinations(parts)]
    if hint in _SCALARS:
        return [_SCALARS[hint]]
    if not issubclass(hint, tuple):
        raise TypeError(f"a kernel cannot take {hint}: annotate it as in base/arrays.py")
    fields = get_type_hints(hint, include_extras=True).values()
    return [types.BaseTuple.from_types(own, hint) for own in _combinations(fields)]
