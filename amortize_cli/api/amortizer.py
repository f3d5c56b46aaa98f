"""Solving from Python: one objective, a matrix of them, or a padded batch of scores."""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Callable, Sequence
from types import TracebackType
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from amortize_cli.api.answers import Decoded, Solution, Solutions, solution_at
from amortize_cli.api.arrays import as_array, as_floats, refuse_blurred
from amortize_cli.api.classes import Classes, Family, family_of
from amortize_cli.api.decoding import PaddedBatch
from amortize_cli.base.errors import InputError, SettingsError
from amortize_cli.base.path_names import local_path
from amortize_cli.base.settings import DEFAULT_MEMORY_MIB, Settings, checked_jobs
from amortize_cli.methods.solver.protocol import Solver
from amortize_cli.problem.constraints import Constraints
from amortize_cli.schedule.engine import Engine
from amortize_cli.schedule.matrix import InvalidObjective
from amortize_cli.schedule.sentences import has_search, solve_with_search
from amortize_cli.structures.base import Structure

if TYPE_CHECKING:
    from scipy.optimize import LinearConstraint

    Matrices: TypeAlias = LinearConstraint | Sequence[LinearConstraint] | Constraints
    ByLength: TypeAlias = Callable[[int], Matrices | None]
    ConstraintsLike: TypeAlias = Matrices | Structure | Sequence[Matrices | Structure | ByLength]
    Callback: TypeAlias = Callable[[np.ndarray], Matrices | None]

Sense = Literal["max", "min"]
_SIGNS = {"max": 1.0, "min": -1.0}


class Amortizer:
    """Solves 0-1 programs, and learns from each one for the next. It takes one call at a time.

    Parameters
    ----------
    scheme, eps, support, top_k, normalize, time_limit, seed
        As for `amortize run`. An option that the scheme does not take raises `SettingsError`.
    cache
        A folder, which other processes may share. None keeps the cache in memory. What is
        learned is written by `save`, and on leaving a `with` block.
    read_only
        Learn, but write nothing back.
    solver
        An integer solver of your own, in place of CP-SAT: see `Solver`.
    memory
        MiB for the classes kept in memory, by all jobs together.
    jobs
        Threads that may share the objectives of one `solve_many`. A `solver` of your own is called
        by one of them at a time.
    """

    def __init__(
        self,
        scheme: str = "auto",
        *,
        cache: str | os.PathLike[str] | None = None,
        read_only: bool = False,
        solver: Solver | None = None,
        eps: float | None = None,
        support: int | None = None,
        top_k: int | None = None,
        normalize: bool = False,
        time_limit: float | None = None,
        seed: int = 0,
        memory: int = DEFAULT_MEMORY_MIB,
        jobs: int = 1,
    ) -> None:
        settings = Settings.from_options(
            scheme=scheme,
            eps=eps,
            support=support,
            top_k=top_k,
            normalize=normalize,
            time_limit=time_limit,
            seed=seed,
        )
        folder = None if cache is None else local_path(cache).absolute()
        self._engine = Engine(
            settings, folder, read_only, solver, memory << 20, jobs=checked_jobs(jobs)
        )
        self._classes = Classes()

    @property
    def counts(self) -> Counter[str]:
        """The work so far: `instances`, `solver_calls`, `lp_calls`, `separations`, `classes`."""
        return Counter(self._engine.context.counts)

    def prepare(self, constraints: ConstraintsLike) -> ConstraintsLike:
        """Find the class of some constraints once, to spare each later call from hashing them."""
        if isinstance(constraints, Constraints) or (family := family_of(constraints)) is None:
            return self._classes.of_matrix(constraints)
        if not family.rows or any(map(callable, family.rows)):
            return constraints
        variables = self._classes.of_matrix(family.rows[0]).variables
        return self._classes.of_family(family, family.structure.of_size(variables).length)

    def solve(
        self,
        objective: ArrayLike,
        constraints: ConstraintsLike,
        sense: Sense = "max",
        *,
        lazy: Callback | None = None,
    ) -> Solution:
        """Optimise `objective @ x` over 0-1 vectors. -inf (+inf for "min") forbids a variable.

        `lazy` gets an `x` that meets the constraints. It returns further rows that `x` breaks, or
        None to accept it. They must hold for every objective, as they are kept for later calls.
        """
        given = as_array("objective", objective)[None]
        return solution_at(*self._solve_matrix(given, constraints, sense, lazy, True), 0)

    def solve_many(
        self,
        objectives: ArrayLike,
        constraints: ConstraintsLike,
        sense: Sense = "max",
        *,
        lazy: Callback | None = None,
    ) -> Solutions:
        """Solve for each row of a matrix. Much faster than one `solve` for each."""
        given = as_array("objective", objectives)
        is_list = isinstance(constraints, list | tuple) and family_of(constraints) is None
        if is_list and given.ndim == 2 and len(constraints) == len(given) > 1:  # type: ignore[arg-type]
            raise InputError(
                "constraints: as many as objectives, which is ambiguous; pass prepare(constraints) "
                "to impose them all on every objective, or call solve once for each pair"
            )
        return Solutions(*self._solve_matrix(given, constraints, sense, lazy, False))

    def decode(
        self,
        scores: ArrayLike,
        structure: ConstraintsLike,
        lengths: ArrayLike | None = None,
        *,
        sense: Sense = "max",
        lazy: Callback | None = None,
    ) -> Decoded:
        """Find the best structure for each item of a batch that is padded at the end.

        `structure` may be a list of one structure and further rows. A function there gets a length,
        and returns the rows for the items of that length.
        """
        if (family := family_of(structure)) is None:
            raise InputError("decode: give a structure such as Tags(labels), or use solve_many")
        batch = PaddedBatch(scores, family.structure, lengths, sign_of(sense))

        def class_of(length: int) -> Constraints:
            return self._with_lazy(self._classes.of_family(family, length), lazy)

        try:
            if not family.rows and lazy is None and has_search(self._engine, family.structure):
                batch.search(self._engine)
            decoded = batch.solve(self._engine, class_of)
        except SystemError as error:
            raise _interruption_behind(error) or error from None
        self._engine.context.counts["instances"] += len(decoded)
        return decoded

    def save(self) -> None:
        self._engine.cache.save()

    def __enter__(self) -> Amortizer:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.save()

    def _with_lazy(self, constraints: Constraints, lazy: Callback | None) -> Constraints:
        return constraints if lazy is None else self._classes.with_callback(constraints, lazy)

    def _solve_matrix(
        self,
        given: np.ndarray,
        constraints: ConstraintsLike,
        sense: Sense,
        lazy: Callback | None,
        is_single: bool,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        sign, matrix = sign_of(sense), as_floats("objective", given)
        if (family := family_of(constraints)) is not None:
            matrix, length = _flattened(matrix, family, is_single)
        if matrix.ndim != 2:
            shape = f"has the shape {given.shape[is_single:]}"
            raise InputError(f"objective: {shape}; give solve a vector, or solve_many a matrix")
        refuse_blurred(given)
        if family is None or isinstance(constraints, Constraints):
            prepared = self._classes.of_matrix(constraints)
        else:
            prepared = self._classes.of_family(family, length)
        if prepared.variables != matrix.shape[1]:
            sizes = f"{matrix.shape[1]} coefficients for {prepared.variables} columns of A"
            raise InputError(f"objective: {sizes}; give one for each")
        try:
            found = solve_with_search(self._engine, self._with_lazy(prepared, lazy), matrix, sign)
        except InvalidObjective as error:
            raise InputError(str(error) if is_single else f"row {error.program}: {error}") from None
        except SystemError as error:
            raise _interruption_behind(error) or error from None
        self._engine.context.counts["instances"] += len(matrix)
        return found


def sign_of(sense: Sense) -> float:
    if not isinstance(sense, str) or sense not in _SIGNS:
        raise SettingsError(f"sense is {sense!r}: use 'max' or 'min'")
    return _SIGNS[sense]


def _flattened(scores: np.ndarray, family: Family, is_single: bool) -> tuple[np.ndarray, int]:
    """Take a structure's objectives as vectors, or in its own shape. Return the length too."""
    structure = family.structure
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


def _interruption_behind(error: BaseException) -> BaseException | None:
    """Numba wraps what a signal handler raises while a compiled loop is returning its arrays."""
    cause = error.__cause__
    return _interruption_behind(cause) if isinstance(cause, SystemError) else cause
