"""What the argument `constraints` may be, and which objectives each part of it holds for."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from amortize_cli.base.errors import InputError
from amortize_cli.formats.given.numbers import NO_BOUND, exact_floats
from amortize_cli.formats.given.prepared import PreparedModel
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.stated import Stated
from amortize_cli.structures.base import Structure, Structured

_ROWS = "give a scipy.optimize.LinearConstraint"
_FORMS = f"{_ROWS}, a tuple (A, lower, upper) or a structure"


@dataclass(slots=True)
class Given:
    """All that one program is subject to."""

    structure: Structure | None
    # The user's rows, in order, as `from_scipy` takes them. Beside a structure, also functions from
    # a length to rows. A `Stated` is a prepared structure's, whose rows always hold.
    parts: tuple[Any, ...]
    model: PreparedModel | None = None
    prepared: Constraints | None = None  # the class itself, if nothing else was given

    @property
    def is_bare(self) -> bool:
        return all(isinstance(part, Stated) for part in self.parts)

    def at(self, length: int) -> Given:
        """Put the rows for a structure's length in place of each function."""
        if self.structure is None or not self.parts:
            return self
        parts: list[Any] = []
        for part in self.parts:
            if callable(part):
                parts += matrices_in("constraints", part(length))
            elif not isinstance(part, Stated) or part.variables == self.structure.variables(length):
                parts.append(part)
        return Given(self.structure, tuple(parts), self.model, self.prepared)


def for_all(constraints: Any) -> Given:
    """Read constraints that hold together."""
    if type(constraints) is Constraints:
        return Given(None, (constraints,), None, constraints)
    if hasattr(constraints, "lb"):
        return Given(None, (constraints,))
    given = _together(constraints)
    if given.structure is None and not given.parts:
        raise InputError(f"constraints: is empty; {_FORMS}")
    return given


def by_program(constraints: Any, count: int) -> Given | list[Given]:
    """Read constraints for `count` objectives: those of all, or a list with each one's own."""
    if not is_list(constraints):
        return for_all(constraints)
    if is_list_of_lists(constraints):
        if len(constraints) != count:
            raise InputError(
                f"constraints: {len(constraints)} lists for {count} objectives; give one for each, "
                "or a flat list that holds for all"
            )
    elif len(constraints) != count or not count or _is_structure_and_rows(constraints):
        return for_all(constraints)
    distinct = {id(one): one for one in constraints}
    read = {key: _together(one) for key, one in distinct.items()}
    return [read[id(one)] for one in constraints]


def matrices_in(name: str, value: Any) -> list[Any]:
    """Read the rows that a function of the user's has returned."""
    parts = [] if value is None else list(_flattened(name, value))
    if any(callable(part) or isinstance(part, Structure | Structured) for part in parts):
        raise InputError(f"{name}: a function returned no rows; return a LinearConstraint or None")
    return parts


def is_list(value: Any) -> bool:
    if isinstance(value, tuple) and len(value) == 3:
        return not (_are_bounds(value[1]) and _are_bounds(value[2]))
    return isinstance(value, list | tuple)


def is_list_of_lists(constraints: Sequence[Any]) -> bool:
    return bool(constraints) and all(map(is_list, constraints))


def _are_bounds(value: Any) -> bool:
    first = value[0] if isinstance(value, list | tuple) and value else value
    if isinstance(first, list | tuple):
        return first is value
    return first is None or isinstance(first, Real) or getattr(first, "ndim", 2) <= (first is value)


def _is_structure_and_rows(constraints: Sequence[Any]) -> bool:
    def count(values: Any) -> int:
        return sum(isinstance(one, Structure | Structured) for one in values)

    return count(constraints) == 1 == count(_flattened("constraints", constraints))


def _together(value: Any) -> Given:
    structures: list[Structure] = []
    parts: list[Any] = []
    for part in _flattened("constraints", value):
        if isinstance(part, Structured):
            structures.append(part.structure)
            parts += filter(None, [part.own_rows or part.stated])
        elif isinstance(part, Structure):
            structures.append(part)
        else:
            parts.append(part)
    models = [part for part in parts if isinstance(part, PreparedModel)]
    for kind, found in (("structure", structures), ("model", models)):
        if len(found) > 1:
            raise InputError(
                f"constraints: holds {len(found)} {kind}s; give one {kind} and any rows, or a list "
                "with one for each objective"
            )
    if not structures and any(map(callable, parts)):
        raise InputError("constraints: holds a function; give a structure, such as Tree(), too")
    prepared = value if isinstance(value, Constraints) else None
    return Given(next(iter(structures), None), tuple(parts), next(iter(models), None), prepared)


def _flattened(name: str, value: Any) -> Iterator[Any]:
    if hasattr(value, "lb") or isinstance(value, Constraints | Structure) or callable(value):
        yield value
    elif is_list(value):
        for one in value:
            yield from _flattened(name, one)
    elif isinstance(value, tuple):
        yield _Triple.of(name, *value)
    elif isinstance(value, str | os.PathLike):
        raise InputError(f"{name}: is a path; read a model file once, with prepare(path)")
    else:
        kind = type(value).__name__
        raise InputError(f"{name}: {_FORMS if name == 'constraints' else _ROWS}, not {kind}")


@dataclass
class _Triple:
    """Unlike a `LinearConstraint`, it keeps float32."""

    A: Any
    lb: np.ndarray
    ub: np.ndarray

    @classmethod
    def of(cls, name: str, matrix: Any, lower: Any, upper: Any) -> _Triple:
        if not hasattr(matrix, "tocsr"):
            matrix = np.atleast_2d(exact_floats(name, matrix))
        if matrix.ndim != 2:
            raise InputError(f"{name}: A has the shape {matrix.shape}; give a matrix")
        height, sides = matrix.shape[0], []
        for (side, null), given in zip(NO_BOUND.items(), (lower, upper), strict=True):
            bounds = exact_floats(name, given, null)
            if bounds.shape not in ((), (1,), (height,)):
                sizes = f"{bounds.size} {side} bounds for the {height} rows of A"
                raise InputError(f"{name}: {sizes}; give one a row")
            sides.append(np.full(height, bounds))
        return cls(matrix, *sides)
