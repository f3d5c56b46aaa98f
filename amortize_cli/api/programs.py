"""The programs of one call: its objectives, each with its constraints and its sense."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from amortize_cli.api.answers import Found, Solutions
from amortize_cli.api.arrays import as_array, as_floats, refuse_blurred
from amortize_cli.api.classes import Classes
from amortize_cli.base.errors import InputError, SettingsError
from amortize_cli.formats.given.bounds import read_bounds
from amortize_cli.formats.given.constraints import Given
from amortize_cli.formats.given.frames import count_of, in_model_order
from amortize_cli.formats.given.numbers import NO_BOUND
from amortize_cli.formats.given.required import Names, read_required
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.layouts import Ragged
from amortize_cli.problem.stated import Stated
from amortize_cli.problem.work import FACTS
from amortize_cli.schedule.matrix import InvalidObjective, objective_fault
from amortize_cli.structures.base import Structure

Sense = Literal["max", "min"]
_SIGNS = {"max": 1.0, "min": -1.0}


@dataclass(slots=True)
class Group:
    """Programs that differ only in their objectives, and perhaps in the bounds of their rows."""

    given: Given  # of the first program, with no function of the length left in it
    length: int | None  # under a structure
    sign: float
    matrix: np.ndarray  # of objectives
    programs: np.ndarray | None = None  # their numbers in the call, or None for all
    stated: list[Stated] | None = None  # each one's rows, if their bounds differ
    bounds: dict[str, np.ndarray] | None = None  # those bounds, by side and program

    @property
    def constant(self) -> float:
        return 0.0 if self.given.model is None else self.given.model.offset


# Gets a group, and the class of its first program.
Solve = Callable[[Group, Constraints], Found]


class Programs:
    def __init__(self, classes: Classes, groups: list[Group], count: int, is_single: bool) -> None:
        self._classes, self.groups, self.count, self._is_single = classes, groups, count, is_single

    @classmethod
    def single(
        cls, classes: Classes, objective: Any, constraints: Any, sense: Sense | None
    ) -> Programs:
        given = classes.for_all(constraints)
        if given.model is not None:
            objective, _ = in_model_order(objective, [given])
        group = _group(given, as_array("objective", objective)[None], sense, True)
        return cls(classes, [group], 1, True)

    @classmethod
    def many(
        cls, classes: Classes, objectives: Any, constraints: Any, sense: Sense | None
    ) -> Programs:
        count = count_of(objectives)
        if (shared := classes.with_one_matrix(constraints, count)) is not None:
            with suppress(InputError):  # Read one by one, below, the fault gets its row.
                group = _group(shared[0], as_array("objective", objectives), sense, False)
                group.programs, group.bounds = np.arange(count), shared[1]
                return cls(classes, [group], count, False)
        given = classes.by_program(constraints, count)
        if isinstance(given, list):
            objectives, _ = in_model_order(objectives, given)
            return cls(classes, _grouped(classes, given, objectives, sense), count, False)
        if given.model is not None:
            objectives, _ = in_model_order(objectives, [given])
        group = _group(given, as_array("objective", objectives), sense, False)
        return cls(classes, [group], count, False)

    @classmethod
    def to_explain(
        cls, classes: Classes, objective: Any, constraints: Any, sense: Sense | None, length: Any
    ) -> Programs:
        """One program, whose objective is 0 unless it is given."""
        if objective is not None:
            program = cls.single(classes, objective, constraints, sense)
            if length is not None and length != program.groups[0].length:
                raise SettingsError(f"length is {length!r:.80}, not the objective's: leave it out")
            return program
        given = classes.for_all(constraints)
        if length is None and given.structure is not None and given.prepared is None:
            length = classes.length_of_rows(given)
        found = classes.class_of(given, length := checked_length(given, length))
        given = given if length is None else given.at(length)
        group = Group(given, length, sign_of(sense, given), np.zeros((1, found.variables)))
        return cls(classes, [group], 1, True)

    def required(self, required: Any) -> Ragged | None:
        """Read that argument: the numbers of the variables that must be 1, for each program."""
        if required is None:
            return None
        shapes = {_shape(group) for group in self.groups}
        shape = shapes.pop() if len(shapes) == 1 else None
        return read_required(required, self._sizes(), self._names(), shape)

    def bounds(self, lower: Any, upper: Any) -> tuple[np.ndarray | None, np.ndarray | None]:
        """Read those arguments: [programs, rows] for each that is given."""
        if lower is None and upper is None:
            return None, None
        stated: Any = self.stated(self.groups[0])
        if len(self.groups) > 1 or self.groups[0].stated:
            stated = self._for_each(lambda g: g.stated or [self.stated(g)] * len(g.matrix))
        return (
            read_bounds("lower", lower, stated, self.count),
            read_bounds("upper", upper, stated, self.count),
        )

    def stated(self, group: Group) -> Stated | None:
        """The user's rows of a group's first program."""
        return self._classes.stated(group.given)

    def own_bounds(self, group: Group, side: str) -> np.ndarray:
        """Check one side of the bounds that a group's programs have each brought."""
        assert group.bounds is not None
        bounds = group.bounds[side]
        is_valid = (bounds < np.inf if side == "lower" else bounds > -np.inf).all(1)
        for position in np.flatnonzero(~is_valid)[:1].tolist():
            problem = f"constraints: a bound in {side} is NaN, or infinite on the wrong side"
            raise InputError(
                self._about(group, position, f"{problem}; use {NO_BOUND[side]} for none")
            )
        return bounds

    def class_of(self, group: Group) -> Constraints:
        """That of a group's first program."""
        found = self._classes.class_of(group.given, group.length)
        _check_width(group, found.variables)
        return found

    def solve(self, solve: Solve) -> Solutions:
        """Solve group by group, and put the answers in the order of the call."""
        if len(self.groups) == 1:
            found, model = self._solve(solve, self.groups[0]), self.groups[0].given.model
            return Solutions(*found, [model.names] * len(found[1]) if model else ())
        sizes = self._sizes()
        chosen = np.zeros((self.count, sizes.max()), np.uint8)
        facts, figures = np.empty(self.count, FACTS), np.empty((2, self.count))
        for group in self.groups:
            own, width = self._numbers(group), group.matrix.shape[1]
            chosen[own, :width], facts[own], figures[:, own] = self._solve(solve, group)
        return Solutions(chosen, facts, figures, self._names(), sizes)

    def invalid(self, group: Group, position: int) -> InputError:
        """Name the entry of an objective that is NaN or too large."""
        place = (
            "entry {}".format if (model := group.given.model) is None else model.names.__getitem__
        )
        fault = objective_fault(group.matrix[position], group.sign, place)
        return InputError(self._about(group, position, fault))

    def _solve(self, solve: Solve, group: Group) -> Found:
        try:
            constraints = self.class_of(group)
        except InputError as error:
            if group.programs is None:
                raise
            raise InputError(self._about(group, 0, error)) from None
        try:
            return solve(group, constraints)
        except InvalidObjective as error:
            raise self.invalid(group, error.program) from None

    def _about(self, group: Group, position: int, error: object) -> str:
        return str(error) if self._is_single else f"row {self._numbers(group)[position]}: {error}"

    def _numbers(self, group: Group) -> np.ndarray:
        return np.arange(self.count) if group.programs is None else group.programs

    def _sizes(self) -> np.ndarray:
        sizes = np.empty(self.count, np.int64)
        for group in self.groups:
            sizes[self._numbers(group)] = group.matrix.shape[1]
        return sizes

    def _names(self) -> list[Names]:
        if not any(group.given.model for group in self.groups):
            return []
        return self._for_each(lambda g: [g.given.model and g.given.model.names] * len(g.matrix))

    def _for_each(self, of_group: Callable[[Group], list[Any]]) -> list[Any]:
        if len(self.groups) == 1:
            return of_group(self.groups[0])
        cells: list[Any] = [None] * self.count
        for group in self.groups:
            for program, cell in zip(self._numbers(group).tolist(), of_group(group), strict=True):
                cells[program] = cell
        return cells


def sign_of(sense: Sense | None, given: Given | None = None, default: Sense = "max") -> float:
    """Without a sense, take the model's."""
    if sense is None:
        return _SIGNS[default if given is None or given.model is None else given.model.sense]
    if not isinstance(sense, str) or sense not in _SIGNS:
        raise SettingsError(f"sense is {sense!r}: use 'max' or 'min'")
    return _SIGNS[sense]


def checked_length(given: Given, length: Any) -> int | None:
    """Read the argument `length`, which only a structure that is not prepared takes."""
    if given.structure is None or given.prepared is not None:
        if length is not None:
            raise SettingsError("length is for a structure: leave it out")
        return getattr(given.prepared, "length", None)
    if not isinstance(length, int | np.integer) or length < 0:
        raise SettingsError(f"length is {length!r:.80}: a structure needs a whole number")
    return int(length)


def _group(given: Given, objectives: np.ndarray, sense: Sense | None, is_single: bool) -> Group:
    sign, matrix, length = sign_of(sense, given), as_floats("objective", objectives), None
    if given.structure is not None:
        matrix, length = _flattened(matrix, given.structure, is_single)
        given = given.at(length)
    if matrix.ndim != 2:
        shape = f"has the shape {objectives.shape[is_single:]}"
        raise InputError(f"objective: {shape}; give solve a vector, or solve_many a matrix")
    refuse_blurred(objectives)
    if not given.parts and given.structure is None:
        given = Given(None, (Stated.without_rows(matrix.shape[1]),))
    return Group(given, length, sign, matrix)


def _grouped(
    classes: Classes, each: list[Given], objectives: Any, sense: Sense | None
) -> list[Group]:
    """Sort programs by the content of their matrices."""
    if hasattr(objectives, "shape"):
        objectives = as_array("objective", objectives)
    members: dict[tuple, list[tuple[int, Group, Any]]] = {}
    for program, (given, objective) in enumerate(zip(each, objectives, strict=True)):
        try:
            own = _group(given, as_array("objective", objective)[None], sense, True)
            if (stated := classes.stated(own.given)) is not None:
                _check_width(own, stated.variables)
        except InputError as error:
            raise InputError(f"row {program}: {error}") from None
        rows = stated and (stated.matrix_digest, *(stated.bounds(side).dtype for side in NO_BOUND))
        key = rows, given.structure, own.length, own.matrix.shape, given.model
        members.setdefault(key, []).append((program, own, stated))
    groups = []
    for listed in members.values():
        programs, singles, rows_of = zip(*listed, strict=True)
        matrix = np.concatenate([own.matrix for own in singles])
        groups.append(group := replace(singles[0], matrix=matrix, programs=np.array(programs)))
        if len(set(rows_of)) > 1:
            group.stated = list(rows_of)
            group.bounds = {
                side: np.array([own.bounds(side) for own in rows_of]) for side in NO_BOUND
            }
    return groups


def _check_width(group: Group, variables: int) -> None:
    if variables != group.matrix.shape[1]:
        sizes = f"{group.matrix.shape[1]} coefficients for {variables} columns of A"
        raise InputError(f"objective: {sizes}; give one for each")


def _shape(group: Group) -> tuple[int, ...] | None:
    """That of a structure's scores, if it holds each variable once."""
    if group.given.structure is None or group.length is None:
        return None
    shape = group.given.structure.shape(group.length)
    return shape if math.prod(shape) == group.matrix.shape[1] else None


def _flattened(scores: np.ndarray, structure: Structure, is_single: bool) -> tuple[np.ndarray, int]:
    """Take a structure's objectives as vectors, or in its own shape. Return the length too."""
    if scores.ndim == 2:
        length = structure.of_size(scores.shape[1]).length
        if math.prod(structure.shape(length)) != scores.shape[1]:
            return scores, length
        scores = scores.reshape(len(scores), *structure.shape(length))
    if scores.ndim < 2 or scores.shape[1:] != structure.shape(length := scores.shape[1]):
        shape = scores.shape[is_single:]
        raise InputError(f"objective: has the shape {shape}; give each as {structure.layout}")
    values, _ = structure.objectives(scores, np.full(len(scores), length))
    return values.reshape(len(scores), structure.variables(length)), length
