"""What a method is. It solves; the scheduler decides when, and checks, charges and learns."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    import numpy as np

    from amortize_cli.problem.structure import Problem
    from amortize_cli.problem.work import Lists, Offers, Work


class Cost(NamedTuple):
    """Efforts, counted in about nanoseconds and never timed, so that reruns decide alike."""

    setup: float  # the least that a plan could take
    each: float  # a likely program
    is_sure: bool = False  # whether the plan is known to be small, and so no gamble


class Plan(Protocol):
    """All that a method has worked out for a class. It never changes, so threads may share it."""

    @property
    def nbytes(self) -> int: ...

    def answer(
        self, work: Work, programs: np.ndarray, budget: float, scratch: dict[str, Any]
    ) -> Offers:
        """Make offers under `work.sharpened` for the first few `programs`, at least one.

        Start no program once `budget` is spent, and give up on one that alone takes more.
        A plan may ignore `work.limits`, as they only narrow the feasible set. `scratch` starts
        empty and returns with later calls, one at a time. Under a time limit, its "seconds" are
        what the first program has left, for a plan that cannot count its effort.
        """
        ...


class Lister(Protocol):
    """A plan that can also find several answers to a program."""

    def list_best(
        self, work: Work, programs: np.ndarray, places: int, budget: float, scratch: dict[str, Any]
    ) -> Lists:
        """List the best so many for the first few `programs`, on the terms of `Plan.answer`."""
        ...


class Prepared(NamedTuple):
    plan: Plan | None  # None if the budget was too small
    effort: float


class Method(Protocol):
    """A module with these two functions is a method."""

    def likely_cost(self, problem: Problem) -> Cost | None:
        """Return None if the method does not apply to the class."""
        ...

    def prepare(self, problem: Problem, budget: float) -> Prepared: ...


class StoredMethod(Protocol):
    """A method whose plans are dear enough to keep in the cache, under its name and `VERSION`."""

    VERSION: int

    def to_bytes(self, plan: Any) -> bytes: ...

    def from_bytes(self, stored: bytes) -> Plan: ...
