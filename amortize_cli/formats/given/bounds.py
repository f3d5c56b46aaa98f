"""The arguments `lower` and `upper`, as a row of bounds for each program."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from amortize_cli.base.errors import InputError
from amortize_cli.formats.given.frames import Frame, frame_of
from amortize_cli.formats.given.names import NameIndex
from amortize_cli.formats.given.numbers import NO_BOUND, exact_floats
from amortize_cli.problem.numbers.widths import widened
from amortize_cli.problem.stated import Stated


def read_bounds(
    side: str, bounds: Any, stated: Stated | Sequence[Stated | None] | None, count: int
) -> np.ndarray | None:
    """Return [programs, rows] floats for `side`, "lower" or "upper", or None if none are given.

    `stated` is the user's rows: those of all programs, or each one's. A program with fewer rows
    than another has no bounds in the rest. Bounds for all are a read-only view, with a stride of 0.
    """
    if bounds is None:
        return None
    each = stated if isinstance(stated, Sequence) else [stated]
    heights = np.array([0 if own is None else own.height for own in each])
    if not (height := heights.max(initial=0)) and count:
        raise InputError(f"{side}: the constraints have no rows of yours to bound; leave it out")
    frame = frame_of(bounds)
    if frame is not None and _names_rows(frame, bounds, each):
        found = _by_name(side, frame, each, count, height)
    elif heights.min(initial=height) < height:
        found = _of_any_lengths(side, bounds, heights)
    else:
        found = _shaped(side, exact_floats(side, bounds, NO_BOUND[side]), count, height)
    if not (is_usable := found < np.inf if side == "lower" else found > -np.inf).all():
        program, row = np.argwhere(~is_usable)[0]
        place = f"{side} of program {program}" if len(found) > 1 else side
        remedy = f"use a number, or {NO_BOUND[side]} for no bound"
        raise InputError(f"{place}: is {found[program, row]} for row {row}; {remedy}")
    return np.broadcast_to(found, (count, height))


def _shaped(side: str, array: np.ndarray, count: int, height: int) -> np.ndarray:
    if array.shape in ((), (height,), (1, height)):
        return np.full((1, height), array)
    if array.shape == (count, height) or (array.shape == (count,) and height == 1):
        return array.reshape(count, height)
    for_each = f", or a matrix of {count} such vectors" if count > 1 else ""
    remedy = f"give a vector of {height}, one for each row of the constraints{for_each}"
    raise InputError(f"{side}: has the shape {array.shape}; {remedy}")


def _of_any_lengths(side: str, bounds: Any, heights: np.ndarray) -> np.ndarray:
    found = np.full((len(heights), heights.max()), NO_BOUND[side])
    if not np.iterable(bounds) or len(vectors := list(bounds)) != len(heights):
        raise InputError(f"{side}: the programs differ in their rows; give a vector for each")
    for program, (vector, height) in enumerate(zip(vectors, heights.tolist(), strict=True)):
        place = f"{side} of program {program}"
        own = exact_floats(place, vector, NO_BOUND[side])
        if own.shape != (height,):
            raise InputError(f"{place}: has the shape {own.shape}; give a vector of {height}")
        found[program, :height] = widened(own)
    return found


def _names_rows(frame: Frame, bounds: Any, each: Sequence[Stated | None]) -> bool:
    """The labels of a Series may as well be those of the objectives."""
    if isinstance(bounds, Mapping):
        return True
    names = next((own.row_names for own in each if own is not None and own.row_names), None)
    if names is None or getattr(bounds, "ndim", 2) == 2:
        return names is not None
    index = NameIndex(names)
    return len(names) > 1 or any(index.find(label) is not None for label in frame.header)


def _by_name(
    side: str, frame: Frame, each: Sequence[Stated | None], count: int, height: int
) -> np.ndarray:
    """A row that is not named keeps its bound."""
    columns = []
    for column, name in enumerate(frame.header):
        place, cells = f"{side}: {name!r:.80}", frame.columns[column]
        numbers = NO_BOUND[side] if cells is None else frame.numbers(column)
        if numbers is None or np.shape(numbers) not in ((), (count,)):
            raise InputError(f"{place} needs one number, or one for each of {count} objectives")
        columns.append(np.broadcast_to(widened(exact_floats(place, numbers)), count))
    found = np.full((count, height), NO_BOUND[side])
    owners: dict[Stated | None, list[int]] = {}
    for program, own in enumerate(each):
        owners.setdefault(own, []).append(program)
    for own, listed in owners.items():
        programs = slice(None) if len(owners) == 1 else listed
        if own is None or not own.row_names:
            raise InputError(f"{side}: the rows have no names; give a bound for each, in order")
        found[programs, : own.height] = widened(own.bounds(side))
        index, seen = NameIndex(own.row_names), set()
        for name, numbers in zip(frame.header, columns, strict=True):
            if (row := index.find(name)) is None:
                problem = f"{name!r:.80} is not a constraint{index.guess(name)}"
                raise InputError(f"{side}: {problem}; use one of constraint_names")
            if row in seen or own.row_names.count(own.row_names[row]) > 1:
                raise InputError(f"{side}: {name!r:.80} occurs twice; give each row one name")
            seen.add(row)
            found[programs, row] = numbers[programs]
    return found
