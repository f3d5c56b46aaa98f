"""Solving from Python: one objective, a matrix of them, or a padded batch of scores."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from types import TracebackType
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike

from amortize_cli.api.answers import Decoded, Solution, Solutions
from amortize_cli.api.classes import Classes
from amortize_cli.api.decoding import PaddedBatch
from amortize_cli.api.programs import Programs, Sense, sign_of
from amortize_cli.api.solving import Call, check_ranks
from amortize_cli.base.errors import InputError, SettingsError
from amortize_cli.base.path_names import local_path
from amortize_cli.base.settings import DEFAULT_MEMORY_MIB, Settings, checked_jobs
from amortize_cli.formats.given.constraints import for_all
from amortize_cli.formats.given.prepared import PreparedModel
from amortize_cli.methods.solver.protocol import Solver
from amortize_cli.problem.constraints import Constraints
from amortize_cli.schedule.engine import Engine
from amortize_cli.schedule.sentences import has_search
from amortize_cli.structures.base import Structure

if TYPE_CHECKING:
    from scipy.optimize import LinearConstraint

    from amortize_cli.api.explaining.explanation import Explanation

    Objectives: TypeAlias = ArrayLike | Sequence[ArrayLike] | Mapping[str, ArrayLike]
    Matrix: TypeAlias = LinearConstraint | tuple[Any, Any, Any] | Constraints
    Matrices: TypeAlias = Matrix | Sequence[Matrix]
    ByLength: TypeAlias = Callable[[int], Matrices | None]
    ConstraintsLike: TypeAlias = Matrix | Structure | Sequence["ConstraintsLike" | ByLength]
    Callback: TypeAlias = Callable[[np.ndarray], Matrices | None]

Result = TypeVar("Result")


class Amortizer:
    """Solves 0-1 programs, and learns from each one for the next. It takes one call at a time.

    Parameters
    ----------
    scheme, eps, support, top_k, normalize, time_limit, gap, seed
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
        gap: float | None = None,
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
            gap=gap,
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

    @overload
    def prepare(self, constraints: str | os.PathLike[str]) -> PreparedModel: ...
    @overload
    def prepare(self, constraints: ConstraintsLike) -> ConstraintsLike: ...
    def prepare(self, constraints: Any) -> Any:
        """Find the class of some constraints once, to spare each later call from hashing them.

        A path names an MPS or LP file. The result then has its `names`, `constraint_names`,
        `objective`, `sense` and `offset`.
        """
        return self._classes.prepare(constraints)

    def solve(
        self,
        objective: Objectives,
        constraints: ConstraintsLike,
        sense: Sense | None = None,
        *,
        required: Any = None,
        lower: Any = None,
        upper: Any = None,
        lazy: Callback | None = None,
    ) -> Solution:
        """Optimise `objective @ x` over 0-1 vectors. -inf (+inf for "min") forbids a variable.

        `sense` defaults to a prepared model's, and else to "max". `required` lists variables that
        must be 1. `lower` and `upper` replace the bounds of your rows, for this program alone.

        `lazy` gets an `x` that meets the constraints. It returns further rows that `x` breaks, or
        None to accept it. They must hold for every objective, as they are kept for later calls.
        """
        program = Programs.single(self._classes, objective, constraints, sense)
        call = Call(self._engine, self._classes, program, required, lower, upper, lazy)
        return self._answered(1, call.solve)[0]

    def solve_many(
        self,
        objectives: Objectives,
        constraints: ConstraintsLike,
        sense: Sense | None = None,
        *,
        required: Any = None,
        lower: Any = None,
        upper: Any = None,
        lazy: Callback | None = None,
    ) -> Solutions:
        """Solve for each row of a matrix. Much faster than one `solve` for each.

        `[[c] for c in each]` gives each objective its own constraints, and perhaps its own length.
        `required` may be a Boolean matrix, and `lower` and `upper` may have a row for each.
        """
        programs = Programs.many(self._classes, objectives, constraints, sense)
        call = Call(self._engine, self._classes, programs, required, lower, upper, lazy)
        return self._answered(programs.count, call.solve)

    def best(
        self,
        objective: Objectives,
        constraints: ConstraintsLike,
        k: int,
        min_distance: int = 1,
        *,
        sense: Sense | None = None,
        required: Any = None,
        lower: Any = None,
        upper: Any = None,
        lazy: Callback | None = None,
    ) -> Solutions:
        """Find the `k` best answers, best first, or fewer if there are fewer.

        Each is the best that differs from all before it in at least `min_distance` variables.
        """
        check_ranks(self._engine, k, min_distance)
        program = Programs.single(self._classes, objective, constraints, sense)
        call = Call(self._engine, self._classes, program, required, lower, upper, lazy)
        return self._answered(1, lambda: call.best(int(k), int(min_distance)))

    def decode(
        self,
        scores: ArrayLike,
        structure: ConstraintsLike,
        lengths: ArrayLike | None = None,
        *,
        sense: Sense | None = None,
        required: ArrayLike | None = None,
        k: int | None = None,
        min_distance: int = 1,
        lazy: Callback | None = None,
    ) -> Decoded:
        """Find the best structure for each item of a batch that is padded at the end.

        `structure` may be a list of one structure and further rows. A function there gets a length,
        and returns the rows for the items of that length. `required` has a label for each word, or
        -1 to leave it free. With `k`, the answers have a further axis, as from `best`.
        """
        if (given := for_all(structure)).structure is None:
            raise InputError("decode: give a structure such as Tags(labels), or use solve_many")
        if k is not None:
            check_ranks(self._engine, k, min_distance)
        elif min_distance != 1:
            raise SettingsError("min_distance is between the k best: pass k too")
        ranks, engine = (k and int(k), int(min_distance)), self._engine
        batch = PaddedBatch(
            scores, given.structure, lengths, sign_of(sense, given), required, *ranks
        )
        is_bare = given.is_bare and lazy is None and min_distance == 1
        is_searched = is_bare and has_search(engine, given.structure)

        def class_of(length: int) -> Constraints:
            return self._classes.with_lazy(self._classes.class_of(given, length), lazy)

        def answer() -> Decoded:
            if is_searched:
                batch.search(engine)
            return batch.solve(engine, class_of)

        return self._answered(len(batch), answer)

    def explain(
        self,
        constraints: ConstraintsLike,
        *,
        objective: Objectives | None = None,
        sense: Sense | None = None,
        required: Any = None,
        lower: Any = None,
        upper: Any = None,
        lazy: Callback | None = None,
        length: int | None = None,
    ) -> Explanation:
        """Find rows, locks and masks that cannot all hold, but can once any one is dropped.

        The result is false unless the program is infeasible. Only the masks of `objective` count.
        A structure needs it, or `length`, or rows. `lazy` may get an `x` that breaks the rows.
        """
        from amortize_cli.api.explaining.arguments import explain

        program = Programs.to_explain(self._classes, objective, constraints, sense, length)
        asked = program, required, lower, upper, lazy, self._engine.context
        return self._answered(0, lambda: explain(*asked))

    def save(self) -> None:
        self._engine.cache.save()

    def __enter__(self) -> Amortizer:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.save()

    def _answered(self, instances: int, answer: Callable[[], Result]) -> Result:
        try:
            found = answer()
        except SystemError as error:
            raise _interruption_behind(error) or error from None
        if instances:
            self._engine.context.counts["instances"] += instances
        return found


def _interruption_behind(error: BaseException) -> BaseException | None:
    """Numba wraps what a signal handler raises while a compiled loop is returning its arrays."""
    cause = error.__cause__
    return _interruption_behind(cause) if isinstance(cause, SystemError) else cause
