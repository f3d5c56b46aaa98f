"""Solving from Python: one objective or a matrix of them, under SciPy's `LinearConstraint`."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from types import TracebackType
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from amortize_cli.base.errors import InputError, SettingsError
from amortize_cli.base.path_names import local_path
from amortize_cli.base.settings import DEFAULT_MEMORY_MIB, Settings, checked_jobs
from amortize_cli.methods.solver.protocol import Solver
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.from_scipy import class_of
from amortize_cli.problem.layouts import LayoutMemo
from amortize_cli.problem.numbers.large_integers import blurred_rows
from amortize_cli.problem.work import FEASIBLE, OPTIMAL, STATUSES, UNKNOWN
from amortize_cli.schedule.engine import Engine
from amortize_cli.schedule.matrix import InvalidObjective, solve_matrix
from amortize_cli.schedule.sources import source_names

if TYPE_CHECKING:
    from scipy.optimize import LinearConstraint

    ConstraintsLike: TypeAlias = LinearConstraint | Sequence[LinearConstraint] | Constraints

Sense = Literal["max", "min"]
_SIGNS = {"max": 1.0, "min": -1.0}


class Solution(NamedTuple):
    """One answer. The fields mean what the columns of `solutions.parquet` do."""

    status: str
    active: np.ndarray | None
    value: float | None
    bound: float | None
    source: str
    variables: int

    @property
    def x(self) -> np.ndarray | None:
        """The 0-1 vector."""
        if self.active is None:
            return None
        x = np.zeros(self.variables, np.int64)
        x[self.active] = 1
        return x


def _solution(chosen: np.ndarray, facts: np.ndarray, figures: np.ndarray, row: int) -> Solution:
    status, code = facts["status"].item(row), facts["source"].item(row)
    source, variables = source_names()[code], chosen.shape[1]
    bound = figures.item(1, row) if status in (OPTIMAL, FEASIBLE, UNKNOWN) else None
    if status not in (OPTIMAL, FEASIBLE):
        return Solution(STATUSES[status], None, None, bound, source, variables)
    active, value = chosen[row].nonzero()[0], figures.item(0, row)
    return Solution(STATUSES[status], active, value, bound, source, variables)


class Solutions(Sequence[Solution]):
    """The answers to a matrix of objectives: a sequence of `Solution`, and whole arrays."""

    def __init__(
        self, chosen: np.ndarray, facts: np.ndarray, values_and_bounds: np.ndarray
    ) -> None:
        self._chosen, self._facts, self._figures = chosen, facts, values_and_bounds

    def __len__(self) -> int:
        return len(self._facts)

    @overload
    def __getitem__(self, row: int) -> Solution: ...
    @overload
    def __getitem__(self, row: slice) -> list[Solution]: ...
    def __getitem__(self, row: int | slice) -> Solution | list[Solution]:
        if isinstance(row, slice):
            return [self[at] for at in range(len(self))[row]]
        return _solution(self._chosen, self._facts, self._figures, row)

    def __iter__(self) -> Iterator[Solution]:
        return (self[row] for row in range(len(self)))

    @cached_property
    def x(self) -> np.ndarray:
        """One 0-1 vector a row, all 0 where there is no answer."""
        return self._chosen.astype(np.int64)

    @property
    def values(self) -> np.ndarray:
        """NaN where there is no answer."""
        return self._figures[0]

    @property
    def bounds(self) -> np.ndarray:
        return self._figures[1]

    @property
    def statuses(self) -> np.ndarray:
        return np.array(STATUSES)[self._facts["status"]]

    @property
    def sources(self) -> np.ndarray:
        return np.array(source_names())[self._facts["source"]]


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
        self._layouts = LayoutMemo()

    @property
    def counts(self) -> Counter[str]:
        """The work so far: `instances`, `solver_calls`, `lp_calls`, `compilations`, `classes`."""
        return Counter(self._engine.context.counts)

    def prepare(self, constraints: ConstraintsLike) -> Constraints:
        """Find the class of some constraints once, to spare each later call from hashing them."""
        if isinstance(constraints, Constraints):
            return constraints
        return class_of(constraints, self._layouts)

    def solve(
        self, objective: ArrayLike, constraints: ConstraintsLike, sense: Sense = "max"
    ) -> Solution:
        """Optimise `objective @ x` over 0-1 vectors. -inf (+inf for "min") forbids a variable."""
        found = self._solve_matrix(_objectives(objective, 1)[None], constraints, sense, "")
        return _solution(*found, 0)

    def solve_many(
        self, objectives: ArrayLike, constraints: ConstraintsLike, sense: Sense = "max"
    ) -> Solutions:
        """Solve for each row of a matrix. Much faster than one `solve` for each."""
        matrix = _objectives(objectives, 2)
        if isinstance(constraints, list | tuple) and len(constraints) == len(matrix) > 1:
            raise InputError(
                "constraints: as many as objectives, which is ambiguous; pass prepare(constraints) "
                "to impose them all on every objective, or call solve once for each pair"
            )
        return Solutions(*self._solve_matrix(matrix, constraints, sense, "row {}: "))

    def save(self) -> None:
        self._engine.cache.save()

    def __enter__(self) -> Amortizer:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.save()

    def _solve_matrix(
        self, matrix: np.ndarray, constraints: ConstraintsLike, sense: Sense, place: str
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if sense not in _SIGNS:
            raise SettingsError(f"sense is {sense!r}: use 'max' or 'min'")
        prepared, sign = self.prepare(constraints), _SIGNS[sense]
        if prepared.variables != matrix.shape[1]:
            sizes = f"{matrix.shape[1]} coefficients for {prepared.variables} columns of A"
            raise InputError(f"objective: {sizes}; give one for each")
        try:
            found = solve_matrix(self._engine, prepared, matrix, sign)
        except InvalidObjective as error:
            raise InputError(f"{place.format(error.program)}{error}") from None
        except SystemError as error:
            raise _interruption_behind(error) or error from None
        self._engine.context.counts["instances"] += len(matrix)
        return found


def _interruption_behind(error: BaseException) -> BaseException | None:
    """Numba wraps what a signal handler raises while a compiled loop is returning its arrays."""
    cause = error.__cause__
    return _interruption_behind(cause) if isinstance(cause, SystemError) else cause


def _objectives(values: ArrayLike, dimensions: int) -> np.ndarray:
    try:
        given = np.asarray(values)
        array = np.asarray(given, np.float32 if given.dtype == np.float32 else np.float64, "C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"objective: not an array of numbers ({error})") from error
    if array.ndim != dimensions:
        raise InputError(
            f"objective: has the shape {array.shape}; give solve a vector, or solve_many a matrix"
        )
    if given.dtype.kind in "iuO" and given.size:
        offsets = np.arange(0, given.size + 1, given.shape[-1])
        if faults := blurred_rows(given.ravel(), offsets):
            raise faults[min(faults)]
    return array
