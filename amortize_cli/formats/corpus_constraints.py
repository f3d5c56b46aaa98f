"""From the `constraints`, `lower` and `upper` of `write_corpus` to each program's matrix."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from amortize_cli.base.errors import InputError
from amortize_cli.formats.corpus_rows import ConstraintArrays
from amortize_cli.formats.given.bounds import read_bounds
from amortize_cli.formats.given.constraints import Given
from amortize_cli.formats.given.numbers import exact_floats
from amortize_cli.problem.from_scipy import stated_of
from amortize_cli.problem.numbers.widths import widened
from amortize_cli.problem.stated import Stated


def stated_by_program(given: list[Given], sizes: list[int]) -> list[Stated | None]:
    """Read each distinct set of rows once. A bare structure has none."""
    keys = [
        (own.structure, size, *map(id, own.parts)) for own, size in zip(given, sizes, strict=True)
    ]
    found: dict[tuple, Stated | None] = {}
    for program, key in enumerate(keys):
        if key not in found:
            found[key] = _stated(given[program], sizes[program], program)
    return [found[key] for key in keys]


def matrices_by_program(
    stated: list[Stated | None], lower: Any, upper: Any
) -> list[ConstraintArrays | None]:
    """Return the columns of each program, with the bounds that are given, all of one width."""
    sides = {"lower": lower, "upper": upper}
    read = {side: read_bounds(side, given, stated, len(stated)) for side, given in sides.items()}
    bounds = {side: rows for side, rows in read.items() if rows is not None}
    arrays = {own: _arrays(own) for own in dict.fromkeys(stated) if own is not None}
    numbers = [*bounds.values(), *(part for own in arrays.values() for part in own[2:])]
    if common_width(numbers) is np.float64:
        bounds = {side: widened(rows) for side, rows in bounds.items()}
        arrays = {own: ConstraintArrays(*a[:2], *map(widened, a[2:])) for own, a in arrays.items()}
    if not bounds:
        return [None if own is None else arrays[own] for own in stated]
    return [
        arrays[own]._replace(**{side: b[at, : own.height] for side, b in bounds.items()})
        if own is not None
        else None
        for at, own in enumerate(stated)
    ]


def common_width(arrays: Iterable[np.ndarray]) -> type:
    return np.float32 if all(array.dtype == np.float32 for array in arrays) else np.float64


def _stated(given: Given, variables: int, program: int) -> Stated | None:
    place = f"constraints of program {program}"
    if given.structure is not None:
        given = given.at(given.structure.of_size(variables).length)
    if not given.parts:
        return None if given.structure else Stated.without_rows(variables)
    own = stated_of(given.parts, place)
    if own.variables != variables:
        raise InputError(
            f"objective {program} has {variables} coefficients but its constraint matrix "
            f"has {own.variables} columns: give both one for each variable"
        )
    if not np.isfinite(own.data).all() or np.isnan([*map(own.bounds, ("lower", "upper"))]).any():
        raise InputError(f"{place}: use finite coefficients, and an infinity for a missing bound")
    return own


def _arrays(own: Stated) -> ConstraintArrays:
    numbers = own.data, own.bounds("lower"), own.bounds("upper")
    floats = (exact_floats("constraints", part) for part in numbers)
    return ConstraintArrays(own.indptr, own.indices, *floats)
