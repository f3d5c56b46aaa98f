"""The argument `required`, as a list of variable numbers for each program."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from amortize_cli.base.errors import InputError
from amortize_cli.base.tensors import as_array
from amortize_cli.formats.given.frames import Frame, frame_of
from amortize_cli.formats.given.names import NameIndex
from amortize_cli.formats.locks import lock_problems
from amortize_cli.problem.layouts import Ragged

Names = tuple[str, ...] | None
_FORMS = "give variable numbers, or a Boolean for each variable"
_index_of = lru_cache(16)(NameIndex)


def read_required(
    required: Any,
    variables: np.ndarray,
    names: Sequence[Names] = (),
    shape: tuple[int, ...] | None = None,
) -> Ragged | None:
    """Return distinct int64 numbers for each program, or None if nothing is required.

    `variables` has each program's size, and `names` its variables' names, if any has some. A
    Boolean mask may have the `shape` of a structure's scores, if that holds each variable once.
    """
    if required is None:
        return None
    frame = frame_of(required) if any(names) else None
    if frame is not None and all(_is_mask(frame.numbers(k)) for k in range(len(frame.header))):
        required = _mask_in(frame, names) if frame.header else []
    elif isinstance(required, Mapping):
        raise InputError(f"required: is a mapping; {_FORMS}")
    elif hasattr(required, "tocsr"):
        required = required.toarray()
    elif hasattr(required, "shape") or _depth(required) > 2:
        required = as_array("required", required)
    if isinstance(required, np.ndarray) and required.dtype.kind in "biu":
        locks = _in_array(required, variables, shape)
    else:
        locks = _in_lists(required, variables, names, shape)
    is_full_mask = (
        getattr(required, "dtype", None) == np.bool_ and (variables == variables[:1]).all()
    )
    for program, problem in () if is_full_mask else lock_problems(locks, variables):
        advice = ", or give Booleans" * problem.startswith("has a 0 or 1")
        raise InputError(f"{_place(program, variables)}: {problem}{advice}")
    return locks if len(locks.values) else None


def _place(program: int, variables: np.ndarray) -> str:
    return f"required of program {program}" if len(variables) > 1 else "required"


def _is_mask(cells: np.ndarray | None) -> bool:
    return cells is not None and cells.dtype == bool


def _depth(value: Any) -> int:
    return 1 + _depth(value[0]) if isinstance(value, list | tuple) and value else 0


def _mask_in(frame: Frame, names: Sequence[Names]) -> np.ndarray:
    if names.count(names[0]) < len(names):
        raise InputError("required: the programs' names differ; give a list for each program")
    columns = as_array("required", [frame.numbers(k) for k in range(len(frame.header))])
    mask = np.zeros((len(names[0] or ()), *columns.shape[1:]), bool)
    np.logical_or.at(mask, [_number(name, names[0]) for name in frame.header], columns)
    return mask.T


def _in_array(array: np.ndarray, variables: np.ndarray, shape: tuple[int, ...] | None) -> Ragged:
    count, widest = len(variables), variables.max(initial=0)
    is_shaped = shape is not None and array.shape in (shape, (count, *shape))
    if shape is not None and is_shaped:
        array = array.reshape(*array.shape[: -len(shape)], widest)
    array = np.atleast_1d(array)
    if array.dtype != bool:
        is_full = (is_shaped or array.ndim == 2) and array.shape[-1] == widest
        if is_full and array.size and array.max() <= 1:
            remedy = "pass required.astype(bool), or lists of variable numbers"
            raise InputError(f"required: has a 0 or 1 for each variable; {remedy}")
    elif array.shape[-1] != widest and array.size:
        sizes = f"{array.shape[-1]} Booleans for {widest} variables"
        raise InputError(f"required: {sizes}; give one for each")
    if array.ndim == 1:
        return _for_all(array.nonzero()[0] if array.dtype == bool else array, count)
    if array.ndim > 2 or len(array) != count:
        remedy = f"give one row for each of the {count} objectives, or a vector for all"
        raise InputError(f"required: has the shape {array.shape}; {remedy}")
    starts = np.arange(count + 1) * array.shape[1]
    if array.dtype != bool:
        return Ragged(array.astype(np.int64).ravel(), starts)
    places = np.flatnonzero(array)
    offsets = places.searchsorted(starts)
    return Ragged(places - starts[:-1].repeat(np.diff(offsets)), offsets)


def _for_all(numbers: np.ndarray, count: int) -> Ragged:
    return Ragged(np.tile(numbers.astype(np.int64), count), np.arange(count + 1) * len(numbers))


def _in_lists(
    required: Any, variables: np.ndarray, names: Sequence[Names], shape: tuple[int, ...] | None
) -> Ragged:
    count, cells = len(variables), _listed(required)
    if _are_scalars(cells):
        if _kind_of(cells) is not str:
            return _in_array(_numbers(cells), variables, None)
        if names and names.count(names[0]) == count:
            return _for_all(_numbers([_number(cell, names[0]) for cell in cells]), count)
        cells = [cells] * count
    lists = [cell if type(cell) is list else _listed(cell) for cell in cells]
    flat, lengths = list(itertools.chain.from_iterable(lists)), np.array(list(map(len, lists)))
    if (kind := _kind_of(flat)) is bool and len(set(lengths.tolist())) == 1:
        return _in_array(_numbers(flat).reshape(len(lists), -1), variables, shape)
    if len(lists) != count:
        remedy = "give one for each, or a flat list for all"
        raise InputError(f"required: {len(lists)} lists for {count} objectives; {remedy}")
    offsets = np.append(0, lengths.cumsum())
    if kind is str:
        owned = zip(lists, names or [None] * count, strict=True)
        flat = [_number(cell, own_names) for own, own_names in owned for cell in own]
    if kind is not bool:
        return Ragged(_numbers(flat), offsets)
    for program in np.flatnonzero((lengths != variables) & (lengths > 0)).tolist():
        sizes = f"{lengths[program]} Booleans for {variables[program]} variables"
        raise InputError(f"{_place(program, variables)}: {sizes}; give one for each")
    places = np.flatnonzero(flat)
    ones = places.searchsorted(offsets)
    return Ragged(places - offsets[:-1].repeat(np.diff(ones)), ones)


def _listed(value: Any) -> list[Any]:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        raise InputError(f"required: holds a mapping; {_FORMS}")
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if value is None:
        return []
    return list(value) if np.iterable(value) and not isinstance(value, str) else [value]


def _are_scalars(cells: list[Any]) -> bool:
    """A list such as [3, [4]] could mean either, and is refused as a flat one."""
    kinds = set(map(type, cells))
    return not cells or any(issubclass(kind, str | int | float | np.generic) for kind in kinds)


def _kind_of(cells: list[Any]) -> type:
    """Return bool or int, or str if there are names, perhaps among numbers."""
    kinds = set(map(type, cells))
    if kinds and kinds <= {bool, np.bool_}:
        return bool
    for kind in kinds:
        if kind is bool or not issubclass(kind, int | np.integer | str):
            raise InputError(f"required: holds a {kind.__name__} among its entries; {_FORMS}")
    return str if any(issubclass(kind, str) for kind in kinds) else int


def _numbers(cells: list[Any]) -> np.ndarray:
    try:
        return np.array(cells, bool if cells and type(cells[0]) in (bool, np.bool_) else np.int64)
    except OverflowError:
        raise InputError(f"required: holds {max(cells, key=abs)}; {_FORMS}") from None


def _number(cell: str | int, names: Names) -> int:
    if not isinstance(cell, str):
        return cell
    if names is None:
        remedy = "give numbers, or constraints from prepare('model.lp')"
        raise InputError(f"required: holds {cell!r:.80}, but the variables have no names; {remedy}")
    if (number := (index := _index_of(names)).find(cell)) is None:
        problem = f"{cell!r:.80} is not a variable{index.guess(cell)}"
        raise InputError(f"required: {problem}; use one of the names")
    return number
